"""The only lane of a task's own `VectorEnv` as a `gymnasium.Env`."""

from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import iterate

from jigwork.envs.simulation import refuse_options


class LaneEnv(gymnasium.Env):
    """Each episode has a seed of its own, so that a reset without one goes on from the last that had."""

    def __init__(self, vector: VectorEnv) -> None:
        self._vector = vector
        self.observation_space, self.action_space = (
            vector.single_observation_space,
            vector.single_action_space,
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        refuse_options(options)
        super().reset(seed=seed)
        seeds: Any = [int(self.np_random.integers(1 << 31)) if seed is None else seed]
        return self._only(*self._vector.reset(seed=seeds))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch, reward, terminated, truncated, infos = self._vector.step(np.asarray(action)[None])
        observation, info = self._only(batch, infos)
        return observation, float(reward[0]), bool(terminated[0]), bool(truncated[0]), info

    def close(self) -> None:
        self._vector.close()

    def _only(self, batch: Any, infos: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Copies, since the `VectorEnv` may write to its arrays again."""
        return deepcopy((next(iterate(self._vector.observation_space, batch)), _own_info(infos)))


def _own_info(infos: dict[str, Any]) -> dict[str, Any]:
    """Gymnasium marks the lanes that have `KEY` by `_KEY`."""
    return {
        name: _own_info(values) if isinstance(values, dict) else values[0]
        for name, values in infos.items()
        if not name.startswith("_") and infos.get(f"_{name}", [True])[0]
    }
