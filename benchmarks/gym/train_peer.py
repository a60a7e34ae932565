"""A peer at its published settings: `train_peer GOAL LIBRARY SETTINGS TORCH_THREADS SECONDS SEED`."""

import importlib
import sys
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
import torch
import torch._dynamo  # PyTorch's optimisers import this on first use, which would be on the clock.
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from benchmarks.gym.goals import GOALS
from benchmarks.gym.judge import Judge
from benchmarks.gym.settings import SETTINGS, Settings

MODULES = {"sb3": "stable_baselines3", "sbx": "sbx", "contrib": "sb3_contrib"}


class Finished(Exception):
    """Ends training. ARS ignores a callback that returns False."""


class Watcher(BaseCallback):
    def __init__(self, judge: Judge, limit: float) -> None:
        super().__init__()
        self.judge, self.limit, self.judged_updates = judge, limit, 0

    def act(self, observations: np.ndarray) -> np.ndarray:
        if normaliser := self.model.get_vec_normalize_env():
            observations = normaliser.normalize_obs(observations)
        return self.model.predict(observations, deterministic=True)[0]

    def _on_step(self) -> bool:
        is_late = self.judge.race.seconds >= self.limit
        if is_late or (self.model._n_updates > self.judged_updates and self.judge.is_due):
            self.judged_updates = self.model._n_updates
            if self.judge(self.model.num_timesteps, self.act) or is_late:
                raise Finished
        return True

    def _on_training_end(self) -> None:
        self.judge(self.model.num_timesteps, self.act)


def training_env(env_id: str, settings: Settings, seed: int) -> VecEnv:
    # Given only an id, it would set a render mode, in which LunarLander also simulates its exhaust.
    env = make_vec_env(lambda: gymnasium.make(env_id), settings.envs, seed)
    if not settings.normalise:
        return env
    gamma = settings.options.get("gamma", 0.99)
    return VecNormalize(env, norm_reward="rewards" in settings.normalise, gamma=gamma)


def network(library: str, settings: Settings) -> dict[str, Any]:
    """`policy_kwargs`, with the library's own objects in place of their names."""
    options = dict(settings.network or {})
    if options.get("activation_fn") == "relu":
        options["activation_fn"] = sys.modules["jax"].nn.relu if library == "sbx" else torch.nn.ReLU
    if "optimizer_class" in options:
        options["optimizer_class"] = getattr(sys.modules["optax"], options["optimizer_class"])
    return options


def main(goal: str, library: str, name: str, threads: str, limit: str, seed: str) -> None:
    settings = SETTINGS[goal][name]
    algorithm = getattr(importlib.import_module(MODULES[library]), settings.algorithm)
    torch.set_num_threads(int(threads))
    judge = Judge(GOALS[goal])
    env = training_env(GOALS[goal].env_id, settings, int(seed))
    options = settings.options | {"policy_kwargs": network(library, settings), "seed": int(seed)}
    if settings.action_noise:
        ones = np.ones(env.action_space.shape)
        options["action_noise"] = NormalActionNoise(0 * ones, settings.action_noise * ones)
    model = algorithm(settings.policy, env, **options)
    with suppress(Finished):
        model.learn(settings.steps, callback=Watcher(judge, float(limit)))
    judge.race.print()


if __name__ == "__main__":
    main(*sys.argv[1:])
