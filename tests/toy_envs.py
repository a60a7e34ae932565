"""Small Gymnasium environments whose right answers are known, as a user would write them."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv


class Ending(gymnasium.Env):
    """Every episode has `length` steps of reward 1, and then terminates or meets a time limit.

    The observation counts the steps, so that a final one differs from a first.
    """

    observation_space, action_space = spaces.Box(0, 100, (1,)), spaces.Discrete(2)

    def __init__(self, terminates, length):
        self.terminates, self.length = terminates, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.float32([0]), {}

    def step(self, action):
        assert self.steps < self.length, "stepped after its end"
        self.steps += 1
        over = self.steps == self.length
        return np.float32([self.steps]), 1.0, over and self.terminates, over and not self.terminates, {}


def endings(mode, terminates, lengths=(2, 3, 5)):
    """`mode` is a `VectorEnv`'s autoreset mode, or "single"."""
    if mode == "single":
        return Ending(terminates, lengths[0])
    return SyncVectorEnv([lambda n=n: Ending(terminates, n) for n in lengths], autoreset_mode=mode)


class Fork(gymnasium.Env):
    """Action 1 earns 1 and terminates. Action 0 earns 0.5 and meets a time limit, in the same state.

    Only a learner that bootstraps past the time limit, and not past the termination, prefers action 0.
    """

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, continuous=False):
        self.action_space = spaces.Box(0, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.float32([0]), {}

    def step(self, action):
        leaves = bool(np.sum(action) > 0.5)
        return np.float32([0]), 1.0 if leaves else 0.5, leaves, not leaves, {}


def forks(mode, continuous=False):
    return SyncVectorEnv([lambda: Fork(continuous)] * 8, autoreset_mode=mode)


class Matching(gymnasium.Env):
    """Five times an episode, name the number from 0 to 2 that is shown. Each match earns 1.

    `shows` and `takes` say in what kind of space. With a `mask` one wrong answer is forbidden, and raises.
    """

    def __init__(self, shows="box", takes="discrete", mask=None):
        self.shows, self.takes, self.mask = shows, takes, mask
        image, far = spaces.Box(0, 255, (3, 18, 17), np.uint8), spaces.Box(1000, 1001, (2,), np.float64)
        self.observation_space = {
            "box": far,
            "table": spaces.Box(-np.inf, np.inf, (16, 16)),
            "discrete": spaces.Discrete(3, start=7),
            "image": image,
            "dict": spaces.Dict(
                a=spaces.Tuple([spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2)]), b=image
            ),
        }[shows]
        if mask == "observation":
            self.observation_space = spaces.Dict(x=self.observation_space, action_mask=spaces.MultiBinary(3))
        if mask == "tuple":
            flags = spaces.Tuple([spaces.MultiBinary(2), spaces.MultiBinary(3)])
            self.observation_space = spaces.Dict(x=self.observation_space, action_mask=flags)
        if mask == "method":
            self.action_masks = lambda: self.allowed.tolist()
        self.action_space = {
            "discrete": spaces.Discrete(3, start=-1),
            "box": spaces.Box(10, 14, (1, 1), np.float64),
            "several": spaces.MultiDiscrete([2, 3]),
        }[takes]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._show()

    def step(self, action):
        assert action in self.action_space, action
        if self.takes == "box":
            reward = 1 - abs(action.item() - 11 - self.number)
        else:
            named = action + 1 if self.takes == "discrete" else action[1]
            assert not self.mask or self.allowed[named], "a masked action was taken"
            reward = float(named == self.number)
        self.steps += 1
        observation, info = self._show()
        return observation, reward, self.steps == 5, False, info

    def _show(self):
        self.number = number = int(self.np_random.integers(3))
        self.allowed = np.arange(3) != (number + self.np_random.integers(1, 3)) % 3
        image = np.zeros((3, 18, 17), np.uint8)
        image[1, 6 * number : 6 * number + 6, 16] = 255
        observation = {
            "box": 1000 + np.array([number / 100, 0.5]),
            "table": np.full((16, 16), 5000.0 + number).tolist(),
            "discrete": 7 + number,
            "image": image,
            "dict": {"a": (np.array([1, number]), np.int8([0, 1])), "b": 0 * image},
        }[self.shows]
        if self.mask == "observation":
            observation = {"x": observation, "action_mask": self.allowed.astype(np.int8)}
        flags = (
            (np.ones(2, np.int8), self.allowed.astype(np.int8)) if self.takes == "several" else self.allowed
        )
        if self.mask == "tuple":
            observation = {"x": observation, "action_mask": flags}
        return observation, {"action_mask": flags} if self.mask == "info" else {}


def masked_vector(mode, mask):
    return SyncVectorEnv([lambda: Matching(mask=mask)] * 8, autoreset_mode=mode)


def long_vector():
    """Its episodes are longer than its ID is registered with."""
    return gymnasium.make_vec("MountainCar-v0", 2, max_episode_steps=230)


class Packing(Matching):
    """It has no mask once its episode is over."""

    def action_masks(self):
        return [[True, True, True] for _ in range(5)][self.steps]


def name_it(observation, mask=None):
    """A perfect heuristic for `Matching`'s defaults."""
    return round((observation[0] - 1000) * 100) - 1


class Tradeoff(gymnasium.Env):
    """One step, with two rewards: the actions earn (1, 0), (0.6, 0.6) and (0, 1)."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(3)
    reward_space = spaces.Box(0, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, np.array([[1, 0], [0.6, 0.6], [0, 1]][action]), True, False, {}


class Faulty(Matching):
    """It misbehaves from its 100th step on, for as long as the file `flag` exists."""

    def __init__(self, fault, flag):
        super().__init__()
        self.fault, self.flag, self.age = fault, Path(flag), 0

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.age += 1
        if self.age < 100 or not self.flag.exists():
            return observation, reward, *rest
        match self.fault:
            case "raises":
                raise ValueError("the valve is stuck")
            case "hangs":
                time.sleep(3600)
            case "exits":
                os._exit(3)
        return {
            "nan": (observation * np.nan, reward, *rest),
            "shape": (observation[:1], reward, *rest),
            "reward": (observation, np.inf, *rest),
            "old": (observation, reward, False, {}),
        }[self.fault]


class Unfit(Matching):
    """While the file `flag` exists, it fails in validation and not in training."""

    def __init__(self, flag):
        super().__init__()
        self.flag = Path(flag)

    def reset(self, *, seed=None, options=None):
        assert not (seed and seed >> 28 == 2 and self.flag.exists()), "no licence for a second process"
        return super().reset(seed=seed)


class Deferred(Matching):
    """Its reward is left to the pool. The contents are `distinct`, or repeat."""

    def __init__(self, log, distinct=False):
        super().__init__(shows="discrete")
        self.log, self.distinct = log, distinct

    def step(self, action):
        content = {"log": self.log, "number": self.number, "named": int(action) + 1}
        content["salt"] = int(self.np_random.integers(1 << 60)) if self.distinct else 0
        observation, _, terminated, truncated, _ = super().step(action)
        return observation, 0.0, terminated, truncated, {"reward_jobs": [content]}


def mark(content):
    with Path(content["log"]).open("a") as log:
        print(content["number"], content["named"], file=log)
    return float(content["number"] == content["named"])


def divide(results):
    return 1 / results[0][0]


def mark_or_crash(content):
    if (content["number"], content["named"]) == (0, 2):
        os._exit(9)
    return mark(content)
