"""A robot in a world: where it stands, and what drives it."""

from dataclasses import field
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, InstanceOf

from jigwork.core.errors import InputError
from jigwork.core.settings import NonNegative, Real, settings
from jigwork.physics.bodies import Quaternion, Vector, plain
from jigwork.physics.controllers import Controller, Servo
from jigwork.physics.robot import Robot


@settings
class Arm:
    """Its root link is fixed. Its links touch all other bodies, but not each other."""

    robot: InstanceOf[Robot] = field(kw_only=False)
    position: Vector = (0.0, 0.0, 0.0)
    orientation: Quaternion = (1.0, 0.0, 0.0, 0.0)
    joints: Annotated[tuple[Real, ...] | None, BeforeValidator(plain)] = None
    """Where `robot.movable` start; by default as near to 0 as they can."""
    tool: str | None = None
    """The link whose frame the controller moves. Without a controller, it is by default the last."""
    controller: Controller | None = None
    """For the joints between the root and the tool."""
    servo: Servo = field(default_factory=Servo)
    """For all other joints. Gains given for each joint count all of `robot.movable`."""
    bears_weight: bool = True
    """Its motors cancel the weight of its own links, as a Panda's do."""
    friction: NonNegative = 1.0
    touching: tuple[str, ...] | None = None
    """The links that can touch anything; by default all that have a shape."""

    def __post_init__(self) -> None:
        movable = self.robot.movable
        if not movable:
            raise InputError(f"Arm: {self.robot.name} has no joint that moves; make it a Body")
        if self.controller and not self.tool:
            raise InputError("Arm: tool: name the link that the controller moves")
        for name in (*(self.touching or ()), *([self.tool] if self.tool else [])):
            self.robot.link(name)
        if self.joints is not None and len(self.joints) != len(movable):
            names = ", ".join(joint.name for joint in movable)
            raise InputError(f"Arm: joints: give {len(movable)}, for {names}; not {len(self.joints)}")
        for joint, position in zip(movable, self.start, strict=True):
            if not joint.lower <= position <= joint.upper:
                raise InputError(
                    f"Arm: joints: {joint.name} is {position:g}, outside {joint.lower:g} to {joint.upper:g}"
                )

    @property
    def start(self) -> np.ndarray:
        nearest = [min(max(0.0, joint.lower), joint.upper) for joint in self.robot.movable]
        return np.array(nearest if self.joints is None else self.joints, np.float64)
