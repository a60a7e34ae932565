"""Odometry and scans, taken in and checked against each other: where the robot is, and what is around it."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from jigwork.runtime.guard import Guard
from jigwork.runtime.odometer import Odometer
from jigwork.runtime.scans import Scan, resample
from jigwork.runtime.surroundings import NOWHERE

CRAWL = 0.02
"""Under this speed, in m/s, the robot counts as standing."""
GAP = 0.5
"""Calls that are more seconds apart than this say nothing of the motion in between."""
LOST_AFTER = 0.5
"""Metres that the robot may cover without odometry before it is lost."""
PAUSE = 3.0
"""After this many seconds without a scan, something else may have driven the robot."""
WINDOW = 0.5
"""Seconds over which odometry is compared with the commands."""


class Awareness:
    """It begins at a controller's first step."""

    def __init__(self, guard: Guard, time: float, velocity: np.ndarray | None) -> None:
        self._guard, self._declared_delay = guard, guard.delays[-1]
        self.odometer = Odometer(time, np.zeros(2) if velocity is None else velocity)
        self.ranges = np.full(sum(mount.beams for mount in guard.mounts), np.nan, np.float32)
        """The latest scans, as the rig's beams."""
        self.scan_age = self.odometry_age = math.inf
        self.is_lost = False
        """Set when what was placed in the odometry's frame no longer holds. The caller clears it."""
        self.is_odometry_wrong = False
        self._measured_at, self._is_delay_known = -math.inf, False
        self._lidars = [_Lidar() for _ in guard.mounts]
        self._forget()

    def _forget(self) -> None:
        self.seen, self._unmeasured = self._guard.surroundings.start(), 0.0
        self._stamps: list[float] = []
        self._depths: deque[tuple[float, np.ndarray]] = deque(maxlen=3)

    @property
    def is_sound(self) -> bool:
        """Whether the senses are good enough to drive by."""
        return max(self.scan_age, self.odometry_age) <= self._guard.stale_after and not self.seen.is_blind

    def move(self, time: float, measured: np.ndarray | None, stamp: float, sent: np.ndarray) -> None:
        """Go on to `time`. `sent` is the twist that was commanded until then."""
        odometer, guard = self.odometer, self._guard
        self._measured_at = self._measured_at if measured is None else stamp
        self.odometry_age = abs(time - self._measured_at)
        # Without a measurement, the best guess is that the robot does as it was told.
        velocity = measured if measured is not None and self.odometry_age <= guard.stale_after else sent
        seconds = time - odometer.time
        if velocity is measured and seconds <= GAP:
            self._unmeasured = 0.0
        elif (speeds := np.maximum(abs(velocity), abs(odometer.velocity))).max() < CRAWL:
            # It stood, and odometry's noise must not add up over hours.
            odometer.velocity = velocity = np.zeros(2)
        else:
            self._unmeasured += seconds * (speeds[0] + speeds[1] * guard.body.reach)
            if self._unmeasured > LOST_AFTER:
                self.is_lost = True
                self._forget()
        odometer.update(time, velocity, sent)
        if not self._is_delay_known and (response := odometer.response_time()) is not None:
            self._is_delay_known = True
            guard.allow_for(max(self._declared_delay, response - guard.lag))

    def see(self, scans: Sequence[Scan | None], is_reversing: np.bool_) -> None:
        """Take in the scans, if all are fresh and any is new."""
        odometer, guard = self.odometer, self._guard
        stamps = [
            lidar.take(resample(scan, mount), scan.stamp, odometer) if scan else math.inf
            for lidar, scan, mount in zip(self._lidars, scans, guard.mounts, strict=True)
        ]
        self.scan_age = max(abs(odometer.time - stamp) for stamp in stamps)
        if stamps == self._stamps or self.scan_age > guard.stale_after:
            return
        self.ranges = np.concatenate([lidar.ranges for lidar in self._lidars])
        poses, before = np.array([odometer.pose_at(stamp) for stamp in stamps], np.float32), self.seen
        self.seen = guard.surroundings.see(before, self.ranges, poses, is_reversing)
        if self._stamps and stamps[0] - self._stamps[0] > PAUSE and self._differs(before.now.depth, 0.15):
            self.is_lost = True
            self._forget()
            self.seen = guard.surroundings.see(self.seen, self.ranges, poses, np.False_)
        self._stamps = stamps
        if not self._depths or odometer.time - self._depths[-1][0] >= WINDOW / 2:
            self._depths.append((odometer.time, self.seen.now.depth))
            # A robot that is merely held fast disobeys too, but its scans stay as they are.
            disobeys = odometer.disobeys(WINDOW, guard.delays[-1] + guard.lag)
            self.is_odometry_wrong = disobeys and self._differs(self._depths[0][1], 0.05)

    def _differs(self, earlier: np.ndarray, metres: float) -> bool:
        """Whether a third of what the lidars see has come nearer or gone further by `metres`."""
        depths = np.stack([earlier, self.seen.now.depth])
        nearer = depths.min(axis=0)
        changes = np.ptp(depths[:, (nearer > 0) & (nearer < NOWHERE)], axis=0)
        return bool(3 * np.sum(changes > metres) > len(changes))


class _Lidar:
    """Sees through a driver, or a caller, that gives an old scan a new stamp."""

    def __init__(self) -> None:
        self.ranges, self._has_changed = np.zeros(0, np.float32), False
        self._stamp, self._pose = math.inf, np.zeros(3)

    def take(self, ranges: np.ndarray, stamp: float | None, odometer: Odometer) -> float:
        """Keep `ranges`, and return when they were really scanned."""
        stamp = odometer.time if stamp is None else stamp if math.isfinite(stamp) else math.inf
        if ranges.tobytes() != self.ranges.tobytes():
            self._has_changed = len(self.ranges) > 0
            self.ranges, self._stamp, self._pose = ranges, stamp, odometer.pose
            return stamp
        # Only a lidar that once changed, and has something in view, is sure to change as the robot moves.
        has_moved = abs(odometer.pose - self._pose).max() > 0.02
        is_repeat = has_moved and self._has_changed and ((ranges > 0) & (ranges < 20)).any()
        return self._stamp if is_repeat else stamp
