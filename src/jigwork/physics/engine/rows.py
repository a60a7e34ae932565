"""A pair's contacts as Jacobian rows over its relative twist, and the rows' impulses back as forces."""

from typing import Any, TypeAlias

from jigwork.physics.engine.layout import Geometry, Record, Robots, State
from jigwork.physics.engine.movers import response
from jigwork.physics.engine.rigid import relative
from jigwork.physics.engine.team import Team, kernel
from jigwork.physics.engine.vectors import (
    STILL,
    ZERO,
    Twist,
    Vector,
    across,
    along,
    combine,
    cross,
    dot,
    matrix,
    power,
    put,
    put_twist,
    scale,
    sub,
    turn,
    turn_back,
    twist,
    vector,
)

Ends: TypeAlias = tuple[Robots | None, Record, Record]
"""A pair's two bodies, after the robots that they may be links of."""
_STIFFEST = 1e-6
"""Of the bodies' inverse masses. A robot with few joints cannot move at all along some rows."""


@kernel
def _fill(row: Record, ends: Ends, jacobian: Twist, impulse: float) -> float:
    """Returns the inverse of the mass that the row feels."""
    answer = response(ends[0], ends[1], ends[2], jacobian)
    put_twist(row.jacobian, jacobian)
    put_twist(row.response, answer)
    row.impulse = impulse
    return max(power(jacobian, answer), _STIFFEST * (ends[1].inverse_mass + ends[2].inverse_mass))


@kernel
def _fill_force(row: Record, ends: Ends, arm: Vector, way: Vector, impulse: Vector) -> float:
    return _fill(row, ends, (way, cross(arm, way)), dot(impulse, way))


@kernel
def _fill_rolling(rows: Any, pair: Record, ends: Ends, substep: float) -> None:
    first, inverse = 3 * pair.contacts, 0.0
    for axis in range(3):
        way = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
        inverse += _fill(rows[first + axis], ends, (ZERO, way), pair.torque[axis] * substep)
    rows[first].mass = 1.0 / inverse


@kernel
def build(
    state: State, robots: Robots | None, geometry: Geometry, slot: int, substep: float, team: Team
) -> None:
    """By a crew. Rows stay as they are for a step, which is exact for a body that slides or screws."""
    pair, rows, member = state.pairs[slot], state.rows[slot], team.lane % team.width
    a, b = state.bodies[pair.a], state.bodies[pair.b]
    mesh, ends = geometry.shapes[a.form], (robots, a, b)
    for index in range(member, pair.contacts, team.width):
        contact = state.contacts[slot, index]
        normal = turn(matrix(b.rotation), vector(contact.normal))
        arm = turn(matrix(a.rotation), sub(vector(contact.anchor), vector(mesh.centroid)))
        arm = along(arm, normal, -mesh.skin)
        impulse = scale(turn(matrix(b.rotation), vector(contact.force)), substep)
        if dot(impulse, normal) <= 0.0:
            impulse = ZERO
        first, second = across(normal)
        rows[3 * index].mass = 1.0 / _fill_force(rows[3 * index], ends, arm, normal, impulse)
        rows[3 * index].gap = contact.gap
        # With one mass for both rows across, friction comes to oppose the slip exactly.
        one = _fill_force(rows[3 * index + 1], ends, arm, first, impulse)
        rows[3 * index + 1].mass = 1.0 / max(
            one, _fill_force(rows[3 * index + 2], ends, arm, second, impulse)
        )
    team.meet_crew()
    if member == 0:
        if pair.contacts > 0:
            _fill_rolling(rows, pair, ends, substep)
        else:
            put(pair.torque, ZERO)
        wrench, overlap = (ZERO, scale(vector(pair.torque), substep)), 0.0
        for index in range(pair.contacts):
            overlap = max(overlap, -rows[3 * index].gap)
            if rows[3 * index].impulse > 0.0:
                for row in range(3 * index, 3 * index + 3):
                    wrench = combine(wrench, twist(rows[row].jacobian), rows[row].impulse)
        pair.overlap = overlap
        put_twist(pair.wrench, wrench)
        put_twist(pair.missed, STILL)


@kernel
def harvest(state: State, slot: int, substep: float, team: Team) -> None:
    """By a crew. Keep the forces for the next step, and note an overlap that the solver could not stop."""
    pair, rows = state.pairs[slot], state.rows[slot]
    a, b = state.bodies[pair.a], state.bodies[pair.b]
    moved = relative(a, b, twist(a.moved), twist(b.moved))
    for axis in range(team.lane % team.width, 3 * (pair.contacts > 0), team.width):
        pair.torque[axis] = rows[3 * pair.contacts + axis].impulse / substep
    for index in range(team.lane % team.width, pair.contacts, team.width):
        force = ZERO
        for row in range(3 * index, 3 * index + 3):
            force = along(force, vector(rows[row].jacobian), rows[row].impulse / substep)
        put(state.contacts[slot, index].force, turn_back(matrix(b.rotation), force))
        if rows[3 * index].gap + power(twist(rows[3 * index].jacobian), moved) < -pair.limit:
            pair.overlap = 2 * pair.limit
