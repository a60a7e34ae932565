import itertools

import pytest

import jigwork

SMALL = {
    "ppo": {"learning_rate": 3e-3, "discount": 0.9, "actor_layers": (16,), "critic_layers": (16,)},
    "sac": {"discount": 0.9, "actor_layers": (32,), "critic_layers": (32, 32), "batch_size": 64},
    "dqn": {
        "discount": 0.9,
        "layers": (32,),
        "batch_size": 32,
        "exploration_steps": 1000,
        "learning_rate": 3e-3,
    },
    "es": {"population": 32, "layers": (), "deviation": 0.15, "learning_rate": 0.1},
    "cloning": {"layers": (16,), "batch_size": 32, "learning_rate": 1e-2},
}


@pytest.fixture
def train(tmp_path):
    """Trains a small network on one of `toy_envs`."""
    numbers = itertools.count()

    def train(env, learner, steps=4000, options=None, task=None, **others):
        others.setdefault("out", tmp_path / f"run-{next(numbers)}")
        return jigwork.train(
            f"gym:toy_envs:{env}",
            {"options": options or {}} | (task or {}),
            learner=learner,
            learner_config=SMALL[learner] | others.pop("learner_config", {}),
            training={"envs": 8, "round": 16, "validation_episodes": 4} | others.pop("training", {}),
            steps=steps,
            quiet=True,
            **others,
        )

    return train
