"""Every setting of the docking task."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from jigwork.core.registry import function_name
from jigwork.core.settings import File, Fraction, NonNegative, Positive, Real, settings
from jigwork.tasks.docking.rig import RIGS, Rig

TICK = 0.05
"""Seconds between two commands of the base controller, and between two steps of the physics."""


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError(f"must be [least, most], not {list(span)}")
    return span


Span = Annotated[tuple[NonNegative, NonNegative], AfterValidator(_ordered)]

if TYPE_CHECKING:
    Function = str | Callable[..., Any]
else:
    Function = Annotated[str, BeforeValidator(function_name)]


@settings
class Scenario:
    """How episodes begin. Every draw is uniform; a single number is the most either way."""

    distance: Span
    """How far before the dock the robot starts."""
    aside: NonNegative
    """How far to the side it starts."""
    heading_deg: NonNegative
    """How far it is turned."""
    cart_shift: NonNegative
    """How far the cart is moved from its place, on each axis."""
    cart_turn_deg: NonNegative
    """How far the cart is turned."""
    bias: NonNegative
    """The cart pose's constant error, on each axis."""
    bias_deg: NonNegative
    """The constant error of the cart's heading."""
    loses_cart: bool
    """Whether the cart pose is lost while the robot's nose is past the cart's mouth."""
    delay: Span
    """Seconds from a command to the motors."""
    wall_gap: Span
    """From the cart's sides and back to a wall."""


STANDARD = Scenario(
    distance=(4.0, 4.0),
    aside=0.0,
    heading_deg=0.0,
    cart_shift=0.0,
    cart_turn_deg=math.degrees(0.1),
    bias=0.0,
    bias_deg=0.0,
    loses_cart=False,
    delay=(0.0, 0.1),
    wall_gap=(0.1, 1.5),
)
HARD = Scenario(
    distance=(2.0, 4.0),
    aside=1.0,
    heading_deg=30.0,
    cart_shift=0.0,
    cart_turn_deg=0.0,
    bias=0.1,
    bias_deg=5.0,
    loses_cart=True,
    delay=(0.0, 0.3),
    wall_gap=(0.1, 0.6),
)


@settings
class Clutter:
    """Walls and blocks. Blocks stand clear of the way to the cart. A map takes the place of both."""

    blocks: Annotated[int, Field(strict=True, ge=0, le=32)] = 4
    """How many blocks."""
    block_size: Span = (0.1, 0.8)
    """The sides of a block."""
    wall_overhang: Span = (0.0, 0.4)
    """How far the side walls reach past the cart's mouth."""
    lane: NonNegative = 0.5
    """The room that blocks, or a map's walls, leave beyond the robot's turning circle on its way in."""


@settings
class Noise:
    """Faults of the sensors and the drive, in every scenario. Each is the most either way."""

    range_std: NonNegative = 0.015
    """The standard deviation of a lidar range."""
    dropped_beams: Fraction = 0.05
    """The share of beams with no return; drawn for each episode."""
    cart_position: NonNegative = 0.03
    """Added to each cart pose, on each axis."""
    cart_heading_deg: NonNegative = 2.0
    """Added to each cart heading."""
    odometry_speed: NonNegative = 0.005
    """Added to each measured speed."""
    odometry_turn_rate_deg: NonNegative = 0.3
    """Added to each measured turn rate."""
    dead_band_speed: NonNegative = 0.02
    """Slower commands do not move the robot; drawn for each episode."""
    dead_band_turn_rate_deg: NonNegative = 1.0
    """Slower commands do not turn it; drawn for each episode."""
    slip: Annotated[float, Field(strict=True, ge=0, le=0.5)] = 0.04
    """The share of speed and of turn rate that the floor loses, and the veer in rad/m; for each episode."""
    motor_lag: NonNegative = 0.1
    """The motors' time constant; drawn for each episode."""


@settings
class Goal:
    """What counts as docked, by ground truth."""

    position: Positive = 0.03
    """Distance from the dock position."""
    heading_deg: Positive = 2.0
    """Angle from the direction of entry."""
    speed: Positive = 0.02
    """Slower than this is stopped."""
    turn_rate_deg: Positive = 2.0
    """Slower than this is stopped."""
    seconds: Annotated[float, Field(strict=True, ge=1, le=3600)] = 60.0
    """Running longer is a failure."""

    @property
    def twist(self) -> tuple[float, float]:
        return self.speed, math.radians(self.turn_rate_deg)


@settings
class Control:
    """What the policy puts out, and how the base follows it."""

    period: Annotated[float, Field(strict=True, ge=TICK, le=1)] = 0.1
    """Seconds between decisions; a multiple of 0.05."""
    profile_times: Annotated[tuple[NonNegative, ...], Field(min_length=1, max_length=8)] = (0.0, 0.05, 0.1)
    """When each twist of the profile applies."""
    tracking_gain: NonNegative = 1.0
    """The base controller's feedback on odometry, per second."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not math.isclose(self.ticks * TICK, self.period):
            raise ValueError(f"period must be a multiple of {TICK} s, not {self.period}")
        if any(earlier >= later for earlier, later in pairwise(self.profile_times)):
            raise ValueError(f"profile_times must rise, and {list(self.profile_times)} does not")
        return self

    @property
    def ticks(self) -> int:
        return round(self.period / TICK)


@settings
class Perception:
    """What the network is shown."""

    history: Annotated[int, Field(strict=True, ge=1, le=8)] = 3
    """Steps of grids, poses and motion."""
    cells: Annotated[int, Field(strict=True, ge=8, le=128, multiple_of=8)] = 24
    """Cells along each side of a grid."""
    margin: Positive = 0.25
    """How far the grid reaches past the cart's visible legs. With `cells` it sets the cell size."""
    channels: tuple[Annotated[int, Field(gt=0)], Annotated[int, Field(gt=0)]] = (16, 32)
    """Of the two convolutions."""
    width: Annotated[int, Field(strict=True, gt=0, le=4096)] = 64
    """Of the dense layers after them."""


@settings
class Allowance:
    """Where the default Death ends an episode, in the dock's frame."""

    behind: Positive = 1.0
    """Past the farthest start."""
    beyond: Positive = 1.0
    """Past the dock."""
    aside: Positive = 1.0
    """Past the widest start."""
    heading_deg: Positive = 75.0
    """Past the most crooked start."""


@settings
class Rewards:
    """Weights of the default Reward."""

    success: Real = 10.0
    """For docking and saying so."""
    failure: Real = -10.0
    """For contact, a false claim or straying."""
    second: Real = -0.25
    """For each second."""
    progress: tuple[NonNegative, NonNegative, NonNegative] = (2.0, 3.0, 1.0)
    """For closing the error along, across and in heading."""
    precision: NonNegative = 1.0
    """For each e-fold of closeness to the dock."""
    crowding: Real = -6.0
    """For each second spent grazing an obstacle; it fades to nothing at the room the cart leaves."""
    jerk: Real = -0.01
    """For the squared changes along a profile, as shares of the limits."""


@settings
class Parts:
    """The replaceable parts of an episode, each a function or its name as module:function."""

    birth: Function = "jigwork.tasks.docking.parts:birth"
    """(key, config) -> Scene"""
    death: Function = "jigwork.tasks.docking.parts:death"
    """(Move, config) -> whether the episode has failed"""
    reward: Function = "jigwork.tasks.docking.parts:reward"
    """(Move, Verdict, config) -> the reward"""


@settings
class DockingConfig:
    """Dock a differential-drive robot under a cart. Units are SI unless the name says otherwise."""

    rig: Rig = Rig.load(RIGS / "mir100_dolly.toml")
    """The robot and the cart."""
    scenario: Literal["mixed", "standard", "hard"] = "mixed"
    """Which episodes to draw; mixed is four hard to one standard."""
    map: File | None = None
    """A ROS occupancy map's YAML file, in place of the drawn walls and blocks."""
    cart_poses: Annotated[tuple[tuple[Real, Real, Real], ...], Field(max_length=4096)] = ()
    """x, y and the direction of entry (radians) of carts on the map. With none, they line its walls."""
    practice: Fraction = 0.5
    """The share of training episodes that start lined up in the cart's mouth or under it. No other does."""
    spare_seconds: Positive = 4.0
    """A training episode is cut off this long after a straight run from the farthest start would end."""
    guard: bool = True
    """Whether `eval` puts the robot's guard between each controller and the motors. Training never does."""
    standard: Scenario = STANDARD
    hard: Scenario = HARD
    clutter: Clutter = Clutter()
    noise: Noise = Noise()
    goal: Goal = Goal()
    control: Control = Control()
    perception: Perception = Perception()
    allowance: Allowance = Allowance()
    rewards: Rewards = Rewards()
    parts: Parts = Parts()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.cart_poses and self.map is None:
            raise ValueError(
                "cart_poses are places on a map; give --map, or clear them by --cart-poses alone"
            )
        room = self.rig.cart.dock_position[0] - self.rig.cart.bounds.rear + self.rig.robot.reach
        for name, scenario in (("standard", self.standard), ("hard", self.hard)):
            if scenario.delay[1] > 2:
                raise ValueError(f"{name}.delay is in seconds and may be 2 at most, not {scenario.delay[1]}")
            if scenario.distance[0] <= room:
                raise ValueError(
                    f"{name}.distance starts at {scenario.distance[0]} m, where this rig's robot may touch "
                    f"the cart; set it above {room:.2f}"
                )
        return self

    @property
    def training_seconds(self) -> float:
        """The longest training episode. Robots that stand before the cart must not fill the replay."""
        robot, farthest = self.rig.robot, max(self.standard.distance[1], self.hard.distance[1])
        straight = farthest / robot.max_speed + robot.max_speed / robot.max_acceleration
        return min(self.goal.seconds, straight + self.spare_seconds)

    @property
    def max_delay(self) -> float:
        return max(self.standard.delay[1], self.hard.delay[1])
