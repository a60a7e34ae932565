"""Vectors, matrices and twists as tuples, which stay in registers.

A twist is a velocity and then an angular velocity; a wrench is a force and then a torque.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from jigwork.physics.engine.team import kernel

Vector: TypeAlias = tuple[float, float, float]
Matrix: TypeAlias = tuple[Vector, Vector, Vector]
Twist: TypeAlias = tuple[Vector, Vector]
Quaternion: TypeAlias = tuple[float, Vector]
Pose: TypeAlias = tuple[Vector, Quaternion]

ZERO = (0.0, 0.0, 0.0)
STILL = (ZERO, ZERO)
TINY = 1e-30
whole: Any = np.int64
"""Widens a stored number, which Numba's `int` would not."""


@kernel
def vector(stored: Any, at: int = 0) -> Vector:
    return np.float64(stored[at]), np.float64(stored[at + 1]), np.float64(stored[at + 2])


@kernel
def twist(stored: Any) -> Twist:
    return (stored[0], stored[1], stored[2]), (stored[3], stored[4], stored[5])


@kernel
def matrix(stored: Any) -> Matrix:
    return vector(stored), vector(stored, 3), vector(stored, 6)


@kernel
def pose(stored: Any) -> Pose:
    return vector(stored), (stored[3], vector(stored, 4))


@kernel
def put(stored: Any, value: Vector, at: int = 0) -> None:
    stored[at], stored[at + 1], stored[at + 2] = value


@kernel
def put_twist(stored: Any, value: Twist) -> None:
    stored[0], stored[1], stored[2] = value[0]
    stored[3], stored[4], stored[5] = value[1]


@kernel
def put_matrix(stored: Any, value: Matrix) -> None:
    put(stored, value[0])
    put(stored, value[1], 3)
    put(stored, value[2], 6)


@kernel
def put_pose(stored: Any, value: Pose) -> None:
    put(stored, value[0])
    stored[3] = value[1][0]
    put(stored, value[1][1], 4)


@kernel
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def sub(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def scale(a: Vector, by: float) -> Vector:
    return a[0] * by, a[1] * by, a[2] * by


@kernel
def along(a: Vector, b: Vector, by: float) -> Vector:
    """a + b by"""
    return a[0] + b[0] * by, a[1] + b[1] * by, a[2] + b[2] * by


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@kernel
def unit(a: Vector) -> Vector:
    return scale(a, 1.0 / (length(a) + TINY))


@kernel
def apart(a: Vector, b: Vector) -> float:
    """The square of their distance."""
    return dot(sub(a, b), sub(a, b))


@kernel
def across(normal: Vector) -> tuple[Vector, Vector]:
    """Two directions at right angles to each other and to `normal`."""
    x, y, z = normal
    first = unit((y, -x, 0.0) if abs(z) < 0.7 else (0.0, z, -y))
    return first, cross(normal, first)


@kernel
def turn(rotation: Matrix, a: Vector) -> Vector:
    return dot(rotation[0], a), dot(rotation[1], a), dot(rotation[2], a)


@kernel
def turn_back(rotation: Matrix, a: Vector) -> Vector:
    """By the transpose."""
    return along(along(scale(rotation[0], a[0]), rotation[1], a[1]), rotation[2], a[2])


@kernel
def transpose(m: Matrix) -> Matrix:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@kernel
def product(a: Matrix, b: Matrix) -> Matrix:
    return turn_back(b, a[0]), turn_back(b, a[1]), turn_back(b, a[2])


@kernel
def rotation_of(quaternion: Quaternion) -> Matrix:
    """It need not have unit length."""
    w, (x, y, z) = quaternion
    s = 2.0 / (w * w + x * x + y * y + z * z)
    return (
        (1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)),
        (s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)),
        (s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)),
    )


@kernel
def _composed(a: Quaternion, b: Quaternion) -> Quaternion:
    return a[0] * b[0] - dot(a[1], b[1]), along(along(cross(a[1], b[1]), a[1], b[0]), b[1], a[0])


@kernel
def turned(quaternion: Quaternion, by: Vector) -> Quaternion:
    """After the rotation vector `by`, with unit length."""
    angle = length(by) + TINY
    real, rest = _composed((math.cos(angle / 2), scale(by, math.sin(angle / 2) / angle)), quaternion)
    shrink = 1.0 / math.sqrt(real * real + dot(rest, rest))
    return real * shrink, scale(rest, shrink)


@kernel
def turn_between(start: Quaternion, end: Quaternion) -> Vector:
    """The rotation vector of the shortest way."""
    real, rest = _composed(end, (start[0], scale(start[1], -1.0)))
    return scale(unit(rest), math.copysign(2 * math.atan2(length(rest), abs(real)), real))


@kernel
def within(frame: Pose, inner: Pose) -> Pose:
    """A pose that is given in `frame`."""
    return add(frame[0], turn(rotation_of(frame[1]), inner[0])), _composed(frame[1], inner[1])


@kernel
def combine(a: Twist, b: Twist, by: float) -> Twist:
    """a + b by"""
    return along(a[0], b[0], by), along(a[1], b[1], by)


@kernel
def power(wrench: Twist, motion: Twist) -> float:
    return dot(wrench[0], motion[0]) + dot(wrench[1], motion[1])


@kernel
def each(a: Twist, b: Twist) -> Twist:
    """Entry times entry."""
    (p, q), (r, s) = a, b
    return (p[0] * r[0], p[1] * r[1], p[2] * r[2]), (q[0] * s[0], q[1] * s[1], q[2] * s[2])


@kernel
def mapped(symmetric: Any, a: Twist) -> Twist:
    """By a stored matrix of six rows."""
    total = STILL
    for row in range(3):
        total = combine(
            combine(total, twist(symmetric[row]), a[0][row]), twist(symmetric[row + 3]), a[1][row]
        )
    return total


@kernel
def sweep_of(motion: Twist, radius: float) -> float:
    """The most that `motion` moves a point within `radius` of its centre."""
    return length(motion[0]) + length(motion[1]) * radius


@kernel
def twist_at(motion: Twist, arm: Vector) -> Twist:
    """The same motion, at the point `arm` from where it was given."""
    return add(motion[0], cross(motion[1], arm)), motion[1]


@kernel
def wrench_from(wrench: Twist, arm: Vector) -> Twist:
    """A wrench that acts at `arm`, about the point that `arm` starts from."""
    return wrench[0], add(wrench[1], cross(arm, wrench[0]))
