"""Planar poses (x, y, yaw) and twists (v, w), along the last axis of NumPy or JAX arrays."""

import math
from typing import Any

Array = Any


def wrap(angle: Array) -> Array:
    """The same direction, within half a turn of zero."""
    xp = angle.__array_namespace__()
    return angle - math.tau * xp.round(angle / math.tau)


def to_parent(frame: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Points given in `frame`, in the frame that `frame` is given in."""
    xp = frame.__array_namespace__()
    cos, sin = xp.cos(frame[..., 2]), xp.sin(frame[..., 2])
    return frame[..., 0] + cos * x - sin * y, frame[..., 1] + sin * x + cos * y


def to_frame(frame: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """The inverse of `to_parent`."""
    xp = frame.__array_namespace__()
    cos, sin = xp.cos(frame[..., 2]), xp.sin(frame[..., 2])
    dx, dy = x - frame[..., 0], y - frame[..., 1]
    return cos * dx + sin * dy, cos * dy - sin * dx


def compose(frame: Array, pose: Array) -> Array:
    """A pose given in `frame`, in the frame that `frame` is given in."""
    x, y = to_parent(frame, pose[..., 0], pose[..., 1])
    return x.__array_namespace__().stack([x, y, frame[..., 2] + pose[..., 2]], axis=-1)


def relative(frame: Array, pose: Array) -> Array:
    """`pose` as seen from `frame`."""
    x, y = to_frame(frame, pose[..., 0], pose[..., 1])
    return x.__array_namespace__().stack([x, y, wrap(pose[..., 2] - frame[..., 2])], axis=-1)


def invert(pose: Array) -> Array:
    """The origin as seen from `pose`."""
    return relative(pose, pose.__array_namespace__().zeros_like(pose))


def advance(pose: Array, twist: Array, seconds: Array) -> Array:
    """The pose after driving an arc at a constant twist."""
    xp = twist.__array_namespace__()
    turn = twist[..., 1] * seconds
    # The series of sin(turn / 2) / (turn / 2): good to 1e-5 up to a radian, and with no division by zero.
    chord = twist[..., 0] * seconds * (1 - turn**2 / 24 + turn**4 / 1920)
    heading = pose[..., 2] + turn / 2
    return pose + xp.stack([chord * xp.cos(heading), chord * xp.sin(heading), turn], axis=-1)
