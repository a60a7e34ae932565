"""The seven controllers. Each says how it is a case of the law in `engine.control`.

Axes are the world's: along x, y and z, and then about them.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field

from jigwork.core.settings import NonNegative, settings
from jigwork.physics.bodies import plain
from jigwork.physics.engine.layout import BY_TARGETS, IN_JOINTS, IN_TASK

PerJoint = Annotated[NonNegative | tuple[NonNegative, ...], BeforeValidator(plain)]
"""One for all joints, or one for each."""
PerAxis = Annotated[tuple[NonNegative, ...], Field(min_length=6, max_length=6), BeforeValidator(plain)]
Axes = Annotated[tuple[bool, ...], Field(min_length=6, max_length=6), BeforeValidator(plain)]

_UP = (False, False, True, False, False, False)
_DRAG = (200.0, 200.0, 200.0, 5.0, 5.0, 5.0)


@settings
class Servo:
    """A spring from each joint to its `joint_target`, in N m/rad or N/m, and its damping."""

    stiffness: PerJoint = 2000.0
    damping: PerJoint = 100.0


_POSTURE = Servo(stiffness=25.0, damping=10.0)
"""Over inertia. It draws the joints towards their targets in ways that do not move the tool."""


class Law(NamedTuple):
    """The figures of `layout.ARM`, and the servo of the joints that move the tool."""

    space: int = BY_TARGETS
    servo: Servo | None = None
    scaled: bool = False
    decouples: bool = False
    stiffness: Any = 0.0
    damping: Any = 0.0
    pull: Any = 0.0
    brake: Any = 0.0
    force_axes: Any = 0.0
    force_gain: float = 0.0
    force_rate: float = 0.0


_IN_TASK = Law(IN_TASK, _POSTURE, scaled=True)


@settings
class JointIk:
    """Inverse kinematics turns the tool's error into the joints' targets, and springs pull them there."""

    stiffness: PerJoint = 600.0
    damping: PerJoint = 50.0

    def law(self) -> Law:
        return Law(IN_JOINTS, Servo(stiffness=self.stiffness, damping=self.damping))


@settings
class JointId:
    """As `JointIk`, but the gains ask for accelerations, which inverse dynamics turns into torques."""

    stiffness: PerJoint = 400.0
    damping: PerJoint = 40.0

    def law(self) -> Law:
        servo = Servo(stiffness=self.stiffness, damping=self.damping)
        return Law(IN_JOINTS, servo, scaled=True, decouples=True)


@settings
class Impedance:
    """A spring and a damper between the tool and its goal."""

    stiffness: PerAxis = (2000.0, 2000.0, 2000.0, 100.0, 100.0, 40.0)
    damping: PerAxis = (250.0, 250.0, 250.0, 13.0, 13.0, 5.0)

    def law(self) -> Law:
        return _IN_TASK._replace(stiffness=self.stiffness, damping=self.damping)


@settings
class OperationalSpace:
    """The gains ask for the tool's acceleration, so that it answers alike along every axis, in any pose."""

    stiffness: PerAxis = (400.0,) * 6
    damping: PerAxis = (40.0,) * 6

    def law(self) -> Law:
        return _IN_TASK._replace(decouples=True, pull=self.stiffness, brake=self.damping)


@settings
class OpenLoopForce:
    """The tool exerts `goal_force` along the `axes`, and is only damped along the others."""

    axes: Axes = _UP
    drag: PerAxis = _DRAG
    """It bounds the speed until the tool meets something."""

    def law(self) -> Law:
        return _IN_TASK._replace(force_axes=self.axes, damping=self.drag)


@settings
class ClosedLoopForce(OpenLoopForce):
    """As `OpenLoopForce`, corrected by what the wrist feels."""

    gain: Annotated[NonNegative, Field(lt=1)] = 0.3
    """On the force that is missing. From 1 on, a rigid contact would chatter."""
    rate: Annotated[NonNegative, Field(le=100)] = 10.0
    """The gain on its integral, in 1/s."""

    def law(self) -> Law:
        return OpenLoopForce.law(self)._replace(force_gain=self.gain, force_rate=self.rate)


@settings
class Hybrid(ClosedLoopForce):
    """`ClosedLoopForce` along the `axes`, and `OperationalSpace` along the others."""

    stiffness: PerAxis = (400.0,) * 6
    damping: PerAxis = (40.0,) * 6

    def law(self) -> Law:
        moves = np.logical_not(self.axes)
        return ClosedLoopForce.law(self)._replace(
            decouples=True,
            pull=moves * self.stiffness,
            brake=moves * self.damping,
            damping=~moves * self.drag,
        )


Controller: TypeAlias = JointIk | JointId | Impedance | OperationalSpace | OpenLoopForce
