"""A task's compiled environment as a Gymnasium `VectorEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from jigwork.core.contracts import Tree
from jigwork.core.errors import InputError
from jigwork.envs.simulation import Simulation, Words, draw_words, refuse_options
from jigwork.envs.spaces import gym_space, observation_space


class TaskVectorEnv(VectorEnv):
    """It gives the episodes that a `SyncVectorEnv` of `TaskEnv`s would, by one compiled call for a step."""

    def __init__(self, simulation: Simulation, num_envs: int) -> None:
        self._simulation, self.num_envs = simulation, num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.single_observation_space = observation_space(self._simulation.spaces)
        self.single_action_space = gym_space(self._simulation.spaces.action)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._generators = [np_random()[0] for _ in range(num_envs)]
        self._state: Tree = None
        self._ended = np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Tree, dict[str, Any]]:
        """One seed stands for itself and the next ones, which go to the environments in turn."""
        refuse_options(options)
        if seed is not None:
            seeds = seed if isinstance(seed, Sequence) else range(seed, seed + self.num_envs)
            if len(seeds) != self.num_envs:
                raise InputError(f"seed: give one, or one for each of {self.num_envs}; not {len(seeds)}")
            pairs = zip(seeds, self._generators, strict=True)
            self._generators = [old if each is None else np_random(each)[0] for each, old in pairs]
        everywhere, self._ended = np.ones(self.num_envs, bool), np.zeros(self.num_envs, bool)
        self._state, observation, info = self._simulation.reset(self._words(everywhere))
        return observation, _marked(info, everywhere)

    def step(self, actions: Any) -> tuple[Tree, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        fresh = self._ended
        self._state, report = self._simulation.step(self._state, actions, (fresh, self._words(fresh)))
        self._ended = report.terminated | report.truncated
        info = _marked(report.metrics, self._ended) | _marked(report.parts, ~fresh)
        info |= _marked(report.info, np.ones(self.num_envs, bool))
        return report.observation, report.reward.astype(float), report.terminated, report.truncated, info

    def _words(self, fresh: np.ndarray) -> Words:
        words = np.zeros((self.num_envs, 2), np.uint32)
        for lane in np.flatnonzero(fresh):
            words[lane] = draw_words(self._generators[lane])
        return words


def _marked(info: dict[str, np.ndarray], has: np.ndarray) -> dict[str, np.ndarray]:
    """Gymnasium's form: `_KEY` says which environments have `KEY`, and it is left out if none has."""
    if not has.any():
        return {}
    for values in info.values():
        values[~has] = 0
    return info | {f"_{name}": has.copy() for name in info}
