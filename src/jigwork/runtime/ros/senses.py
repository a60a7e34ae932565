"""The latest ROS messages as `DockingController.step`'s arguments, and what is wrong with them.

Messages are only read here, so this needs no rclpy.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jigwork.runtime.controller import OLDEST_DETECTION
from jigwork.runtime.mount import Mount
from jigwork.runtime.poses import relative
from jigwork.runtime.scans import Scan, drop_too_near

STEEPEST = math.radians(30)
"""A pose that leans more than this has a marker's or a camera's axes, and its yaw is not a heading."""
OFF_CENTRE = 0.01
"""Metres or radians within which a lidar's frame may be the robot's own."""


class Reading(NamedTuple):
    message: Any
    stamp: float

    @staticmethod
    def of(message: Any, now: float) -> "Reading":
        """A stamp of zero is one that the publisher left out, so the time of arrival stands in."""
        return Reading(message, message.header.stamp.sec + message.header.stamp.nanosec * 1e-9 or now)

    @property
    def frame(self) -> str:
        return _plain(self.message.header.frame_id)


class UnusableError(ValueError):
    """A message cannot be placed in the robot's frame or on the node's clock."""


class Senses:
    """`topics` are the scans', in the order of `mounts`, and then odometry's and the cart pose's."""

    def __init__(self, mounts: Sequence[Mount], topics: Sequence[str], base_frame: str | None) -> None:
        self._mounts, self._base_frame = mounts, _plain(base_frame or "")
        *self._scan_topics, self._odometry_topic, self._cart_topic = topics
        self._latest: dict[str, Reading] = {}
        self._placed: Reading | None = None
        self.placed_at = -math.inf
        """When the latest cart pose was taken up, or turned down."""
        self.cart_fault = ""
        """Why the latest cart pose was not used, if it was not."""
        self._cart: tuple[list[float] | None, float | None] = None, None

    def hear(self, topic: str, now: float, message: Any) -> None:
        self._latest[topic] = Reading.of(message, now)

    @property
    def odometry(self) -> Any:
        """The latest message, or None."""
        reading = self._latest.get(self._odometry_topic)
        return reading and reading.message

    @property
    def robot_frame(self) -> str:
        return self._base_frame or (self.odometry.child_frame_id if self.odometry else "")

    def arguments(self, now: float) -> dict[str, Any]:
        """For `step`. What cannot be placed is left out, which stops the robot if it is a scan."""
        self.place_cart(now)
        odometry = self._latest.get(self._odometry_topic)
        twist = odometry.message.twist.twist if odometry else None
        return {
            "time": now,
            "scans": list(map(self._scan, self._scan_topics, self._mounts)),
            "cart_pose": self._cart[0],
            "cart_stamp": self._cart[1],
            "velocity": None if twist is None else (twist.linear.x, twist.angular.z),
            "velocity_stamp": odometry.stamp if odometry else None,
        }

    def faults(self, now: float, stale_after: float) -> list[str]:
        """All that keeps the scans and odometry from being used now."""
        found = []
        for topic in (*self._scan_topics, self._odometry_topic):
            if topic not in self._latest:
                found.append(f"nothing has come on {topic}")
            elif abs(now - self._latest[topic].stamp) > stale_after:
                found.append(_untimely(topic, stale_after))
        return found + [fault for fault in map(self._scan_fault, self._scan_topics, self._mounts) if fault]

    def _robot_frames(self) -> set[str]:
        return {self._base_frame, _plain(self.odometry.child_frame_id) if self.odometry else ""} - {""}

    def _scan_fault(self, topic: str, mount: Mount) -> str:
        """A merged scan is in the robot's frame, and would be turned and moved again as the lidar's."""
        reading = self._latest.get(topic)
        is_central = mount.sign > 0 and max(map(abs, (mount.x, mount.y, mount.yaw))) < OFF_CENTRE
        if reading is None or is_central or reading.frame not in self._robot_frames():
            return ""
        return (
            f"{topic} is in the robot's frame '{reading.frame}', but the rig has that lidar elsewhere; "
            "give the lidar's own scan, not a merged one"
        )

    def _scan(self, topic: str, mount: Mount) -> Scan | None:
        if topic not in self._latest or self._scan_fault(topic, mount):
            return None
        message, stamp = self._latest[topic]
        ranges = drop_too_near(np.asarray(message.ranges, np.float32), message.range_min)
        return Scan(ranges, message.angle_min, message.angle_increment, stamp, message.range_max)

    def place_cart(self, now: float) -> None:
        """Take up a new cart pose. Placed twice, from two poses, it would pass for two detections."""
        reading = self._latest.get(self._cart_topic)
        if reading is None or reading is self._placed or self.odometry is None:
            return
        self._placed, self.placed_at = reading, now
        try:
            self._cart, self.cart_fault = self._in_robot_frame(reading, now), ""
        except UnusableError as error:
            self.cart_fault = str(error)

    def _in_robot_frame(self, cart: Reading, now: float) -> tuple[list[float], float]:
        """The cart's pose, and when the robot was where it is seen from."""
        odometry, topic = self._latest[self._odometry_topic], self._cart_topic
        known = self._robot_frames() | {odometry.frame} - {""}
        if cart.frame not in known:
            raise UnusableError(
                f"{topic} is in the frame '{cart.frame}', which is not the robot's or the odometry's "
                f"({', '.join(sorted(known)) or 'which have no names'}); transform it, or if it is the "
                "robot's, give it as --base-frame"
            )
        if not abs(now - cart.stamp) <= OLDEST_DETECTION:
            raise UnusableError(_untimely(topic, OLDEST_DETECTION))
        pose = planar(cart.message.pose, topic)
        if cart.frame in self._robot_frames():
            return pose.tolist(), cart.stamp
        robot = planar(odometry.message.pose.pose, self._odometry_topic)
        return relative(robot, pose).tolist(), odometry.stamp


def planar(pose: Any, topic: str) -> np.ndarray:
    """(x, y, yaw) of a geometry_msgs/Pose."""
    x, y, z, w = (getattr(pose.orientation, axis) for axis in "xyzw")
    norm = x * x + y * y + z * z + w * w
    if not (abs(norm - 1) < 0.1 and math.isfinite(pose.position.x + pose.position.y)):
        raise UnusableError(f"the pose on {topic} is not finite, or its quaternion is not of unit length")
    if 1 - 2 * (x * x + y * y) / norm < math.cos(STEEPEST):
        raise UnusableError(f"the pose on {topic} must have z up and x along the direction of entry")
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return np.array([pose.position.x, pose.position.y, yaw])


def _plain(frame: str) -> str:
    """tf2 ignores the leading slash that drivers from ROS 1 still write."""
    return frame.removeprefix("/")


def _untimely(topic: str, limit: float) -> str:
    return f"the last stamp on {topic} is over {limit:g} s from now: it is silent, late, or on another clock"
