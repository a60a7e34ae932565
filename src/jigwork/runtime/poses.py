"""Planar poses (x, y, yaw) and twists (v, w), along the last axis of NumPy or JAX arrays."""

import math

from jigwork.runtime.arrays import Array, join, namespace, split


def wrap(angle: Array) -> Array:
    """The same direction, within half a turn of zero."""
    return angle - math.tau * namespace(angle).round(angle / math.tau)


def to_parent(frame: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Points given in `frame`, in the frame that `frame` is given in."""
    origin_x, origin_y, yaw = split(frame)
    xp = namespace(yaw)
    cos, sin = xp.cos(yaw), xp.sin(yaw)
    return origin_x + cos * x - sin * y, origin_y + sin * x + cos * y


def to_frame(frame: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """The inverse of `to_parent`."""
    origin_x, origin_y, yaw = split(frame)
    xp = namespace(yaw)
    cos, sin = xp.cos(yaw), xp.sin(yaw)
    dx, dy = x - origin_x, y - origin_y
    return cos * dx + sin * dy, cos * dy - sin * dx


def compose(frame: Array, pose: Array) -> Array:
    """A pose given in `frame`, in the frame that `frame` is given in."""
    x, y, yaw = split(pose)
    return join(*to_parent(frame, x, y), split(frame)[2] + yaw)


def relative(frame: Array, pose: Array) -> Array:
    """`pose` as seen from `frame`."""
    x, y, yaw = split(pose)
    return join(*to_frame(frame, x, y), wrap(yaw - split(frame)[2]))


def invert(pose: Array) -> Array:
    """The origin as seen from `pose`."""
    return relative(pose, namespace(pose).zeros_like(pose))


def advance(pose: Array, twist: Array, seconds: Array) -> Array:
    """The pose after driving an arc at a constant twist."""
    speed, turn_rate = split(twist)
    turn = turn_rate * seconds
    # The series of sin(turn / 2) / (turn / 2): good to 1e-5 up to a radian, and with no division by zero.
    chord = speed * seconds * (1 - turn**2 / 24 + turn**4 / 1920)
    heading = split(pose)[2] + turn / 2
    xp = namespace(heading)
    return pose + join(chord * xp.cos(heading), chord * xp.sin(heading), turn)
