"""What a user says of bodies and of the step."""

from dataclasses import field
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf

from jigwork.core.errors import InputError
from jigwork.core.settings import Count, Fraction, NonNegative, Positive, Real, Whole, settings
from jigwork.physics.shape import Shape


def plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _not_zero(quaternion: tuple[float, ...]) -> tuple[float, ...]:
    if not 1e-6 < np.linalg.norm(quaternion) < 1e6:
        raise ValueError("must be a quaternion (w, x, y, z), such as (1, 0, 0, 0)")
    return quaternion


Vector = Annotated[tuple[Real, Real, Real], BeforeValidator(plain)]
Quaternion = Annotated[tuple[Real, Real, Real, Real], BeforeValidator(plain), AfterValidator(_not_zero)]


@settings
class Vibration:
    """A kinematic body's shaking: the amplitudes times sin(2 pi frequency t), in the world's axes."""

    frequency: Positive
    linear: Vector = (0.0, 0.0, 0.0)
    angular: Vector = (0.0, 0.0, 0.0)
    """About its centroid."""


@settings
class Body:
    """A shape, where it starts, and what it is made of."""

    shape: InstanceOf[Shape] = field(kw_only=False)
    position: Vector = (0.0, 0.0, 0.0)
    """Of the mesh's origin."""
    orientation: Quaternion = (1.0, 0.0, 0.0, 0.0)
    velocity: Vector = (0.0, 0.0, 0.0)
    """Of the centroid."""
    angular_velocity: Vector = (0.0, 0.0, 0.0)
    density: Positive = 1000.0
    mass: Positive | None = None
    """Overrides the density."""
    friction: NonNegative = 0.5
    """Two bodies rub with the geometric mean of theirs."""
    kinematic: bool = False
    """It keeps to its velocity, whatever it meets."""
    vibration: Vibration | None = None
    gravity_scale: Real = 1.0
    group: Annotated[Whole, Field(lt=1 << 62)] = 0
    """Bodies of one group pass through each other, unless it is 0."""
    name: str = ""

    def __post_init__(self) -> None:
        if self.vibration and not self.kinematic:
            raise InputError("Body: vibration: only a kinematic body can be given one")


@settings
class PhysicsConfig:
    """The step, and the limits of a world."""

    step: Annotated[Positive, Field(ge=1e-7, le=1)] | None = None
    """Seconds between searches for contacts. By default 1/240, or 1/480 with a part under 20 mm across."""
    substeps: Annotated[Count, Field(le=1024)] = 16
    """The solver's, in a step."""
    sweeps: Annotated[Count, Field(le=1024)] = 8
    """The most in a substep. After the first, they visit only bodies whose velocities have not settled."""
    gravity: Vector = (0.0, 0.0, -9.81)
    rolling: Fraction = 0.002
    """The arm at which friction resists rolling and spinning, over the smaller body's radius."""
    pairs_per_body: Annotated[Count, Field(le=4096)] = 24
    """Room for pairs of bodies that are near each other, for each body that can move."""
