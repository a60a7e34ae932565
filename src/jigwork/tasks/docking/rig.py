"""The rig file: a robot, its lidars and a cart, checked before anything is simulated."""

import math
from itertools import combinations
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from jigwork.core.settings import Real, from_table, read_toml, settings
from jigwork.runtime.mount import Mount

RIGS = Path(__file__).parent / "rigs"

# The bounds are wide for any indoor robot, and catch millimetres written for metres.
Coordinate = Annotated[float, Field(strict=True, ge=-10, le=10)]
Length = Annotated[float, Field(strict=True, gt=0, le=10)]
Speed = Annotated[float, Field(strict=True, gt=0, le=10)]
Rate = Annotated[float, Field(strict=True, gt=0, le=10_000)]
Reach = Annotated[float, Field(strict=True, ge=0, le=1000)]
Point = tuple[Coordinate, Coordinate]


class Bounds(NamedTuple):
    """A rectangle along the axes of a frame."""

    rear: float
    front: float
    right: float
    left: float

    @staticmethod
    def around(parts: "list[Bounds]") -> "Bounds":
        rears, fronts, rights, lefts = zip(*parts, strict=True)
        return Bounds(min(rears), max(fronts), min(rights), max(lefts))


@settings
class Lidar:
    """A planar lidar, placed in the robot's frame."""

    position: Point
    yaw_deg: Real = 0.0
    fov_deg: Annotated[float, Field(strict=True, ge=10, le=360)]
    beams: Annotated[int, Field(strict=True, ge=2, le=8192)]
    range: tuple[Reach, Reach]
    upside_down: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError(f"range must be [nearest, farthest], not {list(self.range)}")
        return self

    @property
    def bearings(self) -> list[float]:
        """Each beam's direction in the robot's frame, in the order that the lidar reports them."""
        return Mount.of(vars(self)).bearings


@settings
class Robot:
    """A differential drive. x points forward from the middle of the drive axle, y to the left."""

    footprint: Annotated[tuple[Point, ...], Field(min_length=3, max_length=64)] | None = None
    radius: Length | None = None
    max_speed: Speed
    max_reverse_speed: Annotated[float, Field(strict=True, ge=0, le=10)]
    max_turn_rate_deg: Annotated[float, Field(strict=True, ge=5, le=720)]
    max_acceleration: Rate
    max_turn_acceleration_deg: Rate
    lidars: Annotated[tuple[Lidar, ...], Field(min_length=1, max_length=8)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.footprint is None) == (self.radius is None):
            raise ValueError("give either footprint or radius, and not both")
        corners = self.corners
        sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
        if any(_crosses(*one, *other) for one, other in combinations(sides, 2)):
            raise ValueError("footprint crosses itself; list its corners in order around the robot")
        if self.footprint and abs(sum(_turn((0, 0), *side) for side in sides)) < 1e-6:
            raise ValueError("footprint has no area; give the corners of the robot's outline")
        return self

    @property
    def corners(self) -> tuple[Point, ...]:
        """The outline is these corners grown by `rounding`; a round robot has one."""
        return self.footprint or ((0.0, 0.0),)

    @property
    def rounding(self) -> float:
        return self.radius or 0.0

    @property
    def bounds(self) -> Bounds:
        r = self.rounding
        return Bounds.around([Bounds(x - r, x + r, y - r, y + r) for x, y in self.corners])

    @property
    def reach(self) -> float:
        """The radius that the robot sweeps when it turns on the spot."""
        return max(math.hypot(*corner) for corner in self.corners) + self.rounding

    @property
    def twist_range(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The lowest and the highest (v, w)."""
        turn = math.radians(self.max_turn_rate_deg)
        return (-self.max_reverse_speed, -turn), (self.max_speed, turn)

    @property
    def acceleration(self) -> tuple[float, float]:
        return self.max_acceleration, math.radians(self.max_turn_acceleration_deg)


@settings
class Leg:
    """A round or rectangular part of the cart at the robot's height."""

    position: Point
    radius: Length | None = None
    size: tuple[Length, Length] | None = None
    visible: bool = True
    """False for a part below the scan plane: the robot can hit it, but no lidar sees it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.size is None) == (self.radius is None):
            raise ValueError("give either radius or size, and not both")
        return self

    @property
    def half_size(self) -> tuple[float, float]:
        return (self.size[0] / 2, self.size[1] / 2) if self.size else (self.radius or 0.0,) * 2

    @property
    def bounds(self) -> Bounds:
        (x, y), (dx, dy) = self.position, self.half_size
        return Bounds(x - dx, x + dx, y - dy, y + dy)


@settings
class Cart:
    """x is the direction of entry."""

    dock_position: Point = (0.0, 0.0)
    """Where the robot's origin belongs."""
    legs: Annotated[tuple[Leg, ...], Field(min_length=1, max_length=32)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(leg.visible for leg in self.legs):
            raise ValueError("every one of legs has visible = false; the lidar must see at least one")
        return self

    @property
    def bounds(self) -> Bounds:
        return Bounds.around([leg.bounds for leg in self.legs])

    def window(self, margin: float) -> Bounds:
        """The visible legs, and `margin` all round."""
        legs = Bounds.around([leg.bounds for leg in self.legs if leg.visible])
        return Bounds(legs.rear - margin, legs.front + margin, legs.right - margin, legs.left + margin)

    @property
    def dock_pose(self) -> tuple[float, float, float]:
        return *self.dock_position, 0.0


@settings
class Rig:
    """A robot and the cart it docks under."""

    robot: Robot
    cart: Cart

    @staticmethod
    def load(path: str | Path) -> "Rig":
        """Read a rig file, or the bundled rig of that name: `mir100_dolly` or `round_rb2_cart`."""
        bundled = RIGS / f"{Path(path).name}.toml"
        if bundled.is_file() and not Path(path).exists():
            path = bundled
        return from_table(Rig, read_toml(Path(path)), path)

    @model_validator(mode="after")
    def _check(self) -> Self:
        body, (dock_x, dock_y) = self.robot.bounds, self.cart.dock_position
        for index, leg in enumerate(self.cart.legs):
            part = leg.bounds
            beside = part.right > dock_y + body.left or part.left < dock_y + body.right
            if not beside and part.rear <= dock_x + body.front:
                raise ValueError(
                    f"cart.legs[{index}]: the cart is too narrow or too short for the robot. This leg spans "
                    f"y = {part.right:.3f} to {part.left:.3f} m, and on its way to cart.dock_position the "
                    f"robot covers y = {dock_y + body.right:.3f} to {dock_y + body.left:.3f} m; check the "
                    f"leg's position and robot.{'radius' if self.robot.radius else 'footprint'}"
                )
        return self


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _crosses(a: Point, b: Point, c: Point, d: Point) -> bool:
    return _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0
