"""One pass over a log: what its topics are, how they keep time, and what their ranges are like."""

import math
from array import array
from collections import Counter
from typing import NamedTuple

import numpy as np

from jigwork.core.errors import InputError
from jigwork.tasks.docking.logs.frames import Frames
from jigwork.tasks.docking.logs.records import Link, Log, Odometry, Record, Sweep

KINDS = ("returns", "infinite", "at_maximum", "nan", "zero", "too_near")
"""What a range can be. `at_maximum` is finite, and `too_near` includes minus infinity."""
NOISE_REACH = 4.0
"""Noise is estimated from returns no farther than a cart is."""
_BIN, _BINS = 0.001, 400
_BATCH = 64
_STILL = 0.05
"""All is still if four in five ranges change by less than this."""


class Layout(NamedTuple):
    """All of a sweep but its ranges."""

    beams: int
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float

    @property
    def angles(self) -> np.ndarray:
        return self.angle_min + self.angle_increment * np.arange(self.beams)


class Ranges:
    """Running totals over a lidar's sweeps."""

    def __init__(self) -> None:
        self.layout: Layout | None = None
        """Of the first sweep that has one."""
        self.other_layouts = self.malformed = 0
        """Sweeps that are laid out otherwise, and those with no beams or no angles."""
        self.by_degree = np.zeros((len(KINDS), 360), np.int64)
        """Ranges of each kind, by the degree from -180 in the lidar's frame."""
        self._bends = np.zeros((2, _BINS + 1), np.int64)
        """Histograms of second differences: from sweep to sweep where all is still, and from beam to beam."""
        self._waiting: list[np.ndarray] = []
        self._waiting_layout = Layout(0, 0, 0, 0, 0)

    def add(self, sweep: Sweep) -> None:
        if not sweep.is_sound:
            self.malformed += 1
            return
        layout = Layout(len(sweep.ranges), *sweep[1:])
        self.layout = self.layout or layout
        self.other_layouts += layout[:3] != self.layout[:3]
        if layout != self._waiting_layout or len(self._waiting) == _BATCH:
            self.flush()
        self._waiting.append(sweep.ranges)
        self._waiting_layout = layout

    def flush(self) -> None:
        """Count the sweeps that wait. NumPy takes many at once in little more time than one."""
        if not self._waiting:
            return
        ranges, layout, self._waiting = np.stack(self._waiting), self._waiting_layout, []
        infinite, nan, zero = np.isposinf(ranges), np.isnan(ranges), ranges == 0
        far = (ranges >= np.float32(layout.range_max)) & ~infinite
        near = (ranges < max(0, layout.range_min)) & ~zero & ~far
        returns = ~(infinite | far | nan | zero | near)
        degree = np.floor(np.degrees(layout.angles) % 360 + 180).astype(int) % 360
        for row, mask in zip(self.by_degree, (returns, infinite, far, nan, zero, near), strict=True):
            np.add.at(row, degree, mask.sum(axis=0))
        close = np.where(returns & (ranges < NOISE_REACH), ranges, np.nan)
        change = np.abs(close[2:] - close[:-2])
        is_still = (change < _STILL).sum(axis=1) > 0.8 * (change >= 0).sum(axis=1)
        # A node that publishes one scan again would pass for a lidar with no noise.
        is_new = np.nansum(np.abs(np.diff(close, axis=0)), axis=1) > 0
        is_still &= is_new[1:] & is_new[:-1]
        for row, bends in zip(
            self._bends, (np.diff(close, 2, axis=0)[is_still], np.diff(close, 2, axis=1)), strict=True
        ):
            bins = np.minimum(np.rint(np.abs(bends[~np.isnan(bends)]) / _BIN), _BINS).astype(int)
            row += np.bincount(bins, minlength=_BINS + 1)

    @property
    def shares(self) -> dict[str, float]:
        counts = self.by_degree.sum(axis=1)
        return dict(zip(KINDS, (counts / max(counts.sum(), 1)).tolist(), strict=True))

    @property
    def noise(self) -> float | None:
        """The standard deviation of a range, if there are returns enough to say.

        r[i-1] - 2 r[i] + r[i+1] is noise with six times a range's variance, over time or along a surface.
        Time is the better, since neighbouring beams share their errors and surfaces are rough. Edges are
        clipped away; a median would do that too, but ranges that come in whole centimetres defeat it.
        """
        counts = next((row for row in self._bends[:, :-1] if row.sum() >= 1000), None)
        if counts is None:
            return None
        sizes = _BIN * np.arange(_BINS)
        spread = math.inf
        for _ in range(20):
            kept = sizes <= max(3.5 * spread, 0.025)
            spread = math.sqrt(np.average(sizes[kept] ** 2, weights=counts[kept]))
        return spread / math.sqrt(6)


class Channel:
    """The records of one kind on one topic. Scans go by frame too, as two lidars can share a topic."""

    def __init__(self, first: Record) -> None:
        self.name, self.topic, self.frame, self.kind = (
            first.topic,
            first.topic,
            first.frame,
            type(first.content),
        )
        self.ranges = Ranges()
        self.fastest = [0.0, 0.0]
        """Of odometry: the greatest |v| and |w|."""
        self._times, self._lags = array("d"), array("d")

    def add(self, record: Record) -> None:
        self._times.append(record.time)
        self._lags.append(record.time - record.stamp)
        if isinstance(record.content, Sweep):
            self.ranges.add(record.content)
        elif isinstance(record.content, Odometry):
            v, w = self.fastest
            self.fastest = [max(v, abs(record.content.v)), max(w, abs(record.content.w))]

    @property
    def count(self) -> int:
        return len(self._times)

    @property
    def intervals(self) -> np.ndarray:
        """Between stamps, which a recorder's bursts do not disturb, unless the sender's clock stands."""
        intervals = np.diff(np.subtract(self._times, self._lags))
        return intervals if np.any(intervals > 1e-4) else np.diff(self._times)

    @property
    def rate(self) -> float | None:
        """Records a second, with long gaps left out."""
        usual = self.intervals[np.abs(self.intervals - 1) <= 1]
        return float(1 / usual.mean()) if usual.sum() > 0 else None

    @property
    def lag(self) -> float:
        """The median time from a stamp to its recording."""
        return float(np.median(self._lags))


class Survey(NamedTuple):
    channels: dict[tuple[type, str, str], Channel]
    frames: Frames
    """As they are at the end of the log."""
    tf_topics: set[str]

    def of(self, kind: type) -> dict[str, Channel]:
        """The channels of one kind of record, by name."""
        return {channel.name: channel for channel in self.channels.values() if channel.kind is kind}


def channel_key(record: Record) -> tuple[type, str, str]:
    kind = type(record.content)
    return kind, record.topic, record.frame if kind is Sweep else ""


def survey_log(log: Log) -> Survey:
    """Raises InputError if the log is damaged anywhere, or has no scans."""
    channels: dict[tuple[type, str, str], Channel] = {}
    frames, tf_topics = Frames(), set()
    for record in log.read():
        frames.take(record)
        if isinstance(record.content, Link):
            tf_topics.add(record.topic)
            continue
        key = channel_key(record)
        if key not in channels:
            channels[key] = Channel(record)
        channels[key].add(record)
    lidars = [channel for channel in channels.values() if channel.kind is Sweep]
    if not lidars:
        raise InputError(f"{log.path}: {log.lack_of_scans()}")
    sharing = Counter(lidar.topic for lidar in lidars)
    for lidar in lidars:
        lidar.ranges.flush()
        if sharing[lidar.topic] > 1:
            lidar.name = f"{lidar.topic}@{lidar.frame}"
    channels = {key: c for key, c in channels.items() if c.kind is not Sweep or c.ranges.layout}
    if not any(lidar.ranges.layout for lidar in lidars):
        raise InputError(f"{log.path}: none of its scans has both ranges and angles")
    return Survey(channels, frames, tf_topics)
