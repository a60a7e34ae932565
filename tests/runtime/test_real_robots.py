"""What goes wrong when real robots dock, played to `DockingController` by the plain simulator."""

import math

import numpy as np
import onnx
import pytest
from plain_sim import DEGREE, Sim, box, describe, episodes

from jigwork.runtime import DockingController

only_mir = pytest.mark.parametrize("rig", ["mir100_dolly"])
only_round = pytest.mark.parametrize("rig", ["round_rb2_cart"])


def assert_docks(controller, rig, count=3, **options):
    outcomes = episodes(controller, rig, range(count), **options)
    assert outcomes.keys() == {"docked"}, describe(outcomes)


def track(sim):
    """[ticks] each: the true x, y, yaw and v."""
    return np.array([(*tick.pose, tick.velocity[0]) for tick in sim.log]).T


def test_hard_starts_dock_without_contact(controller, rig):
    outcomes = episodes(controller, rig, range(100, 200))
    assert "contact" not in outcomes and len(outcomes["docked"]) >= 98, describe(outcomes)


@pytest.mark.parametrize("side", [-1, 1])
def test_it_does_not_circle_when_reversing(controller, rig, side):
    sim = Sim(rig, start=(-2.0, side * 0.9, side * 30 * DEGREE), delay=0.3)
    sim.add(box(sim.mouth, 0, 0.1, 0.4))
    assert sim.run(controller) == "failed"
    _, _, yaw, v = track(sim)
    assert v[v < 0].sum() / sim.options.rate < -0.5
    assert np.abs(yaw).max() < 90 * DEGREE


@pytest.mark.parametrize("seed", range(4))
def test_it_does_not_dither_near_the_goal(controller, rig, seed):
    sim = Sim(rig, seed, delay=0.3)
    assert sim.run(controller) == "docked"
    x, y, _, v = track(sim)
    last = v[np.argmax(np.hypot(x, y) < 0.1) :]
    assert len(last) / sim.options.rate < 5
    # A twitch of a millimetre or two, as the wheels come to rest, is no swing.
    runs = np.split(last / sim.options.rate, np.flatnonzero(np.diff(np.sign(last))) + 1)
    swings = [run.sum() for run in runs if abs(run.sum()) > 0.003]
    assert np.count_nonzero(np.diff(np.sign(swings))) <= 2


@pytest.mark.parametrize("fault", ["repeated", "late"])
def test_a_stale_cart_pose_causes_no_sideways_miss(controller, rig, fault):
    sim, poses = Sim(rig, start=(-2.5, 0.8, 25 * DEGREE)), []

    def detect(inputs):
        poses.append((inputs["time"], inputs["cart_pose"]))
        if fault == "repeated":
            return {"cart_pose": poses[:10][-1][1]}
        stamp, pose = poses[-15:][0]
        return {"cart_pose": pose, "cart_stamp": stamp}

    assert sim.run(controller, tamper=detect) == "docked"


@pytest.mark.parametrize("yaw_deg", [-20, 10])
def test_a_heading_that_is_never_updated_causes_no_contact_or_false_claim(controller, rig, yaw_deg):
    def detect(inputs):
        return {"cart_pose": inputs["cart_pose"] and (*inputs["cart_pose"][:2], -yaw_deg * DEGREE)}

    sim = Sim(rig, start=(-2.5, 0.5, yaw_deg * DEGREE))
    assert sim.run(controller, 61, detect) in ("docked", "failed")


@pytest.mark.parametrize("dead_band", [(0.02, DEGREE), (0.03, 2 * DEGREE)], ids=["trained", "wider"])
def test_a_dead_band_does_not_stop_it_short(controller, rig, dead_band):
    assert_docks(controller, rig, dead_band=dead_band)


@pytest.mark.parametrize("lost_at", [0.0, -0.5], ids=["underneath", "before"])
def test_it_docks_after_the_marker_is_lost(controller, rig, lost_at):
    assert_docks(controller, rig, bias=(0.1, -0.1, 5 * DEGREE), marker_lost_at=lost_at)


@only_mir
@pytest.mark.parametrize("value", [math.nan, 0.0, -1.0, math.inf, -math.inf, 81.91])
def test_it_docks_with_an_eighth_of_the_beams_dropped(controller, rig, value):
    assert_docks(controller, rig, 2, dropped=0.125, dropped_as=value)


@pytest.mark.parametrize("value", [math.inf, 81.91])
def test_no_return_is_free_space(controller, rig, value):
    sim = Sim(rig, has_walls=False, no_return=value)
    assert np.mean(sim.sense()["scans"][0].ranges == value) > 0.8
    assert sim.run(controller) == "docked"
    controller.undock()
    assert sim.run(controller) == "undocked"


def test_beams_in_the_other_order(controller, rig):
    assert_docks(controller, rig, clockwise=True)


@only_round
def test_an_upside_down_lidar_is_not_mirrored(controller, rig):
    # Only the scan can undo the bias, and a mirrored scan would undo it the wrong way.
    options = {"start": (-2.5, 0.5, 0.0), "bias": (0.0, 0.1, 4 * DEGREE)}
    assert Sim(rig, **options).run(controller) == "docked"
    controller.reset()
    upright = Sim(rig, **options)
    upright.robot["lidars"][0]["upside_down"] = False
    assert upright.run(controller) != "docked"


@pytest.mark.parametrize("beams", [271, 1081])
def test_another_beam_count(controller, rig, beams):
    assert_docks(controller, rig, 2, beams=beams)


def test_the_export_holds_the_action_scaling(policy, rig):
    controller, sim, wanted = DockingController(policy, guard=False), Sim(rig, start=(-4, 1, 0.5)), []
    assert sim.run(controller, until=lambda _: wanted.append(controller.view.wanted)) == "docked"
    limits = sim.robot["max_speed"], sim.robot["max_turn_rate_deg"] * DEGREE
    assert np.abs(wanted).max(axis=0) == pytest.approx(limits, rel=0.25)


def test_an_export_without_the_action_scaling_touches_nothing(faulty_policy, rig):
    robot = Sim(rig).robot
    unscaled = faulty_policy(scale=[1 / robot["max_speed"], 1 / (robot["max_turn_rate_deg"] * DEGREE)])
    outcomes = episodes(DockingController(unscaled), rig, range(2))
    assert outcomes.keys() <= {"docked", "failed", "timeout"}, describe(outcomes)


@only_mir
def test_a_bare_network_is_refused(policy, rig):
    model = onnx.load(policy)
    del model.metadata_props[:]
    with pytest.raises(ValueError, match="jigwork export"):
        DockingController(model.SerializeToString())


def test_more_delay_than_in_training(policy, rig):
    assert_docks(DockingController(policy, max_delay=0.45), rig, delay=0.45)


def test_more_delay_than_declared_causes_no_contact_or_false_claim(controller, rig):
    outcomes = episodes(controller, rig, range(3), delay=0.45)
    assert outcomes.keys() <= {"docked", "failed", "timeout"}, describe(outcomes)


@pytest.mark.parametrize(
    "options",
    [
        {"rate": 10},
        {"rate": 13},
        {"rate": 15, "jitter": 0.5},
        {"rate": 100, "scan_period": 0.04},
        {"rate": 50, "scan_period": 0.125, "scan_latency": 0.1},
    ],
    ids=["10Hz", "13Hz", "jitter", "100Hz", "slow_lidar"],
)
def test_any_call_rate(controller, rig, options):
    assert_docks(controller, rig, 2, **options)


@pytest.mark.parametrize(("retries", "outcome"), [(0, "failed"), (1, "docked")])
def test_it_retries_after_a_blocked_approach(policy, rig, retries, outcome):
    controller, sim = DockingController(policy, retries=retries), Sim(rig)
    obstacle = sim.add(box(sim.mouth + 0.2, 0, 0.2, 0.3))
    ended = sim.run(controller, until=lambda sim: sim.log and "backing out" in sim.command.reason)
    sim.remove(obstacle)
    assert (sim.run(controller) if ended == "paused" else ended) == outcome


@pytest.mark.parametrize("aside", [-0.06, 0.06])
def test_it_recovers_from_a_skid_beside_the_dock(controller, rig, aside):
    sim = Sim(rig)
    assert sim.run(controller, until=lambda sim: sim.pose[0] > -0.06) == "paused"
    sim.pose = sim.pose[0], aside, sim.pose[2]
    assert sim.run(controller) == "docked"


@pytest.mark.parametrize("seed", range(2))
def test_it_undocks_and_docks_again(controller, rig, seed):
    sim = Sim(rig, seed)
    assert sim.run(controller) == "docked"
    controller.undock()
    assert sim.run(controller) == "undocked"
    assert sim.footprint().bounds[2] < sim.mouth
    assert abs(sim.pose[1]) < 0.1 and abs(sim.pose[2]) < 10 * DEGREE
    controller.reset()
    assert sim.run(controller) == "docked"


@only_mir
@pytest.mark.parametrize("seed", range(2))
def test_a_fresh_controller_undocks(controller, rig, seed):
    sim = Sim(rig, seed, start=(0.01, -0.02, 1.5 * DEGREE), marker_lost_at=-math.inf)
    controller.undock()
    assert sim.run(controller) == "undocked"
    assert sim.footprint().bounds[2] < sim.mouth
