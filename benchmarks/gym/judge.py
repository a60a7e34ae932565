"""The one judge of both sides: has a deterministic policy reached the goal, as the mean of 100 episodes?"""

import math
import sys
from collections.abc import Callable

import gymnasium
import numpy as np

from benchmarks.gym.goals import Goal
from benchmarks.race import Race

Act = Callable[[np.ndarray], np.ndarray]
"""A batch of raw observations to a batch of actions."""

ROUNDS = 6, 24, 70
"""The 100 episodes are played in these batches, so that a hopeless policy is dismissed after a few."""
DOUBT = 3
"""Hopeless is this many standard errors short of the target."""
FIRST_SEED = 1_000_000
"""Far from the seeds of any training environment."""
GROWTH = 1.04
"""The clock must grow by this factor between judgements, which bounds what waiting for one costs a side."""


class Judge:
    """Making one starts the race, with the environment's own modules already imported."""

    def __init__(self, goal: Goal) -> None:
        self._envs = [gymnasium.make(goal.env_id) for _ in range(max(ROUNDS))]
        self.race = Race(goal.target)

    @property
    def is_due(self) -> bool:
        return self.race.seconds >= GROWTH * self.race.judged_at

    def __call__(self, steps: int, act: Act) -> bool:
        """Judge a policy with the clock stopped, and say whether the race is won."""
        # Training that JAX has only queued belongs on the clock. A PyTorch peer never loads JAX.
        if jax := sys.modules.get("jax"):
            jax.block_until_ready(jax.live_arrays())
        with self.race.paused():
            self.race.record(steps, self._mean_return(act))
            self.race.log()
        return self.race.is_won

    def _mean_return(self, act: Act) -> float:
        """Over all the episodes, unless it is below the target."""
        returns = np.empty(0)
        for count in ROUNDS:
            returns = np.append(returns, play(self._envs[:count], act, FIRST_SEED + len(returns)))
            if returns.mean() + DOUBT * returns.std(ddof=1) / math.sqrt(len(returns)) < self.race.target:
                break
        return float(returns.mean())


def play(envs: list[gymnasium.Env], act: Act, first_seed: int) -> np.ndarray:
    """The return of one episode in each environment. The batch keeps its shape, so `act` compiles once."""
    observations = np.stack([env.reset(seed=first_seed + index)[0] for index, env in enumerate(envs)])
    returns, playing = np.zeros(len(envs)), set(range(len(envs)))
    while playing:
        actions = np.asarray(act(observations))
        for index in tuple(playing):
            observations[index], reward, terminated, truncated, _ = envs[index].step(actions[index])
            returns[index] += reward
            if terminated or truncated:
                playing.remove(index)
    return returns
