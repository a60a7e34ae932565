"""A robot through a step: its motors and stops, and its links as bodies. One lane looks after each robot.

Its Jacobians and its mass matrix stay as they are for a step, like the rows of contacts.
"""

from jigwork.physics.engine import chain, control
from jigwork.physics.engine.layout import DAMPING, INVERSE, MASS, Record, Robots, State
from jigwork.physics.engine.team import kernel
from jigwork.physics.engine.vectors import (
    STILL,
    Twist,
    add,
    combine,
    dot,
    mapped,
    pose,
    power,
    put,
    put_pose,
    put_twist,
    sub,
    sweep_of,
    twist,
    twist_at,
    vector,
    within,
    wrench_from,
)

_RECOVERY = 0.2
"""The share of the way back into its limits that a joint comes in one step."""
_SETTLED = 1e-6
"""A change of a joint's velocity is slight if it comes to less in a step, in radians or metres."""


@kernel
def place(state: State, robots: Robots, index: int) -> None:
    """Bring the poses and velocities of the links up to date with the joints'."""
    chain.place(robots, index)
    arm = robots.arms[index]
    for row in range(arm.first_body, arm.first_body + arm.bodies):
        link = robots.links[row]
        frame = pose(robots.joints[state.bodies[row].joint].pose)
        put_pose(state.pose[row], within(frame, pose(link.mount)))
        centre = within(frame, (vector(link.centroid), frame[1]))[0]
        put(link.centre, centre)
        put_twist(state.velocity[row], twist_at(twist(robots.joints[state.bodies[row].joint].twist), centre))


@kernel
def is_sound(robots: Robots, index: int) -> bool:
    """False of a NaN too."""
    place, (real, rest) = pose(robots.goal[index])
    total = sweep_of(twist(robots.goal_force[index]), 1.0) + dot(place, place)
    for column in range(robots.arms[index].drives):
        total += abs(robots.joint_position[index, column]) + abs(robots.joint_velocity[index, column])
        total += abs(robots.joint_target[index, column]) + abs(robots.joint_torque[index, column])
    return total < 1e12 and 1e-12 < real * real + dot(rest, rest) < 1e12


@kernel
def _add_loads(state: State, robots: Robots, index: int) -> None:
    arm = robots.arms[index]
    for row in range(arm.first_body, arm.first_body + arm.bodies):
        load, number = twist(state.load[row]), state.bodies[row].joint
        while number >= 0 and sweep_of(load, 1.0) > 0.0:
            joint = robots.joints[number]
            way = twist_at(twist(joint.way), vector(robots.links[row].centre))
            robots.drives[index, joint.drive].bias -= power(load, way)
            number = joint.parent


@kernel
def prepare(state: State, robots: Robots, world: Record, index: int, resumed: bool) -> None:
    """The dynamics and the controller's law for a step. Each joint's own damping is implicit."""
    arm, drives, inverse = robots.arms[index], robots.drives[index], robots.matrices[index, INVERSE]
    chain.weigh(robots, index, vector(world.gravity))
    for row in range(arm.drives):
        for column in range(arm.drives):
            inverse[row, column] = robots.matrices[index, MASS, row, column]
        drive = drives[row]
        inverse[row, row] += world.substep * (drive.drag + (0.0 if drive.scaled else drive.damping))
    chain.invert(inverse, arm.drives)
    control.steer(robots, index, 0.0 if resumed else world.substep * world.substeps)
    _add_loads(state, robots, index)
    put(arm.wrist_point, vector(robots.tool_pose[index]))
    for row in range(arm.drives):
        drives[row].held = 0.0
        for column in range(arm.drives):
            drives[row].held += inverse[row, column] * (drives[column].stop + drives[column].rub)
    for number in range(arm.first_joint, arm.first_joint + arm.joints):
        robots.joints[number].coupled = 0
    arm.elapsed = 0.0


@kernel
def couple(robots: Robots, body: Record) -> None:
    """Work out, once in a step, how the joints and the link itself answer an impulse on a link."""
    if body.joint < 0 or robots.joints[body.joint].coupled:
        return
    robots.joints[body.joint].coupled = 1
    answers, mobility = robots.answers[body.joint], robots.mobility[body.joint]
    inverse = robots.matrices[body.arm, INVERSE]
    for row in range(robots.arms[body.arm].drives):
        total, number = STILL, body.joint
        while number >= 0:
            joint = robots.joints[number]
            total, number = combine(total, twist(joint.way), inverse[row, joint.drive]), joint.parent
        put_twist(answers[row], total)
    for row in range(6):
        total, number = STILL, body.joint
        while number >= 0:
            joint = robots.joints[number]
            total, number = combine(total, twist(answers[joint.drive]), joint.way[row]), joint.parent
        put_twist(mobility[row], total)


@kernel
def motion(robots: Robots, body: Record) -> Twist:
    """A link's twist at its centre. With the joints' velocities held, it would still curve."""
    joint, number = robots.joints[body.joint], body.joint
    curve = add(vector(joint.curve), vector(joint.veer)), vector(joint.curve, 3)
    total = combine(STILL, curve, robots.arms[body.arm].elapsed)
    while number >= 0:
        joint = robots.joints[number]
        total = combine(total, twist(joint.way), robots.joint_velocity[body.arm, joint.drive])
        number = joint.parent
    return twist_at(total, vector(body.centre))


@kernel
def answer(robots: Robots, body: Record, impulse: Twist) -> Twist:
    centre = vector(body.centre)
    return twist_at(mapped(robots.mobility[body.joint], wrench_from(impulse, centre)), centre)


@kernel
def push(robots: Robots, body: Record, impulse: Twist, now: float) -> None:
    """Give a link an impulse in each coming substep, and `now` times it at once."""
    impulse = wrench_from(impulse, vector(body.centre))
    for row in range(robots.arms[body.arm].drives):
        change = power(impulse, twist(robots.answers[body.joint, row]))
        robots.joint_velocity[body.arm, row] += now * change
        robots.drives[body.arm, row].held += change


@kernel
def accelerate(robots: Robots, index: int, substep: float) -> None:
    arm, drives, velocity = robots.arms[index], robots.drives[index], robots.joint_velocity[index]
    inverse, damping = robots.matrices[index, INVERSE], robots.matrices[index, DAMPING]
    for row in range(arm.drives):
        drive = drives[row]
        motor = drive.torque
        for column in range(arm.drives):
            motor -= damping[row, column] * velocity[column]
        motor = min(max(motor, -drive.effort), drive.effort)
        robots.joint_effort[index, row] = motor
        drive.net = motor - drive.weight - drive.bias - drive.drag * velocity[row]
    for row in range(arm.drives):
        gain = 0.0
        for column in range(arm.drives):
            gain += inverse[row, column] * drives[column].net
        velocity[row] += gain * substep + drives[row].held
    arm.elapsed += substep


@kernel
def _most_rate(room: float, speed: float, world: Record) -> float:
    """Towards a limit that is `room` away."""
    rate = room / world.substep if room >= 0.0 else _RECOVERY * room / (world.substep * world.substeps)
    return min(max(rate, -speed), speed)


@kernel
def relax(state: State, robots: Robots, world: Record, index: int, sweep: int) -> None:
    """One pass over each joint's two rows: its friction, and the limits of its position and speed."""
    arm, drives, velocity = robots.arms[index], robots.drives[index], robots.joint_velocity[index]
    inverse = robots.matrices[index, INVERSE]
    for column in range(arm.drives):
        drive, position, lightness = (
            drives[column],
            robots.joint_position[index, column],
            inverse[column, column],
        )
        if drive.friction == 0.0 and drive.stop == 0.0 and abs(velocity[column]) < drive.speed:
            reached = position + velocity[column] * world.substep
            if drive.lower <= reached <= drive.upper:
                continue
        free, most = velocity[column] - lightness * (drive.stop + drive.rub), drive.friction * world.substep
        rub = min(max(-free / lightness, -most), most)
        free += lightness * rub
        low = -_most_rate(position - drive.lower, drive.speed, world)
        stop = (
            min(max(free, low), _most_rate(drive.upper - position, drive.speed, world)) - free
        ) / lightness
        change, drive.stop, drive.rub = stop + rub - drive.stop - drive.rub, stop, rub
        for row in range(arm.drives):
            velocity[row] += inverse[row, column] * change
            drives[row].held += inverse[row, column] * change
        if abs(lightness * change) * world.substep * world.substeps > _SETTLED:
            world.stirred = sweep
            if arm.bodies > 0:
                state.bodies[arm.first_body].stirred = sweep


@kernel
def drift(robots: Robots, index: int, substep: float) -> None:
    for column in range(robots.arms[index].drives):
        robots.joint_position[index, column] += robots.joint_velocity[index, column] * substep


@kernel
def feel(state: State, robots: Robots, index: int) -> None:
    """At the end of a step: the contacts and loads on all that the tool's joint carries."""
    arm, total = robots.arms[index], STILL
    for row in range(arm.first_body, arm.first_body + arm.bodies):
        if robots.links[row].is_felt:
            wrench = combine(twist(state.touch[row]), twist(state.load[row]), 1.0)
            lever = sub(vector(state.bodies[row].centre), vector(arm.wrist_point))
            total = combine(total, wrench_from(wrench, lever), 1.0)
    put_twist(robots.wrist[index], total)
