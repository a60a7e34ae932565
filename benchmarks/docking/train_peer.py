"""A peer's SAC on our simulator: `train_peer sb3|sbx own|ours SECONDS SEED`.

`own` is the library's defaults. `ours` is our SAC settings and schedule, our convolutional network in the
actor, and critics that read the truth. Neither library can train an encoder on labels, as we do.
"""

import math
import sys
from typing import Any

import flax.linen
import jax.numpy as jnp
import sbx
import stable_baselines3
import torch
from sbx.common.policies import SquashedGaussianActor, VectorCritic
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.sac.policies import SACPolicy

from benchmarks.docking.goal import TARGET
from benchmarks.docking.peer_env import PeerEnv, judging_env
from benchmarks.race import Race
from jigwork.core.config import RunConfig

OURS = RunConfig.default("docking")
SHAPE = OURS.task_config.perception
GRIDS = SHAPE.history * SHAPE.cells**2
JUDGE_SECONDS = 5


def sb3_policy(truth_size: int) -> tuple[Any, dict[str, Any]]:
    class Seeing(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, SHAPE.width + space.shape[0] - GRIDS - truth_size)
            nn, (first, second) = torch.nn, SHAPE.channels
            self.network = nn.Sequential(
                nn.Unflatten(1, (SHAPE.history, SHAPE.cells, SHAPE.cells)),
                *(
                    nn.Conv2d(SHAPE.history, first, 4, 4),
                    nn.ReLU(),
                    nn.Conv2d(first, second, 2, 2),
                    nn.ReLU(),
                ),
                *(nn.Flatten(), nn.Linear(second * (SHAPE.cells // 8) ** 2, SHAPE.width), nn.ReLU()),
            )

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return torch.cat([self.network(x[:, :GRIDS]), x[:, GRIDS:-truth_size]], dim=1)

    class Knowing(BaseFeaturesExtractor):
        def __init__(self, space: Any) -> None:
            super().__init__(space, space.shape[0] - GRIDS)

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return x[:, GRIDS:]

    class Asymmetric(SACPolicy):
        def make_critic(self, features_extractor: Any = None) -> Any:
            return super().make_critic(Knowing(self.observation_space))

    return Asymmetric, {"features_extractor_class": Seeing}


def sbx_policy(truth_size: int) -> tuple[Any, dict[str, Any]]:
    nn = flax.linen

    class Seeing(nn.Module):
        net_arch: Any
        action_dim: int
        activation_fn: Any

        @nn.compact
        def __call__(self, x: Any) -> Any:
            image = x[:, :GRIDS].reshape(-1, SHAPE.history, SHAPE.cells, SHAPE.cells).transpose(0, 2, 3, 1)
            for channels, size in zip(SHAPE.channels, (4, 2), strict=True):
                # As a matrix product, which is what makes our own convolutions fast.
                side = image.shape[1] // size
                patches = image.reshape(len(x), side, size, side, -1).transpose(0, 1, 3, 2, 4)
                image = nn.relu(nn.Dense(channels)(patches.reshape(len(x), side, side, -1)))
            seen = nn.relu(nn.Dense(SHAPE.width)(image.reshape(len(x), -1)))
            actor = SquashedGaussianActor(net_arch=self.net_arch, action_dim=self.action_dim)
            return actor(jnp.concatenate([seen, x[:, GRIDS:-truth_size]], axis=1))

    class Knowing(VectorCritic):
        def __call__(self, obs: Any, action: Any) -> Any:
            return super().__call__(obs[:, GRIDS:], action)

    return "MlpPolicy", {"actor_class": Seeing, "vector_critic_class": Knowing}


def our_settings(peer: str, env: PeerEnv) -> dict[str, Any]:
    sac, training = OURS.learner_config, OURS.training
    policy, networks = {"sb3": sb3_policy, "sbx": sbx_policy}[peer](env.truth_size)
    return {
        "policy": policy,
        "policy_kwargs": networks
        | {"net_arch": {"pi": list(sac.actor_layers), "qf": list(sac.critic_layers)}},
        "learning_rate": lambda left: sac.learning_rate * training.rate_scale(left),
        "buffer_size": sac.replay_size,
        "learning_starts": 2 * sac.n_step * training.envs,
        "batch_size": sac.batch_size,
        "tau": sac.target_rate,
        "gamma": sac.discount,
        "n_steps": sac.n_step,
        "ent_coef": f"auto_{sac.temperature}",
        "target_entropy": sac.target_entropy * math.prod(env.action_space.shape),
    }


class Judge(BaseCallback):
    def __init__(self, race: Race, with_truth: bool, limit: float) -> None:
        super().__init__()
        self.race, self.limit, self.judged_at = race, limit, 0.0
        with race.paused():
            self.env = judging_env(with_truth)

    def _on_step(self) -> bool:
        race = self.race
        # More often near the finish, so that the wait for a judgement does not count against the peer.
        wait = JUDGE_SECONDS if race.best < 0.8 else JUDGE_SECONDS / 5
        if race.seconds >= min(self.judged_at + wait, self.limit):
            with race.paused():
                race.record(self.num_timesteps, self.env.success(self.model))
            race.log()
            self.judged_at = race.seconds
        return not race.is_won and self.judged_at < self.limit


def main(peer: str, settings: str, limit: str, seed: str) -> None:
    race, is_ours = Race(TARGET), settings == "ours"
    env = PeerEnv(OURS.task_config, OURS.training.envs, with_truth=is_ours, seed=int(seed))
    # The default buffer of a million observations would take 14 GB.
    options = our_settings(peer, env) if is_ours else {"policy": "MlpPolicy", "buffer_size": 500_000}
    model = {"sb3": stable_baselines3, "sbx": sbx}[peer].SAC(env=env, seed=int(seed), **options)
    model.learn(OURS.training.steps if is_ours else 10**9, callback=Judge(race, is_ours, float(limit)))
    race.print()


if __name__ == "__main__":
    main(*sys.argv[1:])
