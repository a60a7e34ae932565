"""ROS 1 and ROS 2 bags, through rosbags."""

import math
import os
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.rosbag1.reader import Header, RecordType, read_uint32
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from jigwork.core.errors import InputError
from jigwork.tasks.docking.logs.records import Link, Odometry, Pose, Record, Sweep, printable

FORMATS = {".bag": "ROS 1 bag", ".db3": "ROS 2 bag", ".mcap": "ROS 2 bag"}
_SCAN, _ODOMETRY = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/Odometry"
_POSE, _TF = "geometry_msgs/msg/PoseStamped", "tf2_msgs/msg/TFMessage"
_READ_AS = {_SCAN: _SCAN, _ODOMETRY: _ODOMETRY, _POSE: _POSE, _TF: _TF, "tf/msg/tfMessage": _TF}
_MAGIC = b"#ROSBAG V2.0\n"
_INDEX_ENTRY = 12
"""Bytes, in format 2.0: a time and an offset."""


class Bag:
    """See `records.Log`."""

    def __init__(self, path: Path) -> None:
        if path.is_dir() and not (path / "metadata.yaml").is_file():
            raise InputError(
                f"{path}: the folder has no metadata.yaml, so it is no ROS 2 bag; name the log's own file"
            )
        self.path, self._is_ros1 = path, path.suffix == ".bag" and not path.is_dir()
        self.format = FORMATS[".bag" if self._is_ros1 else ".mcap"]
        self._types: dict[str, str] = {}

    def read(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        decode = _decoder(self._is_ros1)
        try:
            with (rosbag1 if self._is_ros1 else rosbag2).Reader(self.path) as reader:
                self._types = {printable(c.topic): printable(c.msgtype) for c in reader.connections}
                wanted = [
                    c
                    for c in reader.connections
                    if c.msgtype in _READ_AS and (topics is None or printable(c.topic) in topics)
                ]
                # To rosbags, no connections means all of them.
                for connection, nanoseconds, data in reader.messages(wanted) if wanted else ():
                    kind = _READ_AS[connection.msgtype]
                    yield from _records(
                        printable(connection.topic), nanoseconds / 1e9, kind, decode(data, kind)
                    )
        except PermissionError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        except Exception as error:  # On a damaged file rosbags lets out the errors of all that it calls.
            cause = _ros1_fault(self.path) if self._is_ros1 else None
            detail = printable(str(error)[:200]) or type(error).__name__
            cause = cause or f"not a {self.format}, or one that is damaged or cut short ({detail})"
            raise InputError(f"{self.path}: {cause}") from None

    def assumptions(self, topics: Collection[str]) -> list[str]:
        return []

    def lack_of_scans(self) -> str:
        held = ", ".join(f"{topic} ({kind})" for topic, kind in sorted(self._types.items()))
        return f"it has no sensor_msgs/LaserScan message; its topics are: {held or 'none'}"


@cache
def _decoder(is_ros1: bool) -> Any:
    """By the standard definitions, so that a bag need carry none, and its other types cannot stop it."""
    if not is_ros1:
        return get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TF))
    return store.deserialize_ros1


def _records(topic: str, time: float, kind: str, message: Any) -> Iterator[Record]:
    for part in message.transforms if kind == _TF else [message]:
        # A stamp of zero is one that the publisher left out.
        stamp = part.header.stamp.sec + part.header.stamp.nanosec / 1e9 or time
        yield Record(topic, _frame(part.header.frame_id), time, stamp, _content(kind, part))


def _content(kind: str, message: Any) -> Sweep | Odometry | Pose | Link:
    if kind == _SCAN:
        farthest = message.range_max if message.range_max > 0 else math.inf
        return Sweep(message.ranges, message.angle_min, message.angle_increment, message.range_min, farthest)
    if kind == _POSE:
        return _pose(message.pose.position, message.pose.orientation)
    child = _frame(message.child_frame_id)
    if kind == _TF:
        return Link(child, _pose(message.transform.translation, message.transform.rotation))
    pose, twist = message.pose.pose, message.twist.twist
    return Odometry(twist.linear.x, twist.angular.z, Link(child, _pose(pose.position, pose.orientation)))


def _pose(place: Any, turn: Any) -> Pose:
    return Pose((place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w))


def _frame(name: str) -> str:
    """To tf2, "/laser" and "laser" are one frame."""
    return printable(name.lstrip("/"))


def _ros1_fault(path: Path) -> str | None:
    """What is wrong with the layout of a bag that rosbags refused, often with a bare assertion."""
    size = path.stat().st_size
    with path.open("rb") as file:
        magic = file.readline(32)
        if magic.startswith(b"#ROS") and b" V1." in magic:
            version = printable(magic.split(b" V")[1].decode(errors="replace").strip())
            return f"a ROS 1 bag in format {version}, and only 2.0 can be read; try ROS 1's `rosbag fix`"
        if magic != _MAGIC:
            return "not a ROS 1 bag: it does not begin with #ROSBAG V2.0"
        mend = "try ROS 1's `rosbag reindex`"
        while (start := file.tell()) < size:
            try:
                header = Header.read(file)
                kind, length = header.get_uint8("op"), read_uint32(file)
                index = header.get_uint64("index_pos") if kind == RecordType.BAGHEADER else None
                count = header.get_uint32("count") if kind == RecordType.IDXDATA else None
            except rosbag1.ReaderError:
                return f"the record at byte {start:,} is damaged or cut short; {mend}"
            if index == 0:
                return f"it has no index, as when a recording is not closed; {mend}"
            if (index or 0) > size or file.seek(length, os.SEEK_CUR) > size:
                return f"it is cut short after {size:,} bytes; copy it again, or {mend}"
            if count is not None and length != count * _INDEX_ENTRY:
                return (
                    f"its index is malformed: the record at byte {start:,} gives {length:,} bytes for "
                    f"{count:,} entries, which take {count * _INDEX_ENTRY:,}; {mend}"
                )
    return None
