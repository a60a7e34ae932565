import math
from types import SimpleNamespace as Message

import numpy as np
import pytest

from jigwork.runtime.mount import Mount
from jigwork.runtime.ros.senses import Senses

NOW = 100.0
MOUNT = Mount(x=0.4, y=0.2, yaw=0.0, sign=1, first=-1.0, spacing=1.0, beams=3, nearest=0.05, farthest=20.0)


def header(frame, stamp):
    return Message(frame_id=frame, stamp=Message(sec=int(stamp), nanosec=round(stamp % 1 * 1e9)))


def pose(x, y, yaw=0.0, quaternion=None):
    axes = quaternion or (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return Message(position=Message(x=x, y=y), orientation=Message(**dict(zip("xyzw", axes, strict=True))))


def odometry(place, child="base_link"):
    twist = Message(twist=Message(linear=Message(x=0.3), angular=Message(z=-0.1)))
    return Message(header=header("odom", 99.95), child_frame_id=child, pose=Message(pose=place), twist=twist)


def sensing(cart, frame, stamp=99.9, base_frame=None, child="base_link", mount=MOUNT):
    """The robot is at (1, 2) in the odometry's frame, and faces along its y."""
    senses = Senses([mount], ["/scan", "/odom", "/cart"], base_frame)
    senses.hear("/odom", NOW, odometry(pose(1.0, 2.0, math.pi / 2), child))
    senses.hear("/cart", NOW, Message(header=header(frame, stamp), pose=cart))
    return senses


def scan(frame="laser", stamp=99.9):
    limits = {"range_min": 0.1, "range_max": 8.0, "angle_min": -1.0, "angle_increment": 1.0}
    return Message(header=header(frame, stamp), ranges=[0.07, 2.0, math.inf], **limits)


@pytest.mark.parametrize(("frame", "base"), [("base_link", None), ("/base_link", None), ("foot", "foot")])
def test_a_pose_in_the_robots_frame_keeps_its_own_stamp(frame, base):
    given = sensing(pose(3.0, 0.5, 0.2), frame, base_frame=base).arguments(NOW)
    assert given["cart_pose"] == pytest.approx([3.0, 0.5, 0.2])
    assert (given["cart_stamp"], given["velocity_stamp"]) == pytest.approx((99.9, 99.95))
    assert given["velocity"] == (0.3, -0.1)


def test_a_pose_in_the_odometrys_frame_is_seen_from_the_robot_once():
    senses = sensing(pose(0.5, 5.0, math.pi / 2 + 0.2), "odom")
    first = senses.arguments(NOW)
    assert first["cart_pose"] == pytest.approx([3.0, 0.5, 0.2])
    assert first["cart_stamp"] == pytest.approx(99.95)
    senses.hear("/odom", NOW, odometry(pose(1.0, 2.5, math.pi / 2)))
    assert senses.arguments(NOW)["cart_pose"] == first["cart_pose"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"frame": "map"}, "'map'"),
        ({"frame": ""}, "frame ''"),
        ({"frame": "", "child": ""}, "frame ''"),
        ({"frame": "odom", "stamp": 50.0}, "another clock"),
        ({"cart": pose(3.0, 0.0, quaternion=(0.0, 0.0, 0.0, 0.0))}, "unit length"),
        ({"cart": pose(math.nan, 0.0)}, "not finite"),
        ({"cart": pose(3.0, 0.0, quaternion=(0.5, -0.5, -0.5, 0.5))}, "z up"),
        ({"cart": pose(3.0, 0.0, quaternion=(1.0, 0.0, 0.0, 0.0))}, "z up"),
    ],
)
def test_a_pose_that_cannot_be_placed_is_left_out_with_the_cause(options, words):
    senses = sensing(**{"cart": pose(3.0, 0.0), "frame": "base_link"} | options)
    assert senses.arguments(NOW)["cart_pose"] is None
    assert words in senses.cart_fault


def test_a_scan_keeps_its_drivers_limits_and_one_with_no_stamp_is_as_old_as_its_arrival():
    senses = sensing(pose(3.0, 0.0), "base_link")
    senses.hear("/scan", 99.8, scan(stamp=0))
    (given,) = senses.arguments(NOW)["scans"]
    np.testing.assert_equal(given.ranges, [np.nan, 2.0, np.inf])
    assert (given.stamp, given.range_max) == (99.8, 8.0)
    assert senses.faults(NOW, 0.25) == []
    assert "/scan" in senses.faults(100.1, 0.25)[0]


def test_a_scan_in_the_robots_frame_is_used_only_if_the_rig_has_the_lidar_there():
    for mount, is_used in ((MOUNT, False), (MOUNT._replace(x=0.0, y=0.0), True)):
        senses = sensing(pose(3.0, 0.0), "base_link", mount=mount)
        senses.hear("/scan", NOW, scan("base_link"))
        assert (senses.arguments(NOW)["scans"][0] is not None) == is_used
        assert ("merged" not in "".join(senses.faults(NOW, 0.25))) == is_used
