"""How the hand and the part lie to their aims, and the criteria of success. It serves NumPy and JAX alike.

The scenes judge by it from the true poses. Policies and scripts steer by it from the observed ones.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from jigwork.core.spaces import OBSERVATION
from jigwork.runtime.arrays import Array, namespace
from jigwork.tasks.assembly.skills import OBSERVED, PLACE, SCREW, Skill

LIFT = 3
"""In the nut's heights."""
PLACED, SEATED = 0.8e-3, 0.5e-3
_KEYPOINTS = (-0.25, -0.25 / 3, 0.25 / 3, 0.25)
"""Along the part's axis, in metres, as Factory has them. So 0.8 mm allows a tilt of only 0.27 degrees."""
_ON_AXIS = 3e-3


class Sizes(NamedTuple):
    """Of the part, in metres."""

    grip: Array
    """The height above its base at which the tool should hold it."""
    width: Array
    """Between the fingers."""
    height: Array
    travel: Array
    """From where it meets the fixture down to its seat."""
    pitch: Array
    """Of its thread, or 0."""


class Bearings(NamedTuple):
    """An error is a shift and a rotation vector, in the world's axes, that would undo it."""

    grasp: Array
    """The tool's error from where it should hold a nut."""
    entry: Array
    """The part's error from where it meets the fixture."""
    keypoints: Array
    """The mean distance of the part's keypoints from their places there."""
    above_seat: Array
    above_table: Array
    slack: Array
    """The fingers' opening, less the part's width."""
    wrench: Array
    """What the wrist feels, about the part's base."""
    sizes: Sizes

    @property
    def is_held(self) -> Array:
        return (abs(self.slack) < 0.1 * self.sizes.width) & (norm(self.grasp[..., :3]) < 0.02)

    @property
    def is_lifted(self) -> Array:
        return self.is_held & (self.above_table > LIFT * self.sizes.height)

    @property
    def is_placed(self) -> Array:
        return self.is_held & (self.keypoints < PLACED)

    @property
    def is_entered(self) -> Array:
        return (norm(self.entry[..., :2]) < _ON_AXIS) & (self.entry[..., 2] > PLACED)

    @property
    def is_screwed(self) -> Array:
        return self.is_entered & (self.above_seat < self.sizes.pitch)

    @property
    def is_seated(self) -> Array:
        return self.is_entered & (self.above_seat < SEATED)


def norm(vectors: Array) -> Array:
    xp = namespace(vectors)
    return xp.sqrt(xp.sum(vectors * vectors, axis=-1))


def _cross(a: Array, b: Array) -> Array:
    pairs = (1, 2), (2, 0), (0, 1)
    return namespace(a).stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in pairs], axis=-1)


def _frame(pose: Array) -> tuple[Array, Array, Array]:
    """Its origin, its z axis, and the heading of its x axis."""
    xp, (w, x, y, z) = namespace(pose), (pose[..., column] for column in range(3, 7))
    up = xp.stack([2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z], axis=-1)
    return pose[..., :3], up, xp.atan2(2 * (x * y + w * z), w * w + x * x - y * y - z * z)


def _error(shift: Array, tilt: Array, yaw: Array, period: float) -> Array:
    xp = namespace(shift)
    return xp.concat(
        [shift, tilt[..., :2], (yaw - period * xp.floor(yaw / period + 0.5))[..., None]], axis=-1
    )


def bearings(seen: Mapping[str, Array]) -> Bearings:
    """`seen` has the fields of an observation."""
    xp, sizes = namespace(seen["sizes"]), Sizes(*(seen["sizes"][..., column] for column in range(5)))
    (tool, down, tool_yaw), (part, up, yaw), (seat, axis, seat_yaw) = (
        _frame(seen[f"{name}_pose"]) for name in ("tool", "part", "seat")
    )
    to_entry, force = seat + axis * sizes.travel[..., None] - part, seen["wrist"][..., :3]
    return Bearings(
        grasp=_error(
            part + up * sizes.grip[..., None] - tool, _cross(axis, down), yaw - tool_yaw, math.pi / 3
        ),
        entry=_error(to_entry, _cross(up, axis), seat_yaw - yaw, 2 * math.pi),
        keypoints=sum(norm(to_entry + (axis - up) * along) for along in _KEYPOINTS) / len(_KEYPOINTS),
        above_seat=part[..., 2] - seat[..., 2],
        above_table=part[..., 2],
        slack=seen["gripper"][..., 0] - sizes.width,
        wrench=xp.concat([force, seen["wrist"][..., 3:] + _cross(tool - part, force)], axis=-1),
        sizes=sizes,
    )


def fields(observation: Mapping[str, Array]) -> dict[str, Array]:
    """From an observation as the scene gives it, or as a policy is shown it."""
    prefix = "" if "sizes" in observation else f"{OBSERVATION}."
    return {name: observation[prefix + name] for name in OBSERVED}


def next_stage(skill: Skill, stage: Array, now: Bearings) -> Array:
    """A chain goes on to a stage as soon as the one before has met its criterion, and never back."""
    if skill.first == skill.last:
        return stage
    xp = namespace(now.slack)
    on_bolt = now.is_placed | now.is_entered
    return xp.maximum(stage, xp.where(on_bolt, SCREW, xp.where(now.is_lifted, PLACE, stage)))
