"""Scans as a lidar's driver gives them, laid out as the beams that the policy was trained on."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jigwork.runtime.mount import Mount


class Scan(NamedTuple):
    """One sweep in the lidar's own frame, in metres and radians, as in ROS's LaserScan."""

    ranges: Sequence[float] | np.ndarray
    """Infinity, or anything past the lidar's range, is free space. NaN and zero say nothing."""
    angle_min: float
    angle_increment: float
    """Negative if the beams run clockwise."""
    stamp: float | None = None
    """When it was taken, on the clock of `step`. None means now, and gives up the check for stale scans."""
    range_max: float = math.inf
    """For a driver that reports no return as its greatest range."""


def drop_too_near(ranges: np.ndarray, range_min: float) -> np.ndarray:
    """NaN for each range under a driver's minimum, except minus infinity, which reports an obstacle."""
    return np.where((ranges < range_min) & (ranges > -np.inf), np.float32("nan"), ranges)


def resample(scan: Scan, mount: Mount) -> np.ndarray:
    """For each of the rig's beams the scan's nearest, or NaN where the scan has none."""
    ranges = np.asarray(scan.ranges, np.float32)
    if ranges.ndim != 1:
        raise ValueError(f"a scan's ranges must be one list of numbers, not of shape {ranges.shape}")
    if not (len(ranges) and scan.angle_increment and math.isfinite(scan.angle_min + scan.angle_increment)):
        return np.full(mount.beams, np.nan, np.float32)
    nearest, missing = _layout(len(ranges), float(scan.angle_min), float(scan.angle_increment), mount)
    ranges = ranges[nearest]
    if 0 < scan.range_max < math.inf:
        ranges[ranges >= np.float32(scan.range_max)] = np.inf
    ranges[missing] = np.nan
    return ranges


@lru_cache(maxsize=32)
def _layout(count: int, angle_min: float, increment: float, mount: Mount) -> tuple[np.ndarray, np.ndarray]:
    """The index in the scan of each of the rig's beams, and the beams that it lacks."""
    angles, step = mount.first + mount.spacing * np.arange(mount.beams), abs(increment)
    turned = ((angles - angle_min) * math.copysign(1, increment) + step / 2) % math.tau - step / 2
    # Ties go to the even beam, since always taking the next would turn the whole scan a little.
    index = np.round(np.round(turned / step, 2)).astype(np.intp)
    return np.clip(index, 0, count - 1), np.flatnonzero(index >= count)
