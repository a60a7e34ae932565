"""A log's tree of coordinate frames, as ROS's tf has it, with the latest of each transform."""

import math
from typing import NamedTuple

import numpy as np

from jigwork.tasks.docking.logs.records import Link, Odometry, Pose, Record

BASES = ("base_link", "base_footprint")
ORIGIN = Pose((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))


class Placement(NamedTuple):
    """A frame as seen from above, in the robot's frame."""

    x: float
    y: float
    yaw: float
    sign: int = 1
    """-1 if it is upside down."""
    tilt: float = 0.0
    """Of its plane from the level."""


def level_pose(x: float, y: float, yaw: float) -> Pose:
    return Pose((x, y, 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))


class Frames:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Pose]] = {}
        self._by_odometry: dict[str, tuple[str, Pose]] = {}

    def take(self, record: Record) -> None:
        """Note the transform in `record`, if it has one. Odometry serves for a frame that tf lacks."""
        if isinstance(record.content, Link):
            self._parents[record.content.child] = record.frame, record.content.pose
        elif isinstance(record.content, Odometry) and (link := record.content.link) and link.child:
            self._by_odometry[link.child] = record.frame, link.pose

    @property
    def names(self) -> set[str]:
        links = self._by_odometry | self._parents
        return {*links, *(parent for parent, _ in links.values())}

    @property
    def base(self) -> str:
        """The frame that is most likely the robot's."""
        return next((name for name in (*BASES, *self._by_odometry) if name in self.names), BASES[0])

    def place(self, base: str, frame: str, pose: Pose = ORIGIN) -> Placement | None:
        """`pose`, given in `frame`, in the frame `base`. None if nothing joins the two."""
        above_base, above_frame = self._ancestors(base), self._ancestors(frame)
        shared = next((name for name in above_frame if name in above_base), None)
        if shared is None:
            return None
        with np.errstate(all="ignore"):
            matrix = _inverse(above_base[shared]) @ above_frame[shared] @ _matrix(pose)
        if not np.isfinite(matrix).all():
            return None
        (xx, _, _, x), (yx, _, _, y), (_, _, up, _), _ = matrix.tolist()
        return Placement(x, y, math.atan2(yx, xx), 1 if up >= 0 else -1, math.acos(min(abs(up), 1)))

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        """The pose of `frame` in itself and in each frame above it, nearest first."""
        poses = {frame: np.eye(4)}
        while (link := self._parents.get(frame) or self._by_odometry.get(frame)) and link[0] not in poses:
            with np.errstate(all="ignore"):
                poses[link[0]] = _matrix(link[1]) @ poses[frame]
            frame = link[0]
        return poses


def _matrix(pose: Pose) -> np.ndarray:
    # A quaternion that was never filled in is all zeros, and comes out as no rotation.
    x, y, z, w = np.divide(pose.orientation, math.hypot(*pose.orientation) or 1)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = pose.position
    return matrix


def _inverse(matrix: np.ndarray) -> np.ndarray:
    inverse = np.eye(4)
    inverse[:3, :3] = matrix[:3, :3].T
    inverse[:3, 3] = -matrix[:3, :3].T @ matrix[:3, 3]
    return inverse
