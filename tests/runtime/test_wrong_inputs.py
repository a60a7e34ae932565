"""Inputs that are fresh and wrong, as a mistake in a robot's set-up makes them."""

import math

import numpy as np
import pytest
from plain_sim import Sim, box


@pytest.mark.parametrize("seed", range(2))
def test_a_marker_that_faces_out_of_the_cart_moves_nothing(controller, rig, seed):
    sim = Sim(rig, seed)
    outcome = sim.run(controller, tamper=lambda now: {"cart_pose": np.add(now["cart_pose"], (0, 0, math.pi))})
    assert (outcome, sim.pose) == ("failed", pytest.approx(sim.log[0].pose))
    assert "faces away" in sim.command.reason


@pytest.mark.parametrize("scale", [(0, 0), (-1, 1), (1, -1)])
@pytest.mark.parametrize("seed", range(2))
def test_wrong_odometry_ends_in_failure_before_the_cart(controller, rig, seed, scale):
    sim = Sim(rig, seed, start=(-3.0, 0.8, 0.4))
    assert (
        sim.run(controller, tamper=lambda now: {"velocity": np.multiply(now["velocity"], scale)}) == "failed"
    )
    assert "odometry does not follow" in sim.command.reason


def test_a_robot_that_is_held_fast_for_a_while_is_not_taken_for_wrong_odometry(controller, rig):
    sim = Sim(rig, dead_band=(9, 9))
    assert sim.run(controller, 3) == "timeout"
    assert sim.command.status == "driving"
    sim.dead_band = 0, 0
    assert sim.run(controller) == "docked"


def test_an_old_scan_with_a_new_stamp_is_stale(controller, rig):
    sim = Sim(rig, start=(-3.0, 0.0, 0.0))
    assert sim.run(controller, until=lambda sim: sim.pose[0] > -2) == "paused"
    old = sim.sense()["scans"]
    sim.add(box(-0.9, 0, 0.2, 0.6))
    sim.run(controller, 5, lambda now: {"scans": [scan._replace(stamp=now["time"]) for scan in old]})
    assert not sim.touched
    assert sim.command[:3] == (0, 0, "stopped") and "stale" in sim.command.reason


def test_it_stops_for_a_box_that_gives_no_return(controller, rig):
    sim = Sim(rig, start=(-3.5, 0.0, 0.0), bias=(0, 0, 0), dropped=0.0)
    dark = box(-1.5, 0, 0.2, 0.3)

    def darken(now):
        sim.remove(dark)
        without = [sim._scan(lidar).ranges for lidar in sim.robot["lidars"]]
        sim.add(dark)
        pairs = zip(now["scans"], without, strict=True)
        return {
            "scans": [s._replace(ranges=np.where(s.ranges < free - 0.15, 0, s.ranges)) for s, free in pairs]
        }

    sim.add(dark)
    assert sim.run(controller, 8, darken) == "timeout"
    assert "blind" in sim.command.reason


@pytest.mark.parametrize("error", [(0, 0, 3.1), (0, 1.5, 0), (2, 0, 0)])
def test_a_last_detection_that_is_far_off_is_ignored(controller, rig, error):
    sim, poses = Sim(rig), []

    def detect(now):
        poses.append(now["cart_pose"])
        is_just_lost = poses[-1] is None and poses[-2] is not None
        return {"cart_pose": np.add(poses[-2], error)} if is_just_lost else {}

    assert sim.run(controller, tamper=detect) == "docked"
    controller.cancel()
    assert controller.step(**sim.sense()).status == "docked"
