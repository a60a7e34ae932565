"""Projected Gauss-Seidel with Coulomb friction, warm-started, in substeps."""

import math
from typing import Any

from jigwork.physics.engine import arms, movers
from jigwork.physics.engine.layout import COLOURS, Record, Robots, State
from jigwork.physics.engine.rigid import reaction, relative
from jigwork.physics.engine.team import Team, kernel, meet
from jigwork.physics.engine.vectors import (
    STILL,
    ZERO,
    Twist,
    along,
    combine,
    dot,
    power,
    put_twist,
    scale,
    sweep_of,
    twist,
    unit,
)

_RECOVERY = 0.4
"""The share of an overlap that one step pushes out."""
_SPRING, _HARDENING = 0.05, 12.0
_SETTLED = 0.1
"""A change of velocity is slight if in a step it moves no point by this many slops."""


@kernel
def plan(state: State, robots: Robots | None, world: Record) -> None:
    """By one lane. Order the pairs by colour, so that any number of lanes get the same result."""
    ends = world.colour_ends
    for index in range(world.first_body, world.first_body + world.bodies):
        state.bodies[index].colours, state.bodies[index].touching = 0, 0
    world.colours = 0
    for place in range(world.first_slot, world.first_slot + world.pairs):
        pair = state.pairs[state.slots[place]]
        if pair.contacts > 0:
            a, b, colour = state.bodies[pair.a], state.bodies[pair.b], 0
            owns_a, owns_b = state.bodies[a.owner], state.bodies[b.owner]
            while colour < COLOURS - 1 and (owns_a.colours | owns_b.colours) >> colour & 1:
                colour += 1
            if colour == world.colours:
                world.colours, ends[colour] = colour + 1, 0
            pair.colour, a.touching, b.touching = colour, 1, 1
            ends[colour] += 1
            owns_a.colours |= int(a.inverse_mass > 0.0) << colour
            owns_b.colours |= int(b.inverse_mass > 0.0) << colour
            movers.hold(robots, a, twist(pair.wrench))
            movers.hold(robots, b, reaction(a, b, twist(pair.wrench)))
    start = world.first_slot
    for colour in range(world.colours):
        start, ends[colour] = start + ends[colour], start
    for place in range(world.first_slot, world.first_slot + world.pairs):
        pair = state.pairs[state.slots[place]]
        if pair.contacts > 0:
            state.schedule[ends[pair.colour]] = state.slots[place]
            ends[pair.colour] += 1


@kernel
def _apply(row: Record, impulse: float, motion: Twist, given: Twist) -> tuple[Twist, Twist]:
    change, row.impulse = impulse - row.impulse, impulse
    return combine(motion, twist(row.response), change), combine(given, twist(row.jacobian), change)


@kernel
def _recovery(row: Record, pair: Record, world: Record, overlap: float) -> float:
    """The speed at which an overlap is pushed out, until the row pushes as hard as a spring would.

    The spring is soft at first, so that parts that are clamped together are not also prised apart.
    """
    spring = _SPRING * (1.0 + (_HARDENING * overlap / pair.limit) ** 2) * row.mass / world.substep
    return _RECOVERY * max(overlap - row.impulse / spring, 0.0) / (world.substep * world.substeps)


@kernel
def _resist_rolling(rows: Any, first: int, most: float, motion: Twist, given: Twist) -> tuple[Twist, Twist]:
    """Real contacts are not points. Without this, a body that stands on two would rock for ever."""
    held = rows[first].impulse, rows[first + 1].impulse, rows[first + 2].impulse
    if most == 0.0 and held == ZERO:
        return motion, given
    wanted = along(held, motion[1], -rows[first].mass)
    if dot(wanted, wanted) > most * most:
        wanted = scale(unit(wanted), most)
    motion, given = _apply(rows[first], wanted[0], motion, given)
    motion, given = _apply(rows[first + 1], wanted[1], motion, given)
    return _apply(rows[first + 2], wanted[2], motion, given)


@kernel
def _relax(rows: Any, pair: Record, world: Record, motion: Twist, moved: Twist) -> tuple[Twist, Twist]:
    """One pass over a pair's rows. Returns its new relative twist, and the impulse that made it."""
    given, load, rate, friction = STILL, 0.0, 1.0 / world.substep, pair.friction
    for index in range(0, 3 * pair.contacts, 3):
        row = rows[index]
        gap = row.gap + power(twist(row.jacobian), moved)
        least = -max(gap, 0.0) * rate  # a gap may close within the substep
        if gap < -pair.slop:
            least = _recovery(row, pair, world, -gap - pair.slop)
        pressure = max(row.impulse + (least - power(twist(row.jacobian), motion)) * row.mass, 0.0)
        if pressure == 0.0 and row.impulse == 0.0:
            continue
        motion, given = _apply(row, pressure, motion, given)
        first, second = rows[index + 1], rows[index + 2]
        x = first.impulse - power(twist(first.jacobian), motion) * first.mass
        y = second.impulse - power(twist(second.jacobian), motion) * first.mass
        most = friction * pressure
        if x * x + y * y > most * most:
            shrink = most / math.sqrt(x * x + y * y)
            x, y = x * shrink, y * shrink
        motion, given = _apply(first, x, motion, given)
        motion, given = _apply(second, y, motion, given)
        load += pressure
    return _resist_rolling(rows, 3 * pair.contacts, pair.rolling * load, motion, given)


@kernel
def _visit(state: State, robots: Robots | None, world: Record, slot: int, sweep: int, past: int) -> None:
    """`past` substeps have gone by since the rows were built."""
    pair = state.pairs[slot]
    a, b = state.bodies[pair.a], state.bodies[pair.b]
    owns_a, owns_b = state.bodies[a.owner], state.bodies[b.owner]
    if sweep % world.sweeps > 0 and max(owns_a.stirred, owns_b.stirred) < sweep - 1:
        return
    before = relative(a, b, movers.motion(robots, a), movers.motion(robots, b))
    moved = relative(a, b, twist(a.moved), twist(b.moved))
    after, given = _relax(state.rows[slot], pair, world, before, moved)
    put_twist(pair.wrench, combine(twist(pair.wrench), given, 1.0))
    put_twist(pair.missed, combine(twist(pair.missed), given, float(past)))
    change = sweep_of(combine(after, before, -1.0), pair.lever)
    stirred = change * world.substep * world.substeps > _SETTLED * pair.slop
    if stirred:
        world.stirred = sweep
    if a.inverse_mass > 0.0:
        movers.push(robots, a, given)
        owns_a.stirred = sweep if stirred else owns_a.stirred
    if b.inverse_mass > 0.0:
        movers.push(robots, b, reaction(a, b, given))
        owns_b.stirred = sweep if stirred else owns_b.stirred


@kernel
def solve(state: State, robots: Robots | None, world: Record, tick: int, past: int, team: Team) -> None:
    """Sweep every pair once, and then those whose bodies are still being stirred."""
    for sweep in range(tick * world.sweeps, (tick + 1) * world.sweeps):
        start = world.first_slot
        for colour in range(world.colours):
            lanes = team.lanes if colour < COLOURS - 1 else 1
            if team.lane < lanes:
                for place in range(start + team.lane, world.colour_ends[colour], lanes):
                    _visit(state, robots, world, state.schedule[place], sweep, past)
            start = world.colour_ends[colour]
            meet(team)
        if robots is not None:
            for index in range(world.first_arm + team.lane, world.first_arm + world.arms, team.lanes):
                arms.relax(state, robots, world, index, sweep)
            meet(team)
        if world.stirred < sweep:
            return
