"""The broad phase, by sweep and prune: which bodies may touch. One lane runs it."""

import math

from jigwork.physics.engine.layout import CROWDED, Geometry, Record, State
from jigwork.physics.engine.team import kernel
from jigwork.physics.engine.vectors import ZERO, put

_SLOP = 0.05
"""In cells."""


@kernel
def stop(world: Record, fault: int, a: int, b: int) -> None:
    if world.fault == 0:
        world.fault, world.culprits[0], world.culprits[1] = fault, a, b


@kernel
def _overlap(a: Record, b: Record) -> bool:
    clear = False
    for axis in range(3):
        clear |= (a.low[axis] > b.high[axis]) | (b.low[axis] > a.high[axis])
    return not clear


@kernel
def _spread(state: State, world: Record, axis: int) -> float:
    total, squares = 0.0, 0.0
    for index in range(world.first_body, world.first_body + world.bodies):
        place = state.bodies[index].centre[axis]
        total, squares = total + place, squares + place * place
    return squares - total * total / world.bodies


@kernel
def _sort(state: State, world: Record) -> None:
    """Along the axis on which the bodies lie furthest apart. The last order is nearly right, as a rule."""
    other = (world.axis + 1 + world.ticks // world.substeps % 2) % 3
    if _spread(state, world, other) > 2 * _spread(state, world, world.axis):
        world.axis = other
    order, first = state.order, world.first_body
    for place in range(first + 1, first + world.bodies):
        index, at = order[place], place
        low = state.bodies[index].low[world.axis]
        while at > first and state.bodies[order[at - 1]].low[world.axis] > low:
            order[at] = order[at - 1]
            at -= 1
        order[at] = index


@kernel
def _drop_parted(state: State, world: Record) -> None:
    """Free the slots of pairs that have parted, and link the others to their bodies."""
    for index in range(world.first_body, world.first_body + world.bodies):
        state.bodies[index].first_pair = -1
    kept = world.first_slot
    for place in range(world.first_slot, world.first_slot + world.pairs):
        slot = state.slots[place]
        pair = state.pairs[slot]
        a = state.bodies[pair.a]
        if _overlap(a, state.bodies[pair.b]):
            pair.next_pair, a.first_pair = a.first_pair, slot
            state.slots[place], state.slots[kept] = state.slots[kept], slot
            kept += 1
    world.pairs = kept - world.first_slot


@kernel
def is_mutual(smaller: Record, larger: Record) -> bool:
    """Whether the larger shape has edges that could come between the probes of the smaller.

    Its own corners and creases are then tested against the smaller's field, as a second, reverse pair.
    """
    return (larger.depth < smaller.spacing) & (larger.radius < 8 * smaller.radius)


@kernel
def _slot(state: State, geometry: Geometry, world: Record, first: int, second: int) -> int:
    """The pair's place, which is made if it is new, or -1 if there is no room."""
    a, b = state.bodies[first], state.bodies[second]
    slot = a.first_pair
    while slot >= 0:
        if state.pairs[slot].b == second:
            return slot
        slot = state.pairs[slot].next_pair
    if world.pairs == world.slots:
        stop(world, CROWDED, first, second)
        return -1
    slot = state.slots[world.first_slot + world.pairs]
    pair, mesh, field = state.pairs[slot], geometry.shapes[a.form], geometry.shapes[b.form]
    world.pairs += 1
    pair.a, pair.b, pair.covered = first, second, -1.0
    pair.contacts, pair.scans, pair.snug, pair.resting = 0, 0, 0, 0
    pair.slop, pair.lever = _SLOP * min(mesh.cell, field.cell), mesh.radius
    pair.limit = min(field.depth, mesh.radius / 2)
    pair.friction = math.sqrt(a.friction * b.friction)
    pair.rolling = world.rolling * pair.friction * min(mesh.radius, field.radius)
    put(pair.torque, ZERO)
    return slot


@kernel
def _admit(state: State, geometry: Geometry, world: Record, smaller: int, larger: int) -> None:
    forward = _slot(state, geometry, world, smaller, larger)
    if is_mutual(geometry.shapes[state.bodies[smaller].form], geometry.shapes[state.bodies[larger].form]):
        reverse = _slot(state, geometry, world, larger, smaller)
        if reverse >= 0 and forward >= 0:
            state.pairs[reverse].resting = state.pairs[forward].snug


@kernel
def find_pairs(state: State, geometry: Geometry, world: Record) -> None:
    """A pair keeps its slot, and so its contacts, for as long as its boxes overlap."""
    _drop_parted(state, world)
    _sort(state, world)
    end = world.first_body + world.bodies
    for place in range(world.first_body, end):
        first = state.order[place]
        a = state.bodies[first]
        for later in range(place + 1, end):
            second = state.order[later]
            b = state.bodies[second]
            if b.low[world.axis] > a.high[world.axis]:
                break
            kin = (a.group != 0 and a.group == b.group) or (a.arm >= 0 and a.arm == b.arm)
            if a.inverse_mass + b.inverse_mass > 0.0 and not kin and _overlap(a, b):
                ordered = a.rank < b.rank
                _admit(state, geometry, world, first if ordered else second, second if ordered else first)
