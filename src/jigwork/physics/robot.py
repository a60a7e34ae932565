"""A robot's description: a tree of links and joints."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from jigwork.core.errors import InputError, suggest
from jigwork.physics.shape import Shape

MOST_MOVABLE = 64
_KINDS = ("revolute", "prismatic", "fixed")
_LEAST_INERTIA = 1e-18
"""In kg m2 or kg. Less is rounding error."""


def _freeze(owner: "Link | Joint", field: str, *shape: int) -> np.ndarray:
    """Robots share their links and joints, so none may be changed in place."""
    try:
        array = np.array(getattr(owner, field), np.float64)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape != shape or not np.isfinite(array).all():
        raise _fault(owner, f"{field} must be finite numbers, with shape {shape}")
    array.flags.writeable = False
    object.__setattr__(owner, field, array)
    return array


def _check_amounts(owner: "Link | Joint", *names: str) -> None:
    for name in names:
        if not (isinstance(value := getattr(owner, name), Real) and 0 <= float(value) < math.inf):
            raise _fault(owner, f"{name} must be a finite number, 0 or more, not {value!r}")


def _fault(owner: "Link | Joint", problem: str) -> InputError:
    return InputError(f"{type(owner).__name__.lower()} '{owner.name}': {problem}")


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    mass: float
    centre: np.ndarray
    """(3,), of its mass, in its own frame."""
    inertia: np.ndarray
    """(3, 3), about that centre, along its own axes."""
    shape: Callable[[], Shape] | None = None
    """All that it collides with, in its own frame. It gives the same object every time."""

    def __post_init__(self) -> None:
        _check_amounts(self, "mass")
        _freeze(self, "centre", 3)
        least, _, most = np.linalg.eigvalsh(_freeze(self, "inertia", 3, 3))
        # A thin rod's inertia, written to a few digits, may come out just below zero.
        if least < -1e-4 * abs(most):
            raise _fault(self, f"its inertia is {least:.3g} about one axis, and cannot be negative")


class Mimic(NamedTuple):
    """The joint's position is `ratio` times that of `leader`, plus `offset`. A leader mimics nothing."""

    leader: str
    ratio: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    kind: Literal["revolute", "prismatic", "fixed"]
    parent: str
    child: str
    origin: np.ndarray
    """(4, 4): the child's frame in the parent's, at position 0."""
    axis: np.ndarray
    """(3,), of unit length, in the child's frame."""
    lower: float = -math.inf
    upper: float = math.inf
    effort: float = math.inf
    speed: float = math.inf
    damping: float = 0.0
    friction: float = 0.0
    armature: float = 0.0
    """The inertia of its motor, as felt at the joint."""
    mimic: Mimic | None = None

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise _fault(self, f"there is no kind '{self.kind}'; {suggest(str(self.kind), _KINDS)}")
        origin = _freeze(self, "origin", 4, 4)
        turn = origin[:3, :3]
        skew = max(np.abs(turn @ turn.T - np.eye(3)).max(), np.abs(origin[3] - (0, 0, 0, 1)).max())
        if skew > 1e-6 or np.linalg.det(turn) < 0:
            raise _fault(self, "origin must be a rotation and a translation, and nothing else")
        if abs(math.hypot(*_freeze(self, "axis", 3)) - 1) > 1e-6 and self.kind != "fixed":
            raise _fault(self, f"axis must be of length 1, not {self.axis.tolist()}")
        _check_amounts(self, "damping", "friction", "armature")
        self._check_limits()
        if self.mimic is not None and not (
            isinstance(self.mimic, Mimic)
            and all(isinstance(number, Real) and math.isfinite(number) for number in self.mimic[1:])
        ):
            raise _fault(self, f"mimic must be a Mimic with a finite ratio and offset, not {self.mimic!r}")

    def _check_limits(self) -> None:
        for name in ("lower", "upper", "effort", "speed"):
            if not isinstance(value := getattr(self, name), Real) or math.isnan(value):
                raise _fault(self, f"{name} must be a number, not {value!r}")
        if self.lower > self.upper or self.lower == math.inf or self.upper == -math.inf:
            raise _fault(self, f"no position lies from lower, {self.lower:g}, up to upper, {self.upper:g}")
        if min(self.effort, self.speed) <= 0:
            raise _fault(self, "effort and speed must be above 0; give math.inf for no limit")


Named = TypeVar("Named", Link, Joint)


def by_name(parts: Iterable[Named]) -> dict[str, Named]:
    named: dict[str, Named] = {}
    for part in parts:
        if part.name in named:
            raise _fault(part, "there are two of that name; rename one")
        named[part.name] = part
    return named


def find(named: Mapping[str, Named], name: str, what: str) -> Named:
    if name not in named:
        mend = suggest(str(name), named) if named else "the robot has none"
        raise InputError(f"there is no {what} '{name}'; {mend}")
    return named[name]


@dataclass(frozen=True, eq=False)
class Robot:
    """The first link is the root, and `joints[i]` carries `links[i + 1]`. Parents come before children."""

    name: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...]

    def __post_init__(self) -> None:
        self._check_tree()
        movable = by_name(self.movable)
        if len(movable) > MOST_MOVABLE:
            raise InputError(f"{len(movable)} joints can move, and at most {MOST_MOVABLE} may; fix some")
        for joint in self.joints:
            if joint.mimic and (joint.kind == "fixed" or joint.mimic.leader not in movable):
                raise _fault(
                    joint, f"to mimic '{joint.mimic.leader}', both must move, and that one mimic nothing"
                )
        self._check_loads()

    @classmethod
    def read(
        cls, path: str | os.PathLike[str], packages: Mapping[str, str | os.PathLike[str]] | None = None
    ) -> "Robot":
        """From a URDF file. `packages` gives the folders of the ROS packages that hold its meshes."""
        from jigwork.physics.urdf import read_urdf  # It imports this module.

        return read_urdf(Path(path), packages or {})

    @property
    def movable(self) -> tuple[Joint, ...]:
        """The joints that have a position of their own, in the order of every array of positions."""
        return tuple(joint for joint in self.joints if joint.kind != "fixed" and not joint.mimic)

    def link(self, name: str) -> Link:
        return find(by_name(self.links), name, "link")

    def joint(self, name: str) -> Joint:
        return find(by_name(self.joints), name, "joint")

    def with_joint(self, name: str, /, **changes: Any) -> "Robot":
        """A copy in which one joint has other values for some fields. It shares the links."""
        old, known = self.joint(name), [field.name for field in fields(Joint)]
        for field in changes:
            if field not in known:
                raise _fault(old, f"there is no field '{field}'; {suggest(field, known)}")
        new = replace(old, **changes)
        return replace(self, joints=tuple(new if joint is old else joint for joint in self.joints))

    def __repr__(self) -> str:
        return f"<Robot {self.name}: {len(self.links)} links, {len(self.movable)} movable joints>"

    def _check_tree(self) -> None:
        by_name(self.joints)
        places = {name: place for place, name in enumerate(by_name(self.links))}
        if len(self.links) != len(self.joints) + 1:
            raise InputError(f"{self.name}: a robot needs one link more than it has joints")
        for place, joint in enumerate(self.joints, 1):
            if places.get(joint.child) != place or places.get(joint.parent, place) >= place:
                raise _fault(joint, f"it must carry '{self.links[place].name}', from a link before that")

    def _check_loads(self) -> None:
        """A joint that moves nothing would accelerate without bound. This looks at position 0."""
        # Each link's mass moments, in homogeneous coordinates, which one product moves to another frame.
        moments = {}
        for link in self.links:
            centre = np.append(link.centre, 1)
            moments[link.name] = link.mass * np.outer(centre, centre)
            moments[link.name][:3, :3] += np.trace(link.inertia) / 2 * np.eye(3) - link.inertia
        loads: Counter[str] = Counter()
        for joint in reversed(self.joints):
            carried = moments[joint.child]
            moments[joint.parent] += joint.origin @ carried @ joint.origin.T
            spread = carried[:3, :3]
            turned = np.trace(spread) * (1 - 1e-12) - joint.axis @ spread @ joint.axis
            leader, ratio, _ = joint.mimic or Mimic(joint.name)
            load = carried[3, 3] if joint.kind == "prismatic" else turned
            loads[leader] += ratio**2 * (load + joint.armature)
        for joint in self.movable:
            if not loads[joint.name] > _LEAST_INERTIA:
                lack = "mass" if joint.kind == "prismatic" else "inertia about its axis"
                raise _fault(
                    joint, f"what it moves has no {lack}; give '{joint.child}' some, or make the joint fixed"
                )
