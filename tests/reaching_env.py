"""Points that must reach a goal in time, as a VectorEnv in NumPy. Its processes need no JAX."""

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

STEPS, SPEED, NEAR = 8, 0.25, 0.15


class Reaching(VectorEnv):
    """`fault` replaces entries of each info."""

    def __init__(self, count, truth=False, fault=None):
        self.num_envs, self.metadata = count, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self._keys, self._fault = ["offset", "truth"] if truth else ["offset"], fault or {}
        self.single_observation_space = spaces.Dict({key: spaces.Box(-9, 9, (2,)) for key in self._keys})
        self.single_action_space = spaces.Box(-1, 1, (2,))
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)

    def reset(self, *, seed=None, options=None):
        self._generators, options = [np.random.default_rng(each) for each in seed], options or {}
        self._once, self._ended = (
            options.get("once", False),
            ~options.get("playing", np.ones(len(seed), bool)),
        )
        self._offset, self._steps = np.zeros((self.num_envs, 2), np.float32), np.zeros(self.num_envs, int)
        self._begin(~self._ended)
        return self._observe(), {}

    def step(self, actions):
        moving = ~self._ended
        self._offset[moving] -= SPEED * actions[moving]
        self._steps += moving
        distance = np.linalg.norm(self._offset, axis=1)
        arrived = moving & (distance < NEAR)
        late = moving & ~arrived & (self._steps == STEPS)
        info = {"success": arrived, "seconds": self._steps / 10, "_seconds": arrived}
        info |= {"start": self._start.copy(), "once": np.full(self.num_envs, self._once)}
        if not self._once:
            self._begin(self._ended)
        self._ended = arrived | late | (self._ended & self._once)
        return self._observe(), -distance * moving, arrived, late, info | self._fault

    def _begin(self, lanes):
        for lane in np.flatnonzero(lanes):
            self._offset[lane], self._steps[lane] = self._generators[lane].uniform(-1, 1, 2), 0
        self._start = np.where(lanes[:, None], self._offset, getattr(self, "_start", 0))

    def _observe(self):
        return {key: self._offset.copy() for key in self._keys}
