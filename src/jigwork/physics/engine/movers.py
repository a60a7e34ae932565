"""The solver's view of a body, be it free or a robot's link: its motion, and its answer to an impulse.

Without robots, `robots` is None, and Numba compiles none of the branches for them.
"""

from jigwork.physics.engine import arms, rigid
from jigwork.physics.engine.layout import Record, Robots
from jigwork.physics.engine.team import kernel
from jigwork.physics.engine.vectors import Twist, twist


@kernel
def motion(robots: Robots | None, body: Record) -> Twist:
    if robots is not None and body.joint >= 0:
        return arms.motion(robots, body)
    return twist(body.twist)


@kernel
def _answer(robots: Robots | None, body: Record, impulse: Twist) -> Twist:
    if robots is not None and body.joint >= 0:
        return arms.answer(robots, body, impulse)
    return rigid.answer(body, impulse)


@kernel
def response(robots: Robots | None, a: Record, b: Record, impulse: Twist) -> Twist:
    """The inverse-mass operator: the change in `relative` from an impulse between a and b."""
    return rigid.relative(
        a, b, _answer(robots, a, impulse), _answer(robots, b, rigid.reaction(a, b, impulse))
    )


@kernel
def hold(robots: Robots | None, body: Record, impulse: Twist) -> None:
    """Add to what `body` is given in each coming substep."""
    if robots is not None and body.joint >= 0:
        arms.push(robots, body, impulse, 0.0)
    else:
        rigid.hold(body, impulse)


@kernel
def push(robots: Robots | None, body: Record, impulse: Twist) -> None:
    """Give `body` an impulse now, and again in each coming substep, which is the solver's warm start."""
    if robots is not None and body.joint >= 0:
        arms.push(robots, body, impulse, 1.0)
    else:
        rigid.push(body, impulse)
