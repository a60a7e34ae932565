"""What a log holds, in metres, radians and seconds."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np


class Sweep(NamedTuple):
    """One scan, as in ROS's LaserScan."""

    ranges: np.ndarray
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    """Infinite if the log does not say."""

    @property
    def is_sound(self) -> bool:
        """Whether it has beams, and angles for them."""
        return len(self.ranges) > 0 and 0 < abs(self.angle_increment) < math.pi and abs(self.angle_min) < 100


class Pose(NamedTuple):
    """A place and a quaternion (x, y, z, w), in the frame of its record."""

    position: tuple[float, float, float]
    orientation: tuple[float, float, float, float]


class Link(NamedTuple):
    """Where the frame `child` is."""

    child: str
    pose: Pose


class Odometry(NamedTuple):
    v: float
    w: float
    link: Link | None = None
    """The robot's own frame and its pose, where the log gives them."""


class Record(NamedTuple):
    """One message. Its names are safe to print."""

    topic: str
    frame: str
    time: float
    """When it was recorded."""
    stamp: float
    """When its sender says that it was measured."""
    content: Sweep | Odometry | Pose | Link


class Log(Protocol):
    path: Path
    format: str

    def read(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        """The records in the order of recording; with `topics`, others may be left out."""

    def assumptions(self, topics: Collection[str]) -> list[str]:
        """What the format leaves unsaid about `topics`, and what was taken instead."""

    def lack_of_scans(self) -> str:
        """What to tell a user whose log, once read, had no scan."""


def printable(text: str) -> str:
    """`text` with its control characters spelled out, since a terminal would obey them."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
