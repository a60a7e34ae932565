import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jigwork.runtime.poses import advance, compose, invert, relative
from jigwork.runtime.trajectory import follow, twist_at

POSES = st.tuples(*[st.floats(-3, 3)] * 3).map(np.array)
TIMES = (0.0, 0.6, 1.2)


@given(POSES, POSES)
def test_relative_undoes_compose(frame, pose):
    assert relative(frame, compose(frame, pose)) == pytest.approx(pose, abs=1e-9)
    assert compose(frame, invert(frame)) == pytest.approx(np.zeros(3), abs=1e-9)


@given(st.floats(-1, 1), st.floats(0.01, 1))
def test_an_arc_is_a_piece_of_a_circle(speed, turn):
    expected = [speed / turn * np.sin(turn), speed / turn * (1 - np.cos(turn)), turn]
    assert advance(np.zeros(3), np.array([speed, turn]), 1.0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("xp", [np, jnp])
def test_a_profile_is_linear_between_its_knots(xp):
    profile = xp.array([[0.0, 0.2], [0.4, 0.2], [0.2, -0.2]])
    found = [twist_at(profile, TIMES, xp.asarray(t)).tolist() for t in (0.0, 0.3, 0.9, 5.0)]
    assert np.array(found) == pytest.approx(np.array([[0, 0.2], [0.2, 0.2], [0.3, 0], [0.2, -0.2]]), abs=1e-6)


def test_feedback_keeps_a_weak_drive_nearer_the_trajectory():
    def lag_behind(gain):
        profile, reference, odometry = np.array([[0.4, 0.3]] * 3), np.zeros(3), np.zeros(3)
        for tick in range(24):
            twist, reference = follow(profile, TIMES, reference, odometry, np.array(tick * 0.05), 0.05, gain)
            odometry = advance(odometry, 0.8 * twist, 0.05)
        return np.linalg.norm(relative(odometry, reference))

    assert lag_behind(4.0) < 0.4 * lag_behind(0.0)


def test_a_profile_of_zeros_is_a_plain_stop():
    twist, _ = follow(np.zeros((3, 2)), TIMES, np.zeros(3), np.array([0.1, 0, 0.1]), np.array(0.1), 0.05, 1.0)
    assert not twist.any()
