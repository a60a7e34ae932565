"""A robot's kinematics and dynamics, by composite rigid bodies (Featherstone, 2008).

Every twist, wrench and inertia here is about the world's origin, so that those of links simply add up.
"""

from typing import Any

from jigwork.physics.engine.layout import MASS, Record, Robots
from jigwork.physics.engine.team import kernel
from jigwork.physics.engine.vectors import (
    STILL,
    ZERO,
    Pose,
    Twist,
    Vector,
    add,
    along,
    combine,
    cross,
    dot,
    matrix,
    pose,
    power,
    product,
    put,
    put_matrix,
    put_pose,
    put_twist,
    rotation_of,
    scale,
    transpose,
    turn,
    turned,
    twist,
    twist_at,
    vector,
    within,
)


@kernel
def _place_joint(robots: Robots, index: int, joint: Record) -> None:
    mount, before, curve = pose(joint.mount), STILL, STILL
    if joint.parent >= 0:
        parent = robots.joints[joint.parent]
        mount, before, curve = within(pose(parent.pose), mount), twist(parent.twist), twist(parent.curve)
    pivot, axis = mount[0], turn(rotation_of(mount[1]), vector(joint.axis))
    travel = scale(axis, joint.ratio * robots.joint_position[index, joint.drive] + joint.offset)
    axis = scale(axis, joint.ratio)
    if joint.slides:
        way = axis, ZERO
        put_pose(joint.pose, (add(pivot, travel), mount[1]))
    else:
        way = cross(pivot, axis), axis
        put_pose(joint.pose, (pivot, turned(mount[1], travel)))
    rate = robots.joint_velocity[index, joint.drive]
    after = combine(before, way, rate)
    swing = add(cross(after[1], way[0]), cross(after[0], way[1])), cross(after[1], way[1])
    put_twist(joint.way, way)
    put_twist(joint.twist, after)
    put_twist(joint.curve, combine(curve, swing, rate))
    put(joint.veer, cross(after[1], twist_at(before, pivot)[0]))


@kernel
def place(robots: Robots, index: int) -> None:
    """From the joints' positions and velocities to every frame, the tool, and its Jacobian."""
    arm = robots.arms[index]
    for number in range(arm.first_joint, arm.first_joint + arm.joints):
        _place_joint(robots, index, robots.joints[number])
    last = robots.joints[arm.tool_joint]
    tool = within(pose(last.pose), pose(arm.tool))
    put_pose(robots.tool_pose[index], tool)
    put_twist(robots.tool_velocity[index], twist_at(twist(last.twist), tool[0]))
    for column in range(arm.drives):
        put_twist(robots.drives[index, column].jacobian, STILL)
    number = arm.tool_joint
    while number >= 0:
        joint = robots.joints[number]
        drive = robots.drives[index, joint.drive]
        put_twist(drive.jacobian, combine(twist(drive.jacobian), twist_at(twist(joint.way), tool[0]), 1.0))
        number = joint.parent


@kernel
def _momentum(joint: Record, motion: Twist) -> Twist:
    moment = vector(joint.moment)
    linear = along(cross(motion[1], moment), motion[0], joint.total_mass)
    return linear, add(turn(matrix(joint.total_inertia), motion[1]), cross(moment, motion[0]))


@kernel
def _weigh_alone(joint: Record) -> None:
    """The inertia of the joint's own links, and the wrench that keeps every joint's velocity as it is."""
    frame: Pose = pose(joint.pose)
    rotation = rotation_of(frame[1])
    centre = add(frame[0], turn(rotation, vector(joint.centre)))
    put_matrix(joint.total_inertia, product(product(rotation, matrix(joint.inertia)), transpose(rotation)))
    for row in range(3):
        joint.total_inertia[4 * row] += joint.mass * dot(centre, centre)
        for column in range(3):
            joint.total_inertia[3 * row + column] -= joint.mass * centre[row] * centre[column]
    joint.total_mass = joint.mass
    put(joint.moment, scale(centre, joint.mass))
    velocity, spin = twist(joint.twist)
    linear, angular = _momentum(joint, (velocity, spin))
    turning = cross(spin, linear), add(cross(spin, angular), cross(velocity, linear))
    put_twist(joint.burden, combine(_momentum(joint, twist(joint.curve)), turning, 1.0))


@kernel
def _hand_down(joint: Record, parent: Record) -> None:
    parent.total_mass += joint.total_mass
    put(parent.moment, add(vector(parent.moment), vector(joint.moment)))
    put_twist(parent.burden, combine(twist(parent.burden), twist(joint.burden), 1.0))
    for entry in range(9):
        parent.total_inertia[entry] += joint.total_inertia[entry]


@kernel
def weigh(robots: Robots, index: int, gravity: Vector) -> None:
    """After `place`: the mass matrix, and the torques that gravity and the velocities call for."""
    arm, drives, mass = robots.arms[index], robots.drives[index], robots.matrices[index, MASS]
    for row in range(arm.drives):
        drives[row].weight, drives[row].bias = 0.0, 0.0
        for column in range(arm.drives):
            mass[row, column] = drives[row].armature * (row == column)
    for number in range(arm.first_joint, arm.first_joint + arm.joints):
        _weigh_alone(robots.joints[number])
    for number in range(arm.first_joint + arm.joints - 1, arm.first_joint - 1, -1):
        joint = robots.joints[number]
        way, weight = (
            twist(joint.way),
            (scale(gravity, joint.total_mass), cross(vector(joint.moment), gravity)),
        )
        drives[joint.drive].weight -= power(weight, way)
        drives[joint.drive].bias += power(twist(joint.burden), way)
        momentum, above = _momentum(joint, way), joint.parent
        mass[joint.drive, joint.drive] += power(momentum, way)
        if above >= 0:
            _hand_down(joint, robots.joints[above])
        while above >= 0:
            other = robots.joints[above]
            shared = power(momentum, twist(other.way))
            mass[joint.drive, other.drive] += shared
            mass[other.drive, joint.drive] += shared
            above = other.parent


@kernel
def invert(square: Any, size: int) -> None:
    """In place, by Gauss-Jordan. It must be positive definite, and so needs no pivoting."""
    for pivot in range(size):
        inverse = 1.0 / square[pivot, pivot]
        square[pivot, pivot] = 1.0
        for column in range(size):
            square[pivot, column] *= inverse
        for row in range(size):
            if row != pivot:
                share = square[row, pivot]
                square[row, pivot] = 0.0
                for column in range(size):
                    square[row, column] -= share * square[pivot, column]
