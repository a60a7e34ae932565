"""The controller's inputs as a log plays: the latest of each topic, at the ticks of a steady clock."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jigwork.runtime.mount import Mount
from jigwork.runtime.poses import to_frame, to_parent
from jigwork.runtime.scans import Scan, drop_too_near
from jigwork.tasks.docking.logs.frames import Frames, Placement
from jigwork.tasks.docking.logs.records import Link, Log, Odometry, Pose, Record, Sweep
from jigwork.tasks.docking.logs.survey import channel_key
from jigwork.tasks.docking.replay.wiring import Feed, Wiring

BREAK = 10.0
"""Seconds of silence, or of time going back, that end one stretch of a log and begin another."""
JUMP = 3600.0
"""A longer silence is a clock that was set, and like a step back it takes no time in the replay."""
_FAR = 1e3


class Tick(NamedTuple):
    """Times are in seconds from the start of the log."""

    time: float
    scans: list[Scan | None]
    velocity: tuple[float, float] | None
    velocity_stamp: float | None
    cart: tuple[float, float, float] | None
    """The detection since the last tick, if any."""
    cart_stamp: float | None
    follows_break: bool


def ticks(log: Log, wiring: Wiring, period: float) -> Iterator[Tick]:
    """Every `period` seconds through the part of the log that the options choose."""
    options, inputs = wiring.options, _Inputs(wiring)
    topics = {channel.topic for channel in wiring.channels} | (
        wiring.survey.tf_topics if wiring.cart else set()
    )
    origin, latest, count, follows_break = None, 0.0, 1, False
    for record in log.read(topics):
        inputs.frames.take(record)
        if isinstance(record.content, Link) or inputs.channels.get(channel_key(record)) is None:
            continue
        origin = record.time if origin is None else origin
        time = record.time - origin
        if abs(time - latest) > BREAK:
            if not 0 < time - latest < JUMP:
                origin, time = record.time - latest, latest
            count, follows_break = max(count, math.floor(time / period) + 1), True
        latest = max(latest, time)
        while (now := count * period) < time:
            if now > options.start + options.seconds:
                return
            if now >= options.start:
                yield inputs.tick(now, follows_break)
            count, follows_break, inputs.cart = count + 1, False, None
        inputs.take(record, origin)


class _Inputs:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring, self.frames = wiring, Frames()
        self.channels = {key: c for key, c in wiring.survey.channels.items() if c in wiring.channels}
        self._sweeps: dict[int, tuple[Sweep, float]] = {}
        self._scans: list[Scan | None] = [
            None if feed.channel else _free(feed.mount) for feed in wiring.feeds
        ]
        v, w = wiring.options.velocity or (0.0, 0.0)
        self._velocity = None if wiring.odometry else (v, math.radians(w))
        self._velocity_stamp: float | None = None
        self.cart: Placement | None = None
        self._cart_stamp: float | None = None

    def take(self, record: Record, origin: float) -> None:
        wiring, content, channel = self._wiring, record.content, self.channels[channel_key(record)]
        stamp = (record.time if channel in wiring.restamped else record.stamp) - origin
        if isinstance(content, Sweep):
            self._sweeps[[feed.channel for feed in wiring.feeds].index(channel)] = content, stamp
        elif isinstance(content, Odometry):
            self._velocity, self._velocity_stamp = (content.v, content.w), stamp
        elif isinstance(content, Pose):
            is_joined = wiring.survey.frames.place(wiring.base, record.frame) is not None
            self.cart = self.frames.place(wiring.base, record.frame if is_joined else wiring.base, content)
            self._cart_stamp = stamp

    def tick(self, time: float, follows_break: bool) -> Tick:
        for index, (sweep, stamp) in self._sweeps.items():
            self._scans[index] = _scan(sweep, stamp, self._wiring.feeds[index])
        self._sweeps.clear()
        # A made-up lidar keeps time with a real one, or the controller would take each tick for a scan.
        feeds = self._wiring.feeds
        real = next(scan for scan, feed in zip(self._scans, feeds, strict=True) if feed.channel)
        scans = [
            scan._replace(stamp=real.stamp) if scan and real and not feed.channel else scan
            for scan, feed in zip(self._scans, feeds, strict=True)
        ]
        cart = self.cart[:3] if self.cart else None
        return Tick(time, scans, self._velocity, self._velocity_stamp, cart, self._cart_stamp, follows_break)


def _free(mount: Mount) -> Scan:
    return Scan(np.full(mount.beams, np.inf, np.float32), mount.first, mount.spacing)


def _scan(sweep: Sweep, stamp: float, feed: Feed) -> Scan:
    if feed.is_redrawn and feed.placement and sweep.is_sound:
        return Scan(redraw(sweep, feed.placement, feed.mount), feed.mount.first, feed.mount.spacing, stamp)
    ranges = drop_too_near(sweep.ranges, sweep.range_min)
    return Scan(ranges, sweep.angle_min, sweep.angle_increment, stamp, sweep.range_max)


def redraw(sweep: Sweep, placement: Placement, mount: Mount) -> np.ndarray:
    """The ranges from `mount` to the points that a lidar at `placement` saw; NaN towards none of them."""
    # A coarse beam is split, so that it fills all of the rig's beams within its width.
    parts = min(math.ceil(2 * abs(sweep.angle_increment) / mount.spacing), 16)
    ranges = np.repeat(sweep.ranges, parts)
    beams = np.flatnonzero(ranges > max(0, sweep.range_min))
    angles = placement.sign * (sweep.angle_min + sweep.angle_increment * ((beams + 0.5) / parts - 0.5))
    ranges = np.where(ranges[beams] < min(sweep.range_max, _FAR), ranges[beams], _FAR)
    points = to_parent(np.array(placement[:3]), ranges * np.cos(angles), ranges * np.sin(angles))
    x, y = to_frame(np.array(mount[:3]), *points)
    turned = (mount.sign * np.arctan2(y, x) - mount.first + mount.spacing / 2) % math.tau
    redrawn = np.full(mount.beams + 1, np.nan)
    np.fmin.at(redrawn, np.minimum(turned / mount.spacing, mount.beams).astype(int), np.hypot(x, y))
    return np.where(redrawn > _FAR / 2, np.inf, redrawn)[:-1].astype(np.float32)
