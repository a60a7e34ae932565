from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest

from jigwork.tasks.docking import DockingConfig, parts
from jigwork.tasks.docking.baseline import baselines, curvature
from jigwork.tasks.docking.config import Parts
from jigwork.training.episodes import record_episodes, run_episodes
from jigwork.training.keys import stream_key

KEY = stream_key("evaluation", 1)


def test_the_law_matches_a_hand_worked_value():
    # r = 2, delta = 0 and phi = 0.5, so k = -(2 * (0 - atan(-1.5))) / 2.
    assert curvature(jnp.array([2.0, 0.0, 0.5]), 3.0, 2.0) == pytest.approx(-0.982794, abs=1e-5)
    # r = 1, delta = -pi / 2 and phi = 0, so k = -(2 * -pi / 2 + (1 + 3) * -1).
    assert curvature(jnp.array([0.0, 1.0, np.pi / 2]), 3.0, 2.0) == pytest.approx(np.pi + 4, abs=1e-4)


def test_nav2_docks_unless_the_detector_is_biased_and_then_needs_the_legs():
    standard, hard = (baselines(DockingConfig(scenario=name)) for name in ("standard", "hard"))
    assert run_episodes(*standard["nav2"], KEY, 128)["success"].mean() > 0.95
    assert run_episodes(*hard["nav2"], KEY, 128)["false_docked"].mean() > 0.7
    assert run_episodes(*hard["nav2_legs"], KEY, 128)["success"].mean() > 0.97


def blocked_birth(key, config):
    scene = parts.birth(key, config)
    box = scene.obstacles._replace(
        pose=scene.obstacles.pose.at[3].set(jnp.array([0.2, 0.0, 0.0])),
        half_size=scene.obstacles.half_size.at[3].set(0.1),
    )
    return scene._replace(obstacles=box)


def test_a_box_in_the_way_is_tried_four_times_and_never_hit():
    config = DockingConfig(scenario="standard", guard=False, parts=Parts(birth=blocked_birth))
    contender = baselines(replace(config, goal=replace(config.goal, seconds=90.0)))["nav2"]
    for states in record_episodes(*contender, KEY, np.arange(4)):
        speed = states.drive.wheels[:, 0]
        backwards = speed[np.abs(speed) > 0.03] < 0
        assert np.sum(np.diff(backwards.astype(int)) == 1) == 3
        assert states.clearance.min() > 0
        assert abs(speed[-1]) < 1e-3
