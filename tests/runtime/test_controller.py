import math
import subprocess
import sys

import numpy as np
import onnx
import pytest
from plain_sim import Sim

from jigwork.runtime import DockingController
from jigwork.runtime.odometer import Odometer

RIG = "mir100_dolly"


def test_it_runs_on_numpy_and_onnxruntime_alone(mir_policy):
    script = """
import sys
from jigwork.runtime import DockingController, Scan
command = DockingController(sys.argv[1]).step(0, [Scan([9] * 90, -2.4, 0.054)] * 2, (3, 0, 0), (0, 0))
assert command.v > 0 and command.status == "driving", command
assert not {"jax", "pydantic", "jigwork.core", "onnx"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, mir_policy], check=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scans": []}, "list of 2"),
        ({"time": math.nan}, "time must be"),
        ({"cart_pose": (1, 2)}, "cart_pose must be 3"),
        ({"velocity": 0.5}, "velocity must be 2"),
    ],
)
def test_wrong_arguments_are_named(mir_policy, change, message):
    with pytest.raises(ValueError, match=message):
        DockingController(mir_policy).step(**Sim(RIG).sense() | change)


def test_a_file_that_is_no_policy_or_a_later_one_is_refused(mir_policy, tmp_path):
    with pytest.raises(ValueError, match=r"none\.onnx: No such file"):
        DockingController(tmp_path / "none.onnx")
    with pytest.raises(ValueError, match="not an ONNX model"):
        DockingController(b"text")
    model = onnx.load(mir_policy)
    next(entry for entry in model.metadata_props if entry.key == "format").value = "2"
    with pytest.raises(ValueError, match="format is 2"):
        DockingController(model.SerializeToString())


def test_the_clock_may_be_a_date_and_must_not_go_back(mir_policy):
    controller, sim, epoch = DockingController(mir_policy), Sim(RIG), 1.8e9

    def dated(inputs):
        scans = [scan._replace(stamp=scan.stamp + epoch) for scan in inputs["scans"]]
        return {"time": inputs["time"] + epoch, "scans": scans}

    assert sim.run(controller, tamper=dated) == "docked"
    assert controller.step(**sim.sense()) == (0, 0, "failed", "the clock went back")


def test_it_undocks_after_hours_without_a_call(policy, rig):
    controller, sim = DockingController(policy), Sim(rig)
    assert sim.run(controller) == "docked"
    sim.time += 4 * 3600
    controller.undock()
    assert sim.run(controller) == "undocked"


def test_cancel_stops_at_once_and_undock_can_follow(policy, rig):
    controller, sim = DockingController(policy), Sim(rig, delay=0.1)
    assert sim.run(controller, until=lambda sim: sim.pose[0] > -0.4) == "paused"
    controller.cancel()
    sim.run(controller, 2)
    assert {tick.command for tick in sim.log[-39:]} == {(0, 0, "stopped", "cancelled")}
    controller.undock()
    assert sim.run(controller) == "undocked"


@pytest.mark.parametrize(("delay", "allowed"), [(0.1, 0.3), (0.6, pytest.approx(0.6, abs=0.1))])
def test_the_guard_allows_for_the_delay_that_it_measures(mir_policy, delay, allowed):
    controller, sim = DockingController(mir_policy), Sim(RIG, start=(-4.0, 0.0, 0.0), delay=delay)
    sim.run(controller, 2)
    assert controller.guard.delays[-1] == allowed


def test_odometry_follows_a_circle_and_looks_back():
    twist = np.array([0.5, 0.5])
    odometer = Odometer(10.0, twist)
    for tick in range(1, 101):
        odometer.update(10 + tick * math.pi / 100, twist, 2 * twist)
    assert odometer.pose == pytest.approx([1, 1, math.pi / 2])
    assert odometer.pose_at(10 + math.pi / 3) == pytest.approx([0.5, 1 - 0.75**0.5, math.pi / 6], abs=1e-4)
    assert odometer.sent_within(0.25) == pytest.approx(twist / 2)


@pytest.mark.parametrize("rig", ["round_rb2_cart"])
def test_ground_seen_at_one_place_does_not_count_at_another(controller, rig):
    sim = Sim(rig)
    assert sim.run(controller) == "docked"
    elsewhere = Sim(rig, start=(0.0, 0.0, 0.0), has_walls=False)
    elsewhere.time = sim.time + 60
    controller.undock()
    assert elsewhere.run(controller) == "failed"
    assert "not been seen" in elsewhere.command.reason


def test_it_undocks_where_it_has_carried_the_cart(mir_policy):
    controller, sim = DockingController(mir_policy), Sim(RIG, has_walls=False)
    assert sim.run(controller) == "docked"
    for _ in range(100):
        sim.drive(0, 0)
        assert controller.step(**sim.sense() | {"velocity": (0.4, 0.2)}).status == "docked"
    controller.undock()
    assert sim.run(controller) == "undocked"
    assert sim.footprint().bounds[2] < sim.mouth
