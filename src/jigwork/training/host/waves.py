"""Whole episodes of a host environment, one in each lane at a time. It needs no JAX."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jigwork.training.host.simulators import Simulators
from jigwork.training.host.stream import episode_metrics
from jigwork.training.scoring import Scoring

Act = Callable[[dict[str, np.ndarray], np.ndarray, np.ndarray], np.ndarray]
"""From the observation, the lanes that have moved or just begun, and those still playing, to the action.
A lane that has not moved must get the action that it got before."""


class Episode(NamedTuple):
    reward: np.ndarray
    """The sum of each reward, without the slow ones."""
    length: int
    jobs: list[list[Any]]
    """The contents of each step that has any."""
    metrics: dict[str, Any]
    """The environment's own."""


def play_wave(
    simulators: Simulators, act: Act, seeds: Sequence[int], hurry: Callable[[], bool] = bool
) -> list[Episode]:
    """An episode for each seed, of which there are no more than lanes. In a `hurry`, none at all."""
    lanes, count = simulators.lanes, len(seeds)
    playing, moved = np.arange(lanes) < count, np.ones(lanes, bool)
    tick = simulators.reset([seeds[lane % count] for lane in range(lanes)], playing)
    metrics: list[dict[str, Any]] = [{} for _ in range(lanes)]
    rewards, lengths = np.zeros(tick.records["reward"].shape), np.zeros(lanes, int)
    jobs: list[list[list[Any]]] = [[] for _ in range(lanes)]
    while playing.any():
        if hurry():
            return []
        tick = simulators.step(act(tick.observation, moved, playing), resets=False)
        counted = playing & tick.records["moved"]
        rewards[counted] += tick.records["reward"][counted]
        lengths += counted
        for lane, contents in tick.jobs.items():
            if counted[lane]:
                jobs[lane].append(contents)
        over = playing & (tick.records["ended"] | (lengths >= simulators.max_steps))
        for lane in np.flatnonzero(over).tolist():
            metrics[lane] = tick.metrics(lane)
        playing = playing & ~over
        moved = counted | ~playing
    return [Episode(*parts) for parts in zip(rewards[:count], lengths.tolist(), jobs, metrics, strict=False)]


def score(
    episodes: list[Episode],
    weights: tuple[float, ...],
    scoring: Scoring | None,
    hurry: Callable[[], bool] = bool,
) -> list[dict[str, float]]:
    """Each episode's metrics. Its return is NaN if one of its slow rewards failed. In a `hurry`, none."""
    requests = [
        [scoring.request(contents) for contents in episode.jobs] if scoring else [] for episode in episodes
    ]
    if scoring and not scoring.wait([request for own in requests for request in own], hurry):
        return []
    scored = []
    for episode, own in zip(episodes, requests, strict=True):
        slow = [scoring.settle(request, episode.reward.shape) for request in own] if scoring else []
        reward = episode.reward + sum(math.nan if part is None else part for part in slow)
        figures = episode.metrics | episode_metrics(reward, episode.length, weights)
        scored.append(figures | ({"unscored": float(math.isnan(figures["return"]))} if scoring else {}))
    return scored
