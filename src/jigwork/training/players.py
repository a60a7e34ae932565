"""Numbered episodes of either kind of environment, for validation and evaluation."""

from functools import lru_cache
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array

from jigwork.core.contracts import Controller, Env, HostEnv, Recording, Tree
from jigwork.core.episodic import EpisodicEnv
from jigwork.core.spaces import TRUTH
from jigwork.learn.space_encoder import Advised
from jigwork.training.episodes import first_memory, run_episodes, select
from jigwork.training.host.simulators import Simulators
from jigwork.training.host.waves import Act, play_wave, score
from jigwork.training.keys import Stream, host_seeds, stream_key
from jigwork.training.loop import Hurry
from jigwork.training.scoring import Scoring


class Player:
    """A host environment's processes start on first use, with at most `lanes` environments, unless it
    names a number of its own."""

    def __init__(self, env: Env, lanes: int, weights: tuple[float, ...], scoring: Scoring | None) -> None:
        assert not isinstance(env, EpisodicEnv)
        self._env, self._lanes, self._weights, self._scoring = env, lanes, weights, scoring
        self._simulators: Simulators | None = None
        self.recordings: list[Recording] = []
        """The episodes of the last `run`, for a host environment with `lanes`."""

    def run(
        self, controller: Controller, stream: Stream, seed: int, count: int, hurry: Hurry = bool
    ) -> dict[str, np.ndarray]:
        """Each metric of episodes 0 to count - 1, which are the same for every controller. In a `hurry`, a
        host environment gives none."""
        key = stream_key(stream, seed)
        if not isinstance(self._env, HostEnv):
            return run_episodes(self._env, controller, key, count, self._weights)
        if self._simulators is None:
            lanes = min(self._env.lanes or self._lanes, count)
            self._simulators = Simulators(self._env, lanes, isinstance(controller, Advised))
        seeds, lanes, episodes = host_seeds(stream, seed, count=count), self._simulators.lanes, []
        self.recordings = []
        for start in range(0, count, lanes):
            log: list[tuple[np.ndarray, np.ndarray]] | None = [] if self._env.lanes else None
            act = _acting(controller, key, start + np.arange(lanes, dtype=np.uint32), log)
            if not (wave := play_wave(self._simulators, act, seeds[start : start + lanes], hurry)):
                return {}
            episodes += wave
            if log:
                actions, moved = map(np.array, zip(*log, strict=True))
                self.recordings += [
                    Recording(seeds[start + lane], actions[moved[:, lane], lane][: episode.length].copy())
                    for lane, episode in enumerate(wave)
                ]
        if not (scored := score(episodes, self._weights, self._scoring, hurry)):
            return {}
        return {name: np.array([figures[name] for figures in scored], float) for name in scored[0]}

    def close(self) -> None:
        if self._simulators:
            self._simulators.close()


class _Rest:
    """All of a controller but its arrays. Flattening the whole at each step would outlast its network."""

    def __init__(self, controller: Controller) -> None:
        arrays, self._static = eqx.partition(controller, eqx.is_array)
        self._structure = jax.tree.structure(arrays)
        self._key = self._structure, tuple(jax.tree.leaves(self._static))
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, _Rest) and self._key == other._key)

    def joined(self, arrays: list[Array]) -> Controller:
        return eqx.combine(jax.tree.unflatten(self._structure, arrays), self._static)


def _acting(
    controller: Controller, key: Array, numbers: np.ndarray, log: list[tuple[np.ndarray, np.ndarray]] | None
) -> Act:
    """`log` gets each step's actions, and the lanes for which they are new."""
    rest, arrays = _Rest(controller), jax.tree.leaves(eqx.filter(controller, eqx.is_array))
    step = _compiled(rest)
    before = after = _begin(controller, key, numbers)

    def act(observation: dict[str, np.ndarray], moved: np.ndarray, playing: np.ndarray) -> np.ndarray:
        nonlocal before, after
        seen = {name: values for name, values in observation.items() if name != TRUTH}
        before, after, action = step(arrays, before, after, seen, moved)
        if log is not None:
            log.append((np.array(action), moved))
        return np.asarray(action)

    return act


@lru_cache(maxsize=8)
def _compiled(rest: _Rest) -> Any:
    def step(arrays: list[Array], before: Tree, after: Tree, observation: Tree, moved: Array) -> Tree:
        memory = select(moved, after, before)
        return memory, *jax.vmap(rest.joined(arrays).__call__)(memory, observation)

    return jax.jit(step)


@eqx.filter_jit
def _begin(controller: Controller, key: Array, numbers: np.ndarray) -> Tree:
    return jax.vmap(lambda number: first_memory(controller, jax.random.fold_in(key, number)))(numbers)
