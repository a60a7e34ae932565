"""A world's step, from top to bottom.

Contacts are sought out to where each body can get. If a knock sends one further than that, the step stops at
that substep and seeks again, so that nothing moves past what it has not seen.
"""

from jigwork.physics.engine import arms, broad, narrow, rigid, rows, solver
from jigwork.physics.engine.layout import DIVERGED, RUNAWAY, SUNK, Geometry, Record, Robots, State
from jigwork.physics.engine.team import Team, kernel, meet
from jigwork.physics.engine.vectors import STILL, combine, put_twist, twist


@kernel
def _check(state: State, robots: Robots | None, world: Record, overlaps: bool) -> None:
    """By one lane, so that the fault reported is always the same."""
    if robots is not None:
        for index in range(world.first_arm, world.first_arm + world.arms):
            if not arms.is_sound(robots, index):
                broad.stop(world, RUNAWAY, index, index)
    for index in range(world.first_body, world.first_body + world.bodies):
        if not state.bodies[index].sound:
            broad.stop(world, DIVERGED, index, index)
    for place in range(world.first_slot, world.first_slot + world.pairs * overlaps):
        pair = state.pairs[state.slots[place]]
        if pair.overlap > pair.limit:
            broad.stop(world, SUNK, pair.a, pair.b)


@kernel
def _couple(state: State, robots: Robots | None, world: Record) -> None:
    """By one lane."""
    if robots is not None:
        for place in range(world.first_slot, world.first_slot + world.pairs):
            pair = state.pairs[state.slots[place]]
            for index in (pair.a, pair.b):
                arms.couple(robots, state.bodies[index])


@kernel
def _seek(
    state: State, robots: Robots | None, geometry: Geometry, world: Record, remaining: int, team: Team
) -> bool:
    """Find the contacts for the `remaining` substeps, and make their rows. False if the world has stopped."""
    seconds, resumed = remaining * world.substep, remaining < world.substeps
    for index in range(world.first_body + team.lane, world.first_body + world.bodies, team.lanes):
        rigid.prepare(state, world, geometry.shapes[state.bodies[index].form], index, seconds)
        if not resumed:
            put_twist(state.touch[index], STILL)
    if robots is not None:
        for index in range(world.first_arm + team.lane, world.first_arm + world.arms, team.lanes):
            arms.prepare(state, robots, world, index, resumed)
    meet(team)
    if team.lane == 0:
        _check(state, robots, world, False)
        if world.fault == 0:
            broad.find_pairs(state, geometry, world)
            _couple(state, robots, world)
    meet(team)
    if world.fault != 0:
        return False
    crew, crews = team.lane // team.width, team.lanes // team.width
    for place in range(world.first_slot + crew, world.first_slot + world.pairs, crews):
        narrow.refresh(state, geometry, state.slots[place], seconds, resumed, team)
        rows.build(state, robots, geometry, state.slots[place], world.substep, team)
    meet(team)
    if team.lane == 0:
        _check(state, robots, world, True)
        solver.plan(state, robots, world)
    meet(team)
    return world.fault == 0


@kernel
def _move(
    state: State, robots: Robots | None, geometry: Geometry, world: Record, remaining: int, team: Team
) -> int:
    """Take up to `remaining` substeps, and return how many."""
    mine = world.first_body + team.lane, world.first_body + world.bodies, team.lanes
    for past in range(remaining):
        tick = world.ticks + past
        for index in range(mine[0], mine[1], mine[2]):
            if state.bodies[index].joint < 0:
                rigid.accelerate(state.bodies[index], tick, world.substep)
        if robots is not None:
            for index in range(world.first_arm + team.lane, world.first_arm + world.arms, team.lanes):
                arms.accelerate(robots, index, world.substep)
        meet(team)
        solver.solve(state, robots, world, tick, past, team)
        if robots is not None:
            for index in range(world.first_arm + team.lane, world.first_arm + world.arms, team.lanes):
                arms.drift(robots, index, world.substep)
        for index in range(mine[0], mine[1], mine[2]):
            body = state.bodies[index]
            radius = geometry.shapes[body.form].radius
            if robots is not None and body.joint >= 0:
                put_twist(body.twist, arms.motion(robots, body))
            if not rigid.drift(body, radius, world.substep, (past + 1) * world.substep):
                world.outrun = tick + 1
        meet(team)
        if world.outrun == tick + 1:
            return past + 1
    return remaining


@kernel
def _add_touches(state: State, world: Record, taken: int) -> None:
    """By one lane. Each body's contact wrench, as a mean over the step."""
    share = 1.0 / (world.substep * world.substeps)
    for place in range(world.first_slot, world.first_slot + world.pairs):
        pair = state.pairs[state.slots[place]]
        if pair.contacts > 0:
            impulse = combine(combine(STILL, twist(pair.wrench), float(taken)), twist(pair.missed), -1.0)
            opposite = rigid.reaction(state.bodies[pair.a], state.bodies[pair.b], impulse)
            put_twist(state.touch[pair.a], combine(twist(state.touch[pair.a]), impulse, share))
            put_twist(state.touch[pair.b], combine(twist(state.touch[pair.b]), opposite, share))


@kernel
def _close(
    state: State, robots: Robots | None, geometry: Geometry, world: Record, taken: int, team: Team
) -> None:
    crew, crews = team.lane // team.width, team.lanes // team.width
    for place in range(world.first_slot + crew, world.first_slot + world.pairs, crews):
        rows.harvest(state, state.slots[place], world.substep, team)
    for index in range(world.first_body + team.lane, world.first_body + world.bodies, team.lanes):
        body, step = state.bodies[index], world.substep * world.substeps
        if body.joint < 0:
            rigid.commit(state, geometry.shapes[body.form], index, step)
        else:
            rigid.note_knock(body, geometry.shapes[body.form].radius, step)
    meet(team)
    if team.lane == 0:
        _add_touches(state, world, taken)
        _check(state, robots, world, True)
        world.ticks += taken
        if robots is not None and world.ticks % world.substeps == 0:
            for index in range(world.first_arm, world.first_arm + world.arms):
                arms.feel(state, robots, index)
    meet(team)


@kernel
def advance(
    state: State, robots: Robots | None, geometry: Geometry, index: int, steps: int, team: Team
) -> None:
    """Take `steps` in one world, or stop at a fault. With none, it only puts links where their joints say."""
    world, remaining = state.worlds[index], 0
    if world.paused:
        return
    while True:
        if robots is not None:
            for arm in range(world.first_arm + team.lane, world.first_arm + world.arms, team.lanes):
                arms.place(state, robots, arm)
            meet(team)
        if remaining == 0:
            steps, remaining = steps - 1, world.substeps
        if steps < 0 or world.fault != 0 or not _seek(state, robots, geometry, world, remaining, team):
            return
        taken = _move(state, robots, geometry, world, remaining, team)
        _close(state, robots, geometry, world, taken, team)
        remaining -= taken
