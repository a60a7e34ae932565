"""A task's compiled environment as a `gymnasium.Env`."""

from typing import Any

import gymnasium
import jax
import numpy as np

from jigwork.core.contracts import Tree
from jigwork.core.spaces import MASK
from jigwork.envs.simulation import Simulation, draw_words, refuse_options
from jigwork.envs.spaces import gym_space, observation_space


class TaskEnv(gymnasium.Env):
    """The reward is the weighted sum of the task's. An episode's last `info` has its metrics."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        spaces = self._simulation.spaces
        self.observation_space, self.action_space = observation_space(spaces), gym_space(spaces.action)
        self._state: Tree = None
        if spaces.mask:
            # Libraries take the mere presence of this method to mean that there is a mask.
            self.action_masks = lambda: self._mask.astype(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Tree, dict[str, Any]]:
        refuse_options(options)
        super().reset(seed=seed)
        self._state, observation, info = self._simulation.reset(draw_words(self.np_random)[None])
        return self._shown(observation, info)

    def step(self, action: Any) -> tuple[Tree, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        self._state, report = self._simulation.step(self._state, np.asarray(action)[None])
        terminated, truncated = bool(report.terminated[0]), bool(report.truncated[0])
        metrics = report.metrics if terminated or truncated else {}
        observation, info = self._shown(report.observation, metrics | report.parts | report.info)
        return observation, float(report.reward[0]), terminated, truncated, info

    def _shown(self, observation: Tree, info: dict[str, np.ndarray]) -> tuple[Tree, dict[str, Any]]:
        """The only row of each batch."""
        if MASK in info:
            self._mask = info[MASK][0].copy()
        return jax.tree.map(lambda batch: batch[0], (observation, info))
