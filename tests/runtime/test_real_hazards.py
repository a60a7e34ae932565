"""What must stop a robot, played to `DockingController` by the plain simulator."""

import math

import numpy as np
import pytest
from plain_sim import DEGREE, Sim, box, describe, disc, episodes, turn

from jigwork.runtime import DockingController

only_mir = pytest.mark.parametrize("rig", ["mir100_dolly"])
only_round = pytest.mark.parametrize("rig", ["round_rb2_cart"])
STRAIGHT = {"start": (-4.0, 0.0, 0.0), "bias": (0.0, 0.0, 0.0), "delay": 0.3}


def at_speed(controller, rig):
    sim = Sim(rig, **STRAIGHT)
    assert sim.run(controller, until=lambda sim: sim.pose[0] > -3.3) == "paused"
    assert sim.velocity[0] > 0.7 * sim.robot["max_speed"]
    return sim


def assert_stops_and_resumes(controller, sim, tamper, within, reason):
    began = sim.time
    sim.run(controller, 2.0, tamper)
    commands = {tick.command for tick in sim.log if tick.time >= began + within - 1e-6}
    assert {command[:3] for command in commands} == {(0, 0, "stopped")}
    assert all(reason in command.reason for command in commands)
    assert sim.run(controller) == "docked"


@pytest.mark.parametrize("scale", [5, -5])
def test_a_wild_policy_is_held_to_the_limits(faulty_policy, rig, scale):
    sim = Sim(rig, start=(-4.0, 1.0, 0.5))
    assert sim.run(DockingController(faulty_policy(scale)), 6) != "contact"
    twists = np.array([tick.command[:2] for tick in sim.log])
    turn_rate = sim.robot["max_turn_rate_deg"] * DEGREE
    assert np.all(twists <= np.array([sim.robot["max_speed"], turn_rate]) + 1e-6)
    assert np.all(twists >= -np.array([sim.robot["max_reverse_speed"], turn_rate]) - 1e-6)
    assert np.abs(twists[:, 1]).max() == pytest.approx(turn_rate)
    # An emergency stop is zero at once, and leaves the braking to the base.
    changes = np.abs(np.diff(twists, axis=0))[twists[1:].any(axis=1)]
    assert np.all(changes * sim.options.rate <= np.array(sim.acceleration) + 1e-4)


@pytest.mark.parametrize("fault", ["frozen", "missing"])
def test_it_stops_when_one_lidar_goes_quiet(controller, rig, fault):
    sim = at_speed(controller, rig)
    last = sim.sense()["scans"][-1] if fault == "frozen" else None
    assert_stops_and_resumes(
        controller, sim, lambda inputs: {"scans": [*inputs["scans"][:-1], last]}, 0.3, "stale"
    )


@only_mir
@pytest.mark.parametrize("ranges", [[math.nan] * 400, [0.0] * 400, []], ids=["nan", "zero", "empty"])
def test_it_stops_when_one_lidar_is_blind(controller, rig, ranges):
    def blind(inputs):
        return {"scans": [inputs["scans"][0]._replace(ranges=ranges), *inputs["scans"][1:]]}

    assert_stops_and_resumes(controller, at_speed(controller, rig), blind, 0.0, "blind")


@pytest.mark.parametrize("fault", ["frozen", "missing", "nan"])
def test_it_stops_for_stale_odometry(controller, rig, fault):
    sim = at_speed(controller, rig)
    faults = {
        "frozen": {"velocity": sim.velocity, "velocity_stamp": sim.time},
        "missing": {"velocity": None},
        "nan": {"velocity": (math.nan, 0.0)},
    }
    assert_stops_and_resumes(controller, sim, lambda _: faults[fault], 0.3, "odometry")


@only_mir
@pytest.mark.parametrize("value", [math.nan, math.inf, [0.0, -math.inf]], ids=["nan", "inf", "turn"])
def test_it_stops_for_a_non_finite_output(faulty_policy, rig, value):
    sim = Sim(rig, **STRAIGHT)
    sim.run(DockingController(faulty_policy(offset=value, above=0.2)), 3)
    assert np.isfinite([tick.command[:2] for tick in sim.log]).all()
    fast = next(index for index, tick in enumerate(sim.log) if tick.velocity[0] > 0.22)
    command = sim.log[fast + 2].command
    assert command[:3] == (0, 0, "stopped") and "not finite" in command.reason


@pytest.mark.parametrize("width", [0.04, 0.5], ids=["pole", "crate"])
def test_it_waits_for_an_obstacle_that_appears(controller, rig, width):
    sim = at_speed(controller, rig)
    obstacle = sim.add(box(sim.pose[0] + sim.nose + 0.6 + width / 2, sim.pose[1], width, width))
    assert sim.run(controller, 4) == "timeout"
    assert abs(sim.velocity[0]) < 0.03 and "obstacle" in sim.command.reason
    sim.remove(obstacle)
    assert sim.run(controller) == "docked"


@only_round
@pytest.mark.parametrize(("guard", "outcome"), [(True, "timeout"), (False, "contact")])
@pytest.mark.parametrize("fault", ["beside", "dark"])
def test_an_obstacle_is_remembered_out_of_view(faulty_policy, rig, fault, guard, outcome):
    sim = Sim(rig, **STRAIGHT)
    sim.veer = 0.0
    sim.add(disc(-2.8, 0.22 if fault == "beside" else 0.0, 0.02))

    def hide(inputs):
        scan = inputs["scans"][0]
        angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        is_hidden = np.abs(angles) > 40 * DEGREE if fault == "beside" else scan.ranges < 0.5
        return {"scans": [scan._replace(ranges=np.where(is_hidden, np.nan, scan.ranges))]}

    controller = DockingController(faulty_policy(0, [0.2, 0]), guard=guard)
    assert sim.run(controller, 8, hide) == outcome
    assert max(tick.pose[0] for tick in sim.log) > -3.3


@only_round
def test_a_post_that_was_passed_is_remembered_behind_the_lidar(controller, rig):
    sim, post = Sim(rig, **STRAIGHT, has_walls=False), np.array([-3.0, 0.6])
    sim.add(disc(*post, 0.03))
    assert sim.run(controller, until=lambda sim: sim.pose[0] > -2.3) == "paused"
    behind = (post - sim.pose[:2]) @ turn(-sim.pose[2])
    assert abs(math.atan2(behind[1], behind[0])) > 120 * DEGREE
    assert np.hypot(*(controller.view.obstacles - behind).T).min() < 0.1


@only_round
@pytest.mark.parametrize(("guard", "outcome"), [(True, "failed"), (False, "contact")])
@pytest.mark.parametrize("aside", [-0.3, 0.15])
def test_it_keeps_off_the_hidden_parts_of_the_cart(faulty_policy, rig, aside, guard, outcome):
    sim = Sim(rig, **STRAIGHT | {"start": (-1.5, aside, 0.0), "has_walls": False})
    assert sim.run(DockingController(faulty_policy(0, [0.2, 0]), guard=guard, retries=0)) == outcome
    assert sim.mouth - sim.nose - 0.15 < sim.pose[0] < sim.mouth


@pytest.mark.parametrize(("rig", "sees_behind"), [("mir100_dolly", True), ("round_rb2_cart", False)])
def test_it_reverses_only_over_ground_that_it_has_seen(faulty_policy, rig, sees_behind):
    sim = Sim(rig, **STRAIGHT)
    sim.run(DockingController(faulty_policy(0, [-0.2, 0])), 4)
    if sees_behind:
        assert sim.pose[0] < -4.5
    else:
        assert sim.pose[0] > -4.06 and "not been seen" in sim.command.reason


@only_round
def test_a_fresh_controller_does_not_undock_blind(controller, rig):
    sim = Sim(rig, start=(0.0, 0.0, 0.0))
    sim.add(box(-0.45, 0, 0.2, 0.3))
    controller.undock()
    assert sim.run(controller) == "failed"
    assert "not been seen" in sim.command.reason


@pytest.mark.parametrize("seed", range(3))
def test_a_box_in_the_mouth_ends_in_failure(controller, rig, seed):
    sim = Sim(rig, seed)
    sim.add(box(sim.mouth + 0.1, 0.1 * (seed - 1), 0.2, 0.2))
    assert sim.run(controller, 61) == "failed"


def test_a_cart_that_is_never_detected_ends_in_failure(controller, rig):
    sim = Sim(rig, has_cart=False, marker_lost_at=-math.inf)
    assert sim.run(controller) == "failed"
    assert "not been seen" in sim.command.reason
    assert math.dist(sim.pose, sim.log[0].pose) == 0


@pytest.mark.parametrize("has_walls", [True, False], ids=["bay", "open"])
def test_a_cart_detected_where_there_is_none_ends_in_failure(controller, rig, has_walls):
    outcomes = episodes(controller, rig, range(4), has_cart=False, has_walls=has_walls)
    assert outcomes.keys() == {"failed"}, describe(outcomes)
