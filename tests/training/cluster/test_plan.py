from types import SimpleNamespace

import pytest

from jigwork.core.cluster_config import ClusterConfig
from jigwork.core.config import TrainingConfig
from jigwork.core.contracts import HostEnv, SlowReward
from jigwork.core.pool_config import PoolConfig
from jigwork.learn.ppo_config import PpoConfig
from jigwork.training.cluster.plan import Plan, make_plan

SLOW = SlowReward("slow", "1", len, len)


@pytest.mark.parametrize(
    ("cpus", "gpus", "reward", "wanted", "plan"),
    [
        (2, 0, None, {}, Plan(1, 0, 0, 0)),
        (0, 0, SLOW, {}, Plan(1, 0, 0, 1)),
        (8, 1, None, {}, Plan(7, 0, 0, 0, 1)),
        (256, 1, None, {}, Plan(16, 0, 0, 0, 1)),
        (256, 1, SLOW, {}, Plan(7, 0, 0, 248, 1)),
        (256, 1, SLOW, {"servers": 1, "actors": 4, "actor_cpus": 2}, Plan(4, 1, 0, 246, 1)),
        (256, 3, None, {"servers": 2}, Plan(16, 2, 1, 0, 1)),
    ],
)
def test_defaults_follow_what_is_free(cpus, gpus, reward, wanted, plan):
    config = SimpleNamespace(
        cluster=ClusterConfig(**wanted),
        training=TrainingConfig(envs=64),
        pool=PoolConfig(),
        learner_config=PpoConfig(),
    )
    assert make_plan(config, HostEnv("env", dict, slow_reward=reward), cpus, gpus) == plan
