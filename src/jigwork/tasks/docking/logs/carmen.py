"""CARMEN's text logs: a message a line, which ends with a stamp, a host and the logger's time.

The layouts are those that CARMEN's own readlog.c reads.
"""

import bz2
import gzip
import math
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jigwork.core.errors import InputError
from jigwork.runtime.poses import relative
from jigwork.tasks.docking.logs.frames import BASES, level_pose
from jigwork.tasks.docking.logs.records import Link, Odometry, Record, Sweep, printable

SICK_REACH = 80.0
"""A SICK LMS writes codes just past this, such as 81.91 for no return."""
LONGEST_LINE = 1 << 20
LONGEST_DELAY = 2.0
"""Seconds by which a stamp may precede those above it before the clock is taken to have gone back."""
POSES = ":pose"
"""After a laser's name, the topic of the odometry in its lines."""
_OPENERS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".gz": gzip.open}
_OLD = {"FLASER": ("robot_frontlaser_", 0.0), "RLASER": ("robot_rearlaser_", math.pi)}
"""The lines that say nothing of their laser: the prefix of its parameters, and which way it faces."""
_NEW = ("ROBOTLASER1", "ROBOTLASER2")
_OFFSETS = ("offset", "side_offset", "angular_offset")
_SICK_MODES = {180: (180, 1.0), 360: (180, 0.5), 400: (100, 0.25), 401: (100, 0.25)}
"""By beam count, the field of view and the spacing in degrees. An even count lacks the last beam."""


class CarmenLog:
    """See `records.Log`. `fov_deg` is from the first beam to the last of FLASER and RLASER lines."""

    format = "CARMEN log"

    def __init__(self, path: Path, fov_deg: float | None = None) -> None:
        self.path, self._fov_deg = path, fov_deg

    def read(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        parser, number = _Parser(self._fov_deg), 0
        try:
            with _OPENERS.get(self.path.suffix, open)(
                self.path, "rt", encoding="utf-8-sig", errors="replace"
            ) as file:
                while line := file.readline(LONGEST_LINE):
                    number += 1
                    yield from parser.parse(line.split())
        except ValueError as error:
            raise InputError(f"{self.path}, line {number}: {printable(str(error)[:200])}") from None
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or f"the archive is damaged or cut short ({error})"
            raise InputError(f"{self.path}{f', after line {number}' if number else ''}: {cause}") from None

    def assumptions(self, topics: Collection[str]) -> list[str]:
        notes = []
        if self._fov_deg is None and any(topic in _OLD for topic in topics):
            notes.append(
                "FLASER and RLASER lines give no angles. They are taken for a SICK LMS's: 180° from right "
                "to left (100° with 400 or 401 beams). --flaser-fov gives another."
            )
        if any(topic == "ODOM" or topic.endswith(POSES) for topic in topics):
            notes.append(
                "The turn rate is taken from the odometry's headings, since CARMEN's own can be wrong; so "
                "is the speed from its positions, where the log gives none."
            )
        return notes

    def lack_of_scans(self) -> str:
        return (
            "it has no FLASER, RLASER or ROBOTLASER1 line, so it is no CARMEN log of scans; "
            "a bag's name ends in .bag, .db3 or .mcap"
        )


class _Parser:
    """Raises ValueError for a bad line, and passes over those of other kinds."""

    def __init__(self, fov_deg: float | None) -> None:
        self._fov_deg = fov_deg
        self._last: dict[str, tuple[float, list[float]]] = {}
        self._mounts = {name: [0.0, 0.0, yaw] for name, (_, yaw) in _OLD.items()}
        self._placed: set[str] = set()
        self._time = -math.inf

    def parse(self, words: list[str]) -> Iterator[Record]:
        name = words[0] if words else ""
        if name == "ODOM":
            *pose, speed, _, _, stamp = _tail(words, 1, 6)
            yield from self._odometry(name, stamp, pose, speed)
        elif name in _OLD:
            ranges, end = _counted(words, 1)
            _, _, _, *pose, stamp = _tail(words, end, 6)
            sweep = Sweep(ranges, *self._angles(len(ranges)), 0.0, SICK_REACH)
            yield from self._laser(name, stamp, sweep, pose, 0.0)
        elif name in _NEW:
            ranges, end = _counted(words, 8)
            *numbers, stamp = _tail(words, _counted(words, end)[1], 11)
            first, _, spacing, reach = _finite(words[2:6])
            reach = SICK_REACH if SICK_REACH < reach < 82 else reach
            if name not in self._mounts:
                self._mounts[name] = relative(np.array(numbers[3:6]), np.array(numbers[:3])).tolist()
            sweep = Sweep(ranges, first, spacing, 0.0, reach if reach > 0 else math.inf)
            yield from self._laser(name, stamp, sweep, numbers[3:6], numbers[6])
        elif name == "PARAM" and len(words) > 2:
            for laser, (prefix, _) in _OLD.items():
                if words[1].startswith(prefix) and (offset := words[1].removeprefix(prefix)) in _OFFSETS:
                    self._mounts[laser][_OFFSETS.index(offset)] = _finite(words[2:3])[0]
                    self._placed.discard(laser)

    def _record(self, topic: str, frame: str, stamp: float, content: Sweep | Odometry | Link) -> Record:
        # A line was written no earlier than any stamp above it. The logger's own time has no known zero.
        if not 0 <= self._time - stamp <= LONGEST_DELAY:
            self._time = stamp
        return Record(topic, frame, self._time, stamp, content)

    def _angles(self, beams: int) -> tuple[float, float]:
        fov = self._fov_deg or 180
        even = fov, fov / max(beams - 1, 1)
        fov, spacing = even if self._fov_deg else _SICK_MODES.get(beams, even)
        return math.radians(-fov / 2), math.radians(spacing)

    def _laser(
        self, name: str, stamp: float, sweep: Sweep, pose: list[float], speed: float
    ) -> Iterator[Record]:
        if name not in self._placed:
            self._placed.add(name)
            yield self._record("PARAM", BASES[0], stamp, Link(name, level_pose(*self._mounts[name])))
        yield from self._odometry(name + POSES, stamp, pose, speed)
        yield self._record(name, name, stamp, sweep)

    def _odometry(self, topic: str, stamp: float, pose: list[float], speed: float) -> Iterator[Record]:
        """In Freiburg's building 079 log the turn rate is wrong, and in reverse so is the position."""
        then, before = self._last.get(topic, (stamp - 1, pose))
        # Messages that a driver hands over in a burst are too close in time to divide by.
        if abs(stamp - then) < 0.02:
            return
        self._last[topic] = stamp, pose
        turn = math.remainder(pose[2] - before[2], math.tau)
        heading = before[2] + turn / 2
        ahead = (pose[0] - before[0]) * math.cos(heading) + (pose[1] - before[1]) * math.sin(heading)
        yield self._record(topic, "", stamp, Odometry(speed or ahead / (stamp - then), turn / (stamp - then)))


def _counted(words: list[str], at: int) -> tuple[np.ndarray, int]:
    """The numbers that `words[at]` counts, and the index after them."""
    if at >= len(words):
        raise ValueError(f"this {words[0]} line is cut short")
    if not words[at].isdecimal():
        raise ValueError(f"field {at + 1} of {words[0]} must be a count, not '{words[at]}'")
    end = at + 1 + int(words[at])
    with np.errstate(over="ignore"):
        return np.array(words[at + 1 : end], np.float32), end


def _tail(words: list[str], at: int, count: int) -> list[float]:
    """The `count` numbers that end a message from `words[at]`, and then its stamp."""
    if len(words) != at + count + 3:
        fault = "is cut short" if len(words) < at + count + 3 else "is too long"
        raise ValueError(f"this {words[0]} line {fault}: it has {len(words)} fields, not {at + count + 3}")
    return _finite(words[at : at + count + 1])


def _finite(words: list[str]) -> list[float]:
    numbers = list(map(float, words))
    for word, number in zip(words, numbers, strict=True):
        if not abs(number) < 1e11:
            raise ValueError(f"'{word}' is no pose, angle or time in seconds")
    return numbers
