"""A task with designs, small enough that what its search was told can be checked by hand."""

import json

import gymnasium
import numpy as np

from jigwork.core.contracts import HostEnv, Metric, Saved, SlowReward, Verdict
from jigwork.core.errors import InputError, JigworkError
from jigwork.core.settings import settings
from jigwork.core.spaces import Space, Spaces
from jigwork.learn.space_task import SpaceTask

TASKS = {"guessing": "searching_task:GuessingTask"}
STRIDE = 10


@settings
class GuessingConfig:
    """Find a large number."""

    below: int = 1000
    fail_at: int | None = None


class Guesses(gymnasium.Env):
    """Every step asks the pool about a new number."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 4
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.left -= 1
        jobs = [int(self.np_random.integers(1 << 40))]
        return np.zeros(1, np.float32), 0.0, False, not self.left, {"reward_jobs": jobs}


def last_digit(number):
    return number % 10


def first(metrics):
    return metrics[0][0]


class Guessing:
    """Step n draws one number, from n and the seed alone."""

    def __init__(self, config):
        self.seed, self.config = config.seed, config.task_config

    def start(self, saved):
        self.drawn = saved.arrays["drawn"].tolist() if saved else []
        self.seen = saved.notes["seen"] if saved else []

    def advance(self, until, hurry):
        if len(self.drawn) == self.config.fail_at:
            raise JigworkError("the guesser broke")
        for step in range(len(self.drawn), min(until, len(self.drawn) + STRIDE)):
            self.drawn.append(int(np.random.default_rng([self.seed, step]).integers(self.config.below)))
        return len(self.drawn), {"best": max(self.drawn, default=0)}

    def witness(self, content, metrics):
        self.seen.append([content, *metrics])

    def save(self):
        return Saved({"drawn": np.array(self.drawn)}, json.loads(json.dumps({"seen": self.seen})))

    def close(self):
        pass


class GuessingTask(SpaceTask):
    config_type, has_designs, episodes, learner = GuessingConfig, True, 1, "anneal"
    metrics = (Metric("best", "the largest number"),)

    def defaults(self, learner):
        return {"training": {"steps": 55}, "pool": {"workers": 0}}

    def env(self, training=False):
        spaces = Spaces({"observation": Space((1,), (0,), (1,))}, Space.choice(2))
        return HostEnv(
            "guesses", Guesses, slow_reward=SlowReward("digit", "1", last_digit, first), spaces=spaces
        )

    def search(self, config, cache):
        return Guessing(config)

    def judge(self, saved, run):
        figures = {
            "policy": {"best": int(saved.arrays["drawn"].max())},
            "low": {"best": 1},
            "high": {"best": 9},
        }
        return Verdict(1, figures, {}, list)

    def check_policy(self, trained):
        if trained.below != self.config.below:
            raise InputError("below differs; train a run for it")
