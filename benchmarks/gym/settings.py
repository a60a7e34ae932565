"""The peers' published tuned settings for each environment, with the likely winners first.

They are RL Baselines3 Zoo's (`hyperparams/*.yml` at 22e3ff2), with which SBX is documented to run too. Those
marked README are from SBX's README at 9bdc9c1. Both give HalfCheetah's for v4.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

LIBRARIES = {"sb3": "Stable-Baselines3", "sbx": "SBX", "contrib": "SB3-Contrib"}
ALGORITHMS = {
    "sb3": {"A2C", "DDPG", "DQN", "PPO", "SAC", "TD3"},
    "sbx": {"CrossQ", "DDPG", "DQN", "PPO", "SAC", "TD3", "TQC"},
    "contrib": {"ARS", "CrossQ", "QRDQN", "TQC", "TRPO"},
}


class Settings(NamedTuple):
    """`options` go to the algorithm's constructor, and `network` is its `policy_kwargs`."""

    algorithm: str
    steps: int
    options: dict[str, Any]
    network: dict[str, Any] | None = None
    envs: int = 1
    policy: str = "MlpPolicy"
    normalise: tuple[str, ...] = ()
    action_noise: float = 0.0
    is_sbx_only: bool = False

    @property
    def libraries(self) -> list[str]:
        names = ["sbx"] if self.is_sbx_only else ["sbx", "sb3", "contrib"]
        return [name for name in names if self.algorithm in ALGORITHMS[name]]


def falling(start: float) -> Callable[[float], float]:
    """The zoo's `lin_START`: a straight line to zero over the run's steps."""
    return lambda left: start * left


# fmt: off
BOTH, OBSERVATIONS = ("observations", "rewards"), ("observations",)
WIDE, TD3_NETWORK = {"net_arch": [256, 256]}, {"net_arch": [400, 300]}
CARTPOLE_DQN = {
    "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000,
    "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128,
    "exploration_fraction": 0.16, "exploration_final_eps": 0.04,
}
PENDULUM_TD3 = {"gamma": 0.98, "buffer_size": 200_000, "learning_starts": 10_000, "learning_rate": 1e-3}
CHEETAH_SAC = {"learning_starts": 10_000}
CHEETAH_TD3 = {"learning_starts": 10_000, "learning_rate": 1e-3, "batch_size": 256}
SMALL_ARS = {"learning_rate": 0.018, "n_top": 1, "delta_std": 0.1, "zero_policy": False}
DROQ_NETWORK = {"dropout_rate": 0.01, "layer_norm": True}

SETTINGS = {
    "cartpole": {
        "ppo": Settings("PPO", 100_000, {
            "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20,
            "learning_rate": falling(1e-3), "clip_range": falling(0.2),
        }, envs=8),
        "a2c": Settings("A2C", 500_000, {}, envs=8),
        "dqn": Settings("DQN", 50_000, CARTPOLE_DQN, WIDE),
        "trpo": Settings("TRPO", 100_000, {
            "n_steps": 512, "batch_size": 512, "cg_damping": 1e-3, "gae_lambda": 0.98, "n_critic_updates": 20,
        }, envs=2),
        "ars": Settings("ARS", 50_000, {"n_delta": 2}, policy="LinearPolicy"),
        "qrdqn": Settings("QRDQN", 50_000, CARTPOLE_DQN, WIDE | {"n_quantiles": 10}),
    },
    "pendulum": {
        "ppo": Settings("PPO", 100_000, {
            "n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3, "use_sde": True, "sde_sample_freq": 4,
        }, envs=4),
        "sac": Settings("SAC", 20_000, {"learning_rate": 1e-3}),
        "td3": Settings("TD3", 20_000, PENDULUM_TD3, TD3_NETWORK, action_noise=0.1),
        "ddpg": Settings("DDPG", 20_000, PENDULUM_TD3, TD3_NETWORK, action_noise=0.1),
        "tqc": Settings("TQC", 20_000, {"learning_rate": 1e-3}),
        "crossq": Settings("CrossQ", 20_000, {"policy_delay": 2}, WIDE),
        "a2c": Settings("A2C", 1_000_000, {
            "n_steps": 8, "gae_lambda": 0.9, "vf_coef": 0.4, "gamma": 0.9, "learning_rate": falling(7e-4),
            "use_sde": True,
        }, {"log_std_init": -2, "ortho_init": False}, envs=8, normalise=BOTH),
        "trpo": Settings("TRPO", 100_000, {
            "n_steps": 1024, "gamma": 0.9, "n_critic_updates": 15, "use_sde": True, "sde_sample_freq": 4,
        }, envs=2),
        "ars": Settings(
            "ARS", 2_000_000, SMALL_ARS | {"n_delta": 4}, {"net_arch": [16]}, normalise=OBSERVATIONS
        ),
    },
    "lunarlander": {
        "ppo": Settings("PPO", 1_000_000, {
            "n_steps": 1024, "gae_lambda": 0.98, "gamma": 0.999, "n_epochs": 4, "ent_coef": 0.01,
        }, envs=16),
        "dqn": Settings("DQN", 100_000, {
            "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000, "learning_starts": 0,
            "target_update_interval": 250, "train_freq": 4, "gradient_steps": -1,
            "exploration_fraction": 0.12, "exploration_final_eps": 0.1,
        }, WIDE),
        "a2c": Settings("A2C", 200_000, {
            "gamma": 0.995, "learning_rate": falling(8.3e-4), "ent_coef": 1e-5,
        }, envs=8),
        "trpo": Settings("TRPO", 200_000, {
            "n_steps": 512, "cg_damping": 0.01, "gae_lambda": 0.98, "n_critic_updates": 15,
        }, envs=2),
        "ars": Settings(
            "ARS", 2_000_000, SMALL_ARS | {"n_delta": 6}, {"net_arch": [16]}, normalise=OBSERVATIONS
        ),
        "qrdqn": Settings("QRDQN", 100_000, {
            "learning_rate": falling(1.5e-3), "batch_size": 128, "buffer_size": 100_000,
            "learning_starts": 10_000, "gamma": 0.995, "target_update_interval": 1, "train_freq": 256,
            "gradient_steps": -1, "exploration_fraction": 0.24, "exploration_final_eps": 0.18,
        }, WIDE | {"n_quantiles": 170}),
    },
    "halfcheetah": {
        "ppo": Settings("PPO", 1_000_000, {
            "n_steps": 512, "gamma": 0.98, "learning_rate": 2.0633e-5, "ent_coef": 0.000401762,
            "clip_range": 0.1, "n_epochs": 20, "gae_lambda": 0.92, "max_grad_norm": 0.8, "vf_coef": 0.58096,
        }, {
            "log_std_init": -2, "ortho_init": False, "activation_fn": "relu",
            "net_arch": {"pi": [256, 256], "vf": [256, 256]},
        }, normalise=BOTH),
        # README: four updates in one compiled call.
        "sac4": Settings(
            "SAC", 1_000_000, CHEETAH_SAC | {"train_freq": 4, "gradient_steps": 4}, is_sbx_only=True
        ),
        "td3": Settings("TD3", 1_000_000, CHEETAH_TD3, TD3_NETWORK, action_noise=0.1),
        "ddpg": Settings("DDPG", 1_000_000, CHEETAH_TD3, TD3_NETWORK, action_noise=0.1),
        "sac": Settings("SAC", 1_000_000, CHEETAH_SAC),
        "tqc": Settings("TQC", 1_000_000, CHEETAH_SAC),
        # README.
        "simba": Settings("TQC", 1_000_000, CHEETAH_SAC, {
            "optimizer_class": "adamw", "net_arch": {"pi": [128], "qf": [256, 256]}, "n_critics": 2,
        }, policy="SimbaPolicy", normalise=OBSERVATIONS, is_sbx_only=True),
        # README.
        "droq": Settings("SAC", 1_000_000, CHEETAH_SAC | {
            "gradient_steps": 20, "policy_delay": 20, "qf_learning_rate": 1e-3,
        }, DROQ_NETWORK, is_sbx_only=True),
        "crossq": Settings("CrossQ", 5_000_000, {
            "learning_rate": 1e-3, "learning_starts": 5000, "policy_delay": 3,
        }, {"net_arch": {"pi": [256, 256], "qf": [2048, 2048]}}),
        "a2c": Settings("A2C", 1_000_000, {}, normalise=BOTH),
        "trpo": Settings("TRPO", 1_000_000, {
            "n_steps": 1024, "cg_max_steps": 25, "n_critic_updates": 20, "target_kl": 0.04,
        }, envs=2, normalise=BOTH),
        "ars": Settings("ARS", 12_500_000, {
            "learning_rate": 0.02, "delta_std": 0.03, "n_delta": 32, "n_top": 4,
        }, policy="LinearPolicy", normalise=OBSERVATIONS),
    },
}
# fmt: on
