"""Wall time to a return on Gymnasium's environments, against the faster of Stable-Baselines3 and SBX."""

import math
from functools import partial
from statistics import median
from typing import Any

from benchmarks.gym.entrants import PATIENCE, QUICKEST, Entrant, time_of
from benchmarks.gym.goals import GOALS
from benchmarks.harness import Row, measure


def training(goal: str) -> Row:
    """Medians over the seeds. A peer that never gets there is credited with the time at which it stopped."""
    ours = [measure("gym.train_ours", goal, seed) for seed in GOALS[goal].seeds]
    if not all(run["reached"] for run in ours):
        raise SystemExit(f"our own training did not reach the target: {ours}")
    peers: dict[Entrant, list[dict[str, Any]]] = {}
    for entrant in QUICKEST[goal]:
        peers[entrant] = _runs(goal, entrant, min([PATIENCE, *map(_finish, peers.values())]))
    winner = min(peers, key=lambda entrant: _finish(peers[entrant]))
    our_time, theirs = _finish(ours), _finish(peers[winner])
    if math.isinf(theirs):
        theirs = median(run["seconds"] for run in peers[winner])
    sides = [*peers.items(), ("we", ours)]
    note = "; ".join(f"{side} took {', '.join(map(time_of, runs))} s" for side, runs in sides)
    return Row(
        our_time, theirs, str(winner), f"s to a return of {GOALS[goal].target}", theirs / our_time, note
    )


def _runs(goal: str, entrant: Entrant, limit: float) -> list[dict[str, Any]]:
    """A run for each seed, until so many have failed that the median must be a failure."""
    seeds, runs = GOALS[goal].seeds, []
    for seed in seeds:
        runs.append(entrant.train(goal, limit, seed))
        if sum(not run["reached"] for run in runs) > len(seeds) / 2:
            break
    return runs


def _finish(runs: list[dict[str, Any]]) -> float:
    return median(run["seconds"] if run["reached"] else math.inf for run in runs)


BENCHMARKS = {f"gym.{goal}": partial(training, goal) for goal in GOALS}
