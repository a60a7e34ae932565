"""Free rigid bodies: how they answer an impulse, and how they move."""

import math

from jigwork.physics.engine.layout import Record, State
from jigwork.physics.engine.team import kernel
from jigwork.physics.engine.vectors import (
    STILL,
    Matrix,
    Quaternion,
    Twist,
    Vector,
    add,
    along,
    combine,
    dot,
    length,
    matrix,
    pose,
    product,
    put,
    put_matrix,
    put_pose,
    put_twist,
    rotation_of,
    scale,
    sub,
    sweep_of,
    transpose,
    turn,
    turn_back,
    turned,
    twist,
    twist_at,
    vector,
    wrench_from,
)

FASTEST = 1e4
"""In m/s. A body with a faster point has diverged."""
FURTHEST = 1e6
MOST_TURN = 0.12
"""In radians. Contacts are taken for planes, so a body that has turned further needs new ones."""


@kernel
def _arm(a: Record, b: Record) -> Vector:
    return sub(vector(a.centre), vector(b.centre))


@kernel
def relative(a: Record, b: Record, of_a: Twist, of_b: Twist) -> Twist:
    """a's motion against b's, at a's centre."""
    return combine(of_a, twist_at(of_b, _arm(a, b)), -1.0)


@kernel
def answer(body: Record, impulse: Twist) -> Twist:
    return scale(impulse[0], body.inverse_mass), turn(matrix(body.inverse_inertia), impulse[1])


@kernel
def reaction(a: Record, b: Record, wrench: Twist) -> Twist:
    """What b feels about its centre while a feels `wrench` about its own."""
    return combine(STILL, wrench_from(wrench, _arm(a, b)), -1.0)


@kernel
def hold(body: Record, impulse: Twist) -> None:
    put_twist(body.held, combine(twist(body.held), impulse, 1.0))


@kernel
def push(body: Record, impulse: Twist) -> None:
    put_twist(body.twist, combine(twist(body.twist), answer(body, impulse), 1.0))
    hold(body, impulse)


@kernel
def _orientation(state: State, index: int) -> Quaternion:
    return pose(state.pose[index])[1]


@kernel
def _bound(body: Record, shape: Record, position: Vector, seconds: float) -> None:
    """The box that holds `body` for `seconds`."""
    low, high = vector(shape.low), vector(shape.high)
    middle, half = scale(add(low, high), 0.5), scale(sub(high, low), 0.5)
    swing = length(vector(body.start, 3)) * shape.radius * seconds
    for axis in range(3):
        row = vector(body.rotation, 3 * axis)
        centre = position[axis] + dot(row, middle)
        span = abs(row[0]) * half[0] + abs(row[1]) * half[1] + abs(row[2]) * half[2] + swing
        travel = body.start[axis] * seconds
        body.low[axis] = max(centre - span, body.centre[axis] - shape.radius) + min(travel, 0.0)
        body.high[axis] = min(centre + span, body.centre[axis] + shape.radius) + max(travel, 0.0)
        body.low[axis] -= body.allowance
        body.high[axis] += body.allowance


@kernel
def is_sound(state: State, index: int, radius: float) -> bool:
    """False of a NaN too."""
    real, rest = _orientation(state, index)
    return (
        length(vector(state.pose[index])) < FURTHEST
        and 1e-12 < real * real + dot(rest, rest) < 1e12
        and sweep_of(twist(state.velocity[index]), radius) < FASTEST
        and sweep_of(twist(state.load[index]), 1.0) < 1e30
    )


@kernel
def prepare(state: State, world: Record, shape: Record, index: int, seconds: float) -> None:
    """Read a body's pose, velocity and load, and work out where it can be within `seconds`."""
    body, position = state.bodies[index], vector(state.pose[index])
    body.sound = is_sound(state, index, shape.radius)
    rotation, inverse = rotation_of(_orientation(state, index)), matrix(shape.inverse_inertia)
    weight = body.inverse_mass
    inverse = (scale(inverse[0], weight), scale(inverse[1], weight), scale(inverse[2], weight))
    put_matrix(body.rotation, rotation)
    put_matrix(body.inverse_inertia, product(product(rotation, inverse), transpose(rotation)))
    put(body.centre, add(position, turn(rotation, vector(shape.centroid))))
    put_twist(body.twist, twist(state.velocity[index]))
    put_twist(body.start, twist(state.velocity[index]))
    put_twist(body.moved, STILL)
    put_twist(body.held, STILL)
    linear, angular = answer(body, twist(state.load[index]))
    acceleration = along(linear, vector(world.gravity), body.gravity_scale), angular
    put_twist(body.acceleration, acceleration)
    stray = 0.6 * seconds * seconds * sweep_of(acceleration, shape.radius)
    stray += 2 * sweep_of(twist(body.amplitude), shape.radius) + body.jolt
    body.allowance = stray + (shape.cell if weight > 0.0 else 1e-9)
    _bound(body, shape, position, seconds)


@kernel
def accelerate(body: Record, tick: int, substep: float) -> None:
    if body.inverse_mass > 0.0:
        free = combine(twist(body.twist), twist(body.acceleration), substep)
        put_twist(body.twist, combine(free, answer(body, twist(body.held)), 1.0))
    elif body.angular_frequency > 0.0:
        phase = body.angular_frequency * substep
        rate = (math.sin(phase * (tick + 1)) - math.sin(phase * tick)) / substep
        put_twist(body.twist, combine(twist(body.start), twist(body.amplitude), rate))


@kernel
def drift(body: Record, radius: float, substep: float, elapsed: float) -> bool:
    """Move for a substep. Do its contacts still hold, `elapsed` seconds after they were sought?"""
    moved = combine(twist(body.moved), twist(body.twist), substep)
    put_twist(body.moved, moved)
    strayed = sweep_of(combine(moved, twist(body.start), -elapsed), radius) > body.allowance
    return not (strayed or (body.touching and dot(moved[1], moved[1]) > MOST_TURN**2))


@kernel
def _through(tensor: Matrix, rotation: Matrix, a: Vector) -> Vector:
    """A tensor of the body's own frame, applied in the world's."""
    return turn(rotation, turn(tensor, turn_back(rotation, a)))


@kernel
def note_knock(body: Record, radius: float, step: float) -> None:
    knock = sweep_of(combine(twist(body.twist), twist(body.start), -1.0), radius)
    body.jolt = max(knock * step, 0.7 * body.jolt)


@kernel
def commit(state: State, shape: Record, index: int, step: float) -> None:
    """Write a body's pose and velocity back.

    The substeps held its inertia still. Turning by the implicit midpoint rule, and then keeping the angular
    momentum, gives it its precession.
    """
    body, before = state.bodies[index], _orientation(state, index)
    (shift, rotation), (velocity, spin) = twist(body.moved), twist(body.twist)
    inertia, inverse = matrix(shape.inertia), matrix(shape.inverse_inertia)
    if body.inverse_mass > 0.0:
        swept = _through(inertia, matrix(body.rotation), rotation)
        for _ in range(3):
            rotation = _through(inverse, rotation_of(turned(before, scale(rotation, 0.5))), swept)
    after = turned(before, rotation)
    frame, centroid = rotation_of(after), vector(shape.centroid)
    swing = sub(turn(matrix(body.rotation), centroid), turn(frame, centroid))
    put_pose(state.pose[index], (add(vector(state.pose[index]), add(shift, swing)), after))
    if body.inverse_mass > 0.0:
        spin = _through(inverse, frame, _through(inertia, matrix(body.rotation), spin))
        put_twist(state.velocity[index], (velocity, spin))
        note_knock(body, shape.radius, step)
    body.sound = is_sound(state, index, shape.radius)
