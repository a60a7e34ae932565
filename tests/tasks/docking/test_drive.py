import jax.numpy as jnp
import numpy as np
import pytest

from jigwork.tasks.docking import DockingConfig
from jigwork.tasks.docking.drive import Flaws, at_rest, drive_tick, ground_twist

ROBOT = DockingConfig().rig.robot
PERFECT = Flaws(jnp.array(0.0), jnp.array(0.0), jnp.zeros(2), jnp.zeros(2), jnp.array(0.0))


def response(command, ticks, **flaws):
    drive, twists = at_rest(0.3), []
    for _ in range(ticks):
        drive = drive_tick(drive, jnp.array(command), ROBOT, PERFECT._replace(**flaws))
        twists.append(drive.wheels)
    return np.array(twists)


def test_speed_and_acceleration_keep_the_rigs_limits():
    twists = response([9.0, -9.0], 10)
    assert twists[0] == pytest.approx([1.5 * 0.05, -np.radians(115) * 0.05])
    assert twists[-1] == pytest.approx([0.5, -np.radians(40)])
    assert response([-9.0, 0.0], 10)[-1, 0] == pytest.approx(-0.25)


@pytest.mark.parametrize(
    ("delay", "expected"), [(0.1, [0, 0, 1, 1]), (0.075, [0, 0.5, 1, 1]), (0.3, [0] * 6 + [1])]
)
def test_commands_arrive_late(delay, expected):
    assert response([0.05, 0.0], len(expected), delay=delay)[:, 0] / 0.05 == pytest.approx(expected, abs=1e-5)


def test_the_dead_band_swallows_small_commands():
    assert response([0.015, 0.03], 3, dead_band=jnp.array([0.02, 0.02]))[-1] == pytest.approx([0, 0.03])


def test_motor_lag_is_first_order():
    assert response([0.1, 0.0], 2, lag=0.1)[-1, 0] == pytest.approx(0.1 * (1 - np.exp(-1)))


def test_slip_takes_a_share_and_veers():
    flaws = PERFECT._replace(slip=jnp.array([0.1, 0.2]), veer=0.04)
    assert np.array(ground_twist(jnp.array([0.5, 1.0]), flaws)) == pytest.approx([0.45, 0.82])
