"""Simulated annealing of the netlist, for the cost ln(area) + exchange * ln(delay)."""

import math
from typing import NamedTuple

import numpy as np

from jigwork.tasks.circuits.engine.delays import drain, propagate, refresh
from jigwork.tasks.circuits.engine.kernel import kernel, whole
from jigwork.tasks.circuits.engine.layout import FREE, GATES, LOGIC, REPEATER, State
from jigwork.tasks.circuits.engine.moves import (
    change_size,
    dissolve,
    flip_node,
    regroup,
    remap,
    resplit,
    swap_pins,
)
from jigwork.tasks.circuits.engine.wiring import below, commit, gate_of, reap, slack, undo, uniform

OVERLOAD_COST = 100.0
"""In inverters' areas, for a gate with twice the load that the library allows it."""
ROOM = 1000
NOISE = 3.0
"""In inverters' areas: how much dearer than the cheapest a rule may be, and still be tried."""
PATIENCE = 1.2
"""Timing is given up once a path is later than the move can afford, by this factor."""


class Climate(NamedTuple):
    """How to anneal for a while."""

    exchange: float
    """The share of area that is worth the same share of delay."""
    temperature: float
    """In inverters' areas."""
    softness: float
    """Within a gate, in an inverter's delays."""
    spread: float
    """Among the outputs, likewise."""
    focus: float
    """The chance of trying the most critical of a few gates, and not just any."""
    mix: tuple[float, float, float, float, float]
    """The running shares of resizing, pin swaps, regrouping, remapping and flipping. The rest resplit."""
    target: float = 0.0
    kink: float = 1.0
    """The exchange is so many times larger above the `target` delay, and smaller below it."""
    refresh_every: int = 300
    """Moves between full timings, which renew the slacks."""
    tolerance: float = 0.003
    """A change of fewer than so many inverters' delays is not passed on."""


@kernel
def _pick(s: State, draws: int) -> int:
    chosen, least = 0, np.inf
    while draws:
        n = gate_of(s, below(s, s.sources + s.now.top - s.frame_top))
        if s.gate[n].role != FREE:
            draws -= 1
            if not chosen or slack(s, n) < least:
                chosen, least = n, slack(s, n)
    return chosen


@kernel
def _move(s: State, climate: Climate) -> bool:
    n, luck = _pick(s, 6 if uniform(s) < climate.focus else 1), uniform(s)
    s.noise = s.unit_area * (0.2 + NOISE * uniform(s))
    gate, (sizing, swapping, regrouping, remapping, flipping) = s.gate[n], climate.mix
    # Many moves add a repeater or a clone, and they would pile up if few took one away.
    is_extra = gate.role == REPEATER or (gate.role == LOGIC and (gate.twin != 0 or s.word[gate.label] != n))
    if is_extra and (uniform(s) < 0.4 or (gate.role == REPEATER and luck >= regrouping)):
        return dissolve(s, n)
    if swapping <= luck < regrouping:
        return regroup(s, n)
    if gate.role < LOGIC:
        return False
    if luck < sizing:
        return change_size(s, n)
    if luck < swapping:
        return swap_pins(s, n)
    if luck < remapping:
        return remap(s, n, whole(0))
    return flip_node(s, n) if luck < flipping or s.is_frozen else resplit(s, n)


@kernel
def _bent(lateness: float, kink: float) -> float:
    return lateness * kink if lateness > 0 else lateness / kink


@kernel
def _is_accepted(s: State, climate: Climate, target: float) -> bool:
    """Metropolis's rule. The allowance is drawn first, so that a hopeless move is not timed to the end."""
    reap(s)
    now, before, limit = s.now, s.before, np.inf
    allowance = -climate.temperature * s.unit_area * math.log(1 - uniform(s)) - (now.area - before.area)
    price, kink = climate.exchange * before.area / before.delay, climate.kink
    late = _bent(before.delay - target, kink)
    if before.excess < 1e-6:
        if allowance < 0 and s.least_slack > 2 * s.softness + 4 * s.spread + s.tolerance:
            return False
        room = target + _bent(late + max(allowance, 0.0) / price, 1 / kink) - before.delay
        limit = before.latest + PATIENCE * room + s.spread + s.tolerance
    if not propagate(s, limit):
        return False
    overload = OVERLOAD_COST * s.unit_area * (now.excess - before.excess)
    return price * (_bent(now.delay - target, kink) - late) + overload <= allowance


@kernel
def anneal(s: State, moves: int, climate: Climate) -> None:
    s.tolerance, target = climate.tolerance * s.unit_delay, 0.0
    for i in range(moves):
        if i % climate.refresh_every == 0:
            refresh(s, climate.softness * s.unit_delay, climate.spread * s.unit_delay)
            target = climate.target + s.now.delay - s.now.latest
        # A move makes far fewer than `ROOM` gates, so none is ever made beyond the end of the array.
        if _move(s, climate) and s.now.top < GATES - ROOM and _is_accepted(s, climate, target):
            commit(s)
        else:
            drain(s)
            undo(s)
