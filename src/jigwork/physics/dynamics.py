"""A robot's kinematics and dynamics outside any simulation, by the engine's own functions."""

from dataclasses import replace
from typing import Any, NamedTuple

import numba
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from jigwork.core.errors import InputError
from jigwork.core.settings import require_type
from jigwork.physics.arm import Arm
from jigwork.physics.arm_packing import pack_robots, plan_arm
from jigwork.physics.bodies import PhysicsConfig
from jigwork.physics.engine import chain, control, layout
from jigwork.physics.engine.layout import MASS, Robots
from jigwork.physics.engine.team import versioned
from jigwork.physics.engine.vectors import STILL, Vector, combine, pose, put_pose, put_twist, sweep_of, twist

_ITERATIONS = 200
_STRIDE = 0.3
"""The most that one iteration moves the tool: metres, plus radians times `_LEVER`."""
_LEVER, _REACHED = 0.3, 1e-9


class Terms(NamedTuple):
    """`mass @ acceleration + bias` is the joints' torque, but for their damping and friction."""

    mass: Float[np.ndarray, "... joints joints"]
    """With each joint's armature."""
    bias: Float[np.ndarray, "... joints"]
    """Gravity's share, and the velocities'."""
    jacobian: Float[np.ndarray, "... 6 joints"]
    """The velocity of the tool's origin and its angular velocity, in the world's axes."""
    tool_pose: Float[np.ndarray, "... 7"]


@numba.njit(cache=True, error_model="numpy")
@versioned
def _evaluate(
    robots: Robots,
    gravity: Vector,
    positions: Any,
    velocities: Any,
    goals: Any,
    iterations: int,
    terms: Terms,
) -> None:
    """With `iterations`, it first moves the `positions` towards the `goals`."""
    count = positions.shape[1]
    for case in range(len(positions)):
        put_pose(robots.goal[0], pose(goals[case]))
        for iteration in range(iterations + 1):
            for row in range(count):
                robots.joint_position[0, row] = robots.joint_target[0, row] = positions[case, row]
                robots.joint_velocity[0, row] = velocities[case, row]
            chain.place(robots, 0)
            away = control.error(robots, 0)
            if iteration == iterations or sweep_of(away, _LEVER) < _REACHED:
                break
            control.aim(robots, 0, combine(STILL, away, min(1.0, _STRIDE / sweep_of(away, _LEVER))))
            for row in range(count):
                positions[case, row] = robots.joint_target[0, row]
        chain.weigh(robots, 0, gravity)
        put_pose(terms.tool_pose[case], pose(robots.tool_pose[0]))
        for row in range(count):
            drive = robots.drives[0, row]
            terms.bias[case, row] = drive.weight + drive.bias
            put_twist(terms.jacobian[case, :, row], twist(drive.jacobian))
            for column in range(count):
                terms.mass[case, row, column] = robots.matrices[0, MASS, row, column]


def _rows(values: ArrayLike, name: str, width: int) -> np.ndarray:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: must be numbers: {error}") from None
    if array.shape[-1:] != (width,) or not np.isfinite(array).all():
        raise InputError(
            f"{name}: must be finite, with {width} along the last axis; its shape is {array.shape}"
        )
    return array


class Dynamics:
    """Of an `Arm`'s robot, as it stands, and its tool. Every method takes a batch too. It reads no meshes."""

    def __init__(self, arm: Arm, gravity: Vector = PhysicsConfig.gravity) -> None:
        require_type(arm, Arm, "arm")
        self._start, self._gravity = arm.start, PhysicsConfig(gravity=gravity).gravity
        self._robots = pack_robots([plan_arm(replace(arm, touching=()), 0.0)], [0], np.zeros(0, layout.BODY))

    def at(self, positions: ArrayLike, velocities: ArrayLike | None = None) -> Terms:
        still = np.zeros_like(self._start)
        return self._run(positions, still if velocities is None else velocities, np.eye(7)[3], 0)[1]

    def reach(self, goal: ArrayLike, start: ArrayLike | None = None) -> Float[np.ndarray, "... joints"]:
        """Positions within the limits that put the tool at the pose `goal`, found from `start` or the arm's.

        For a goal that it cannot reach from there, they are where the search ended.
        """
        return self._run(self._start if start is None else start, 0 * self._start, goal, _ITERATIONS)[0]

    def _run(self, positions: Any, velocities: Any, goals: Any, iterations: int) -> tuple[np.ndarray, Terms]:
        count = len(self._start)
        given = (
            _rows(positions, "positions", count),
            _rows(velocities, "velocities", count),
            _rows(goals, "goal", 7),
        )
        if not given[2][..., 3:].any(-1).all():
            raise InputError("goal: must be a position and then a quaternion (w, x, y, z) that is not zero")
        try:
            batch = np.broadcast_shapes(*(array.shape[:-1] for array in given))
        except ValueError as error:
            raise InputError(f"the batches differ: {error}") from None
        flat = [np.broadcast_to(x, (*batch, x.shape[-1])).reshape(-1, x.shape[-1]).copy() for x in given]
        shapes = (count, count), (count,), (6, count), (7,)
        terms = Terms(*(np.empty((len(flat[0]), *shape)) for shape in shapes))
        _evaluate(self._robots, self._gravity, flat[0], flat[1], flat[2], iterations, terms)
        return flat[0].reshape(*batch, count), Terms(*(x.reshape(batch + x.shape[1:]) for x in terms))
