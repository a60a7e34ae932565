import subprocess
import sys

import numpy as np
import pytest

import jigwork
from jigwork.learn.designs import load_designs
from jigwork.tasks.circuits import CircuitsConfig, agent, graphs
from jigwork.tasks.circuits.designs import restore
from jigwork.tasks.circuits.env import PrefixEnv
from jigwork.tasks.circuits.task import CircuitsTask
from jigwork.training.history import read_history


def test_the_defaults_need_nothing_heavy():
    script = (
        "import sys; from jigwork.tasks.circuits import CircuitsConfig, agent; "
        "agent.defaults('dqn', CircuitsConfig()); print({'jax', 'numba', 'gymnasium'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_each_reward_carries_its_share_of_the_weight():
    assert agent.gains([(np.e, 1.0, 0.25), (1.0, np.e**2, 0.25)]) == pytest.approx((0.75, -0.5))


def test_other_settings_do_not_share_cached_rewards():
    one, other = (CircuitsTask(CircuitsConfig(width=8, output_load_ff=load)).env() for load in (1.0, 9.0))
    assert one.slow_reward.version != other.slow_reward.version


def test_a_stopped_dqn_resumes_learns_and_keeps_graphs_of_its_own(tmp_path):
    config = CircuitsConfig(width=8)
    run = jigwork.train(
        "circuits",
        config,
        learner="dqn",
        learner_config={"exploration_steps": 1000},
        steps=3000,
        out=tmp_path / "run",
        watcher=lambda row, policy: row["step"] > 500,
        quiet=True,
    )
    assert read_history(run)[-1]["step"] < 3000
    rows = read_history(jigwork.resume(run, quiet=True))
    random_return = next(row["train/return"] for row in rows if "train/return" in row)
    assert rows[-1]["validation/return"] > random_return + 0.03

    front = restore(load_designs(run)[0], "front", run.task().problem.library)
    classics = {build(8).tobytes() for build in graphs.CLASSICS.values()}
    assert all(graphs.is_legal(design.graph) for design in front)
    assert {design.graph.tobytes() for design in front} - classics

    policy, (seen, info) = jigwork.load_policy(run), PrefixEnv(config).reset(seed=0)
    assert info["action_mask"][policy(policy.start(), {"observation": seen} | info)[1]]
