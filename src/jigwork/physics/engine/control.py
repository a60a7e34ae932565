"""The one law that every controller is a case of. For a step, a motor gives `torque - damping @ velocity`.

    torque = B (k (target - q)) + J' (L (a e - curve) + s e + f) + gravity

e is the tool's error, L its inertia, and f the force wanted with its feedback. B is 1 or the mass matrix in
joint space. In task space it is M - J' L J, the part of the mass matrix that does not move the tool.
"""

from jigwork.physics.engine.chain import invert
from jigwork.physics.engine.layout import DAMPING, IN_JOINTS, IN_TASK, INVERSE, MASS, TASK, Record, Robots
from jigwork.physics.engine.team import kernel
from jigwork.physics.engine.vectors import (
    STILL,
    Twist,
    add,
    combine,
    cross,
    each,
    mapped,
    pose,
    power,
    put_twist,
    sub,
    turn_between,
    twist,
    twist_at,
)

_LEAST_SQUARES_DAMPING = 0.05
_HEAVIEST = 1e4
"""In kg. It bounds the tool's inertia along a way that it cannot move."""


@kernel
def error(robots: Robots, index: int) -> Twist:
    """From the tool to its goal."""
    tool, goal = pose(robots.tool_pose[index]), pose(robots.goal[index])
    return sub(goal[0], tool[0]), turn_between(tool[1], goal[1])


@kernel
def _invert_through(robots: Robots, index: int, floor: float) -> None:
    """Into the matrix `TASK`: the inverse of J X + floor, where X is in the drives' `effect`."""
    square, drives = robots.matrices[index, TASK], robots.drives[index]
    for row in range(6):
        total = STILL
        for column in range(robots.arms[index].drives):
            total = combine(total, twist(drives[column].effect), drives[column].jacobian[row])
        put_twist(square[row], total)
        square[row, row] += floor
    invert(square, 6)


@kernel
def aim(robots: Robots, index: int, wanted: Twist) -> None:
    """Set the joints' targets to where the tool would have moved by `wanted`, by damped least squares."""
    arm, drives = robots.arms[index], robots.drives[index]
    for column in range(arm.drives):
        put_twist(drives[column].effect, twist(drives[column].jacobian))
    _invert_through(robots, index, _LEAST_SQUARES_DAMPING**2)
    pull = mapped(robots.matrices[index, TASK], wanted)
    for column in range(arm.drives):
        drive = drives[column]
        if drive.steered:
            target = robots.joint_position[index, column] + power(pull, twist(drive.jacobian))
            robots.joint_target[index, column] = min(max(target, drive.lower), drive.upper)


@kernel
def _force(robots: Robots, index: int, elapsed: float) -> Twist:
    """The wrist feels the opposite of what the tool exerts. The integral never outgrows the force wanted."""
    arm = robots.arms[index]
    wanted = each(twist(arm.force_axes), twist(robots.goal_force[index]))
    missing = combine(wanted, each(twist(arm.force_axes), twist(robots.wrist[index])), 1.0)
    put_twist(arm.integral, combine(twist(arm.integral), missing, arm.force_rate * elapsed))
    for axis in range(6):
        most = abs(robots.goal_force[index, axis])
        arm.integral[axis] = min(max(arm.integral[axis], -most), most)
    return combine(combine(wanted, missing, arm.force_gain), twist(arm.integral), 1.0)


@kernel
def _task_torques(robots: Robots, index: int, elapsed: float) -> None:
    """Leaves L J in the drives' `effect`."""
    arm, drives, inverse = robots.arms[index], robots.drives[index], robots.matrices[index, INVERSE]
    for row in range(arm.drives):
        total = STILL
        for column in range(arm.drives):
            total = combine(total, twist(drives[column].jacobian), inverse[row, column])
        put_twist(drives[row].effect, total)
    _invert_through(robots, index, 1.0 / _HEAVIEST)
    inertia, away = robots.matrices[index, TASK], error(robots, index)
    wrench = combine(_force(robots, index, elapsed), each(twist(arm.stiffness), away), 1.0)
    if arm.decouples:
        velocity, spin = twist(robots.tool_velocity[index])
        curve = twist_at(twist(robots.joints[arm.tool_joint].curve), pose(robots.tool_pose[index])[0])
        curve = add(curve[0], cross(spin, velocity)), curve[1]
        wrench = combine(wrench, mapped(inertia, combine(each(twist(arm.pull), away), curve, -1.0)), 1.0)
    for row in range(arm.drives):
        put_twist(drives[row].effect, mapped(inertia, twist(drives[row].jacobian)))
        drives[row].torque += power(wrench, twist(drives[row].jacobian))


@kernel
def _share(arm: Record, mass: float, drive: Record, other: Record) -> float:
    """An entry of B, for two joints that move the tool."""
    return mass - power(twist(drive.effect), twist(other.jacobian)) if arm.space == IN_TASK else mass


@kernel
def steer(robots: Robots, index: int, elapsed: float) -> None:
    """Work out the law for a step. `elapsed` seconds have gone by since the wrist was last heeded."""
    arm, drives = robots.arms[index], robots.drives[index]
    mass, damping = robots.matrices[index, MASS], robots.matrices[index, DAMPING]
    for row in range(arm.drives):
        drive = drives[row]
        known = drive.weight * arm.bears_weight + drive.bias * arm.decouples
        drive.torque = robots.joint_torque[index, row] + known
    if arm.space == IN_JOINTS:
        aim(robots, index, error(robots, index))
    elif arm.space == IN_TASK:
        _task_torques(robots, index, elapsed)
    for column in range(arm.drives):
        other = drives[column]
        spring = other.stiffness * (robots.joint_target[index, column] - robots.joint_position[index, column])
        drag, brake = (
            each(twist(arm.damping), twist(other.jacobian)),
            each(twist(arm.brake), twist(other.jacobian)),
        )
        for row in range(arm.drives):
            drive, share = drives[row], 1.0 * (row == column)
            if drive.scaled and other.scaled:
                share = _share(arm, mass[row, column], drive, other)
            drive.torque += share * spring
            damping[row, column] = (
                share * other.damping + power(drag, twist(drive.jacobian)) + power(brake, twist(drive.effect))
            )
