"""Provides a net for a label: one that exists, an inverter, or a new gate and whatever that needs in turn."""

import numpy as np

from jigwork.tasks.circuits.engine.forms import CARRY, LEAF, LOWER_LEAF, SLOTS, UPPER_LEAF
from jigwork.tasks.circuits.engine.kernel import kernel, whole
from jigwork.tasks.circuits.engine.labels import SPAN, A, B, G, H, P, label_of, parts
from jigwork.tasks.circuits.engine.layout import LOGIC, REPEATER, SPLITS, State
from jigwork.tasks.circuits.engine.wiring import connect, next_sink, spawn, uniform, write

MOST_SPAWNED = 24
"""A move that needs more new gates than this is given up."""
_SLOTS = np.array(list(SLOTS.values()))


@kernel
def has_node(s: State, msb: int, lsb: int) -> bool:
    label = label_of(s.node_kind, msb, lsb)
    return msb == lsb or (s.word[label] | s.word[label + 1]) != 0


@kernel
def split_place(msb: int, lsb: int) -> int:
    return SPLITS + msb * SPAN + lsb


@kernel
def is_source(s: State, label: int) -> bool:
    kind, msb, lsb = parts(label)
    return kind in (A, B) or (kind == s.node_kind and msb == lsb and (kind == P or (s.carry_in and msb == 0)))


@kernel
def has_one_sink(s: State, n: int) -> bool:
    sink = whole(s.gate[n].first_sink)
    return sink != 0 and next_sink(s, sink) == 0


@kernel
def any_with(s: State, label: int, but: int) -> int:
    """A random gate with the label, or 0."""
    chosen, count, n = 0, 0, whole(s.word[label])
    while n:
        if n != but:
            count += 1
            if count == 1 or uniform(s) * count < 1:
                chosen = n
        n = whole(s.gate[n].twin)
    return chosen


@kernel
def _operand_cost(s: State, label: int, old: int) -> float:
    """About the area that using a label would add, once the gate `old` is gone."""
    n = whole(s.word[label])
    if n:
        gate = s.gate[n]
        is_lost = n == s.unwanted or (gate.first_sink >> 3 == old and has_one_sink(s, n))
        if not is_lost or gate.twin or gate.role < LOGIC:
            return 0.0
        kind, msb, lsb = parts(label)
        is_node = gate.role == LOGIC and kind in (G, P) and msb != lsb
        return 0.0 if is_node else s.cell[gate.cell].area
    if s.word[label ^ 1]:
        return s.unit_area
    # From plain inputs, an inverting gate is the small one.
    kind, msb, lsb = parts(label)
    return s.unit_area * (1.8 if msb == lsb and not label & 1 else 1.2)


@kernel
def choose_rule(s: State, label: int, old: int) -> int:
    """The cheapest way to compute a label, give or take `noise`, or -1. It fills `operand_label`."""
    kind, msb, lsb = parts(label)
    split = whole(s.word[split_place(msb, lsb)]) if msb != lsb and kind in (G, P, H) else msb
    context = UPPER_LEAF * (split == msb) + LOWER_LEAF * (split - 1 == lsb) + CARRY * (lsb == 0)
    context = LEAF if msb == lsb else context
    ends = (msb, lsb, split, split - 1, 0)
    for slot in range(len(_SLOTS)):
        if s.slots_used[kind, context] >> slot & 1:
            operand = label_of(_SLOTS[slot, 0], ends[_SLOTS[slot, 1]], ends[_SLOTS[slot, 2]])
            for inverted in range(2):
                s.operand_label[2 * slot + inverted] = operand + inverted
                s.operand_cost[2 * slot + inverted] = _operand_cost(s, operand + inverted, old)
    best, least = -1, np.inf
    for i in range(s.rule_range[kind, context, label & 1], s.rule_range[kind, context, (label & 1) + 1]):
        rule = s.rule[i]
        cost = rule.area + s.noise * uniform(s)
        for pin in range(s.cell[rule.cell].pins):
            cost += s.operand_cost[rule.operand[pin]]
        if cost < least:
            best, least = whole(i), cost
    return best


@kernel
def size_like(s: State, cell: int, model: int) -> int:
    """The size of `cell` whose strength is nearest to that of gate `model`; for gate 0, the smallest."""
    if not model or s.cell[s.gate[model].cell].place == 0:
        return cell
    wanted, best, least = s.cell[s.gate[model].cell].resistance, cell, np.inf
    for i in range(s.cell[cell].sizes):
        other = whole(s.size[s.cell[cell].first_size + i])
        ratio = s.cell[other].resistance / wanted
        if max(ratio, 1 / ratio) < least:
            best, least = other, max(ratio, 1 / ratio)
    return best


@kernel
def plan(s: State, label: int, rule: int, model: int) -> int:
    """A gate by the rule that was just chosen. Its inputs are pending until `resolve`."""
    n = spawn(s, label, size_like(s, whole(s.rule[rule].cell), model), LOGIC)
    for pin in range(s.gate[n].pins):
        wire = s.pending[s.pendings]
        wire.gate, wire.pin, wire.label = n, pin, s.operand_label[s.rule[rule].operand[pin]]
        s.pendings += 1
    return n


@kernel
def repeat(s: State, driver: int, cell: int, inverts: int) -> int:
    n = spawn(s, s.gate[driver].label ^ inverts, cell, REPEATER)
    connect(s, n, 0, driver)
    return n


@kernel
def _choose_split(s: State, msb: int, lsb: int) -> int:
    """One whose parents both exist, or else the widest upper parent that does."""
    chosen, count, widest = 0, 0, 0
    for split in range(msb, lsb, -1):
        if has_node(s, msb, split):
            widest = split
            if has_node(s, split - 1, lsb):
                count += 1
                if uniform(s) * count < 1:
                    chosen = split
    return chosen if chosen else widest


@kernel
def provide(s: State, label: int) -> int:
    """A net with the label. New gates' inputs are pending until `resolve`."""
    n = any_with(s, label, 0)
    if n:
        return n
    opposite = any_with(s, label ^ 1, 0)
    if opposite:
        # Where it has one sink, that is often the gate being replaced, and so it would die.
        boldness = 0.5 if has_one_sink(s, opposite) else 0.1
        if is_source(s, label) or not s.noise or uniform(s) > boldness:
            return repeat(s, opposite, s.inverter, 1)
    kind, msb, lsb = parts(label)
    if kind in (G, P) and not s.is_frozen and not has_node(s, msb, lsb):
        sibling = label_of(P, msb, lsb)
        if not (s.word[sibling] | s.word[sibling + 1]):
            write(s, split_place(msb, lsb), _choose_split(s, msb, lsb))
    rule = choose_rule(s, label, -1)
    if rule >= 0:
        return plan(s, label, rule, opposite)
    return repeat(
        s, opposite if opposite else plan(s, label ^ 1, choose_rule(s, label ^ 1, -1), 0), s.inverter, 1
    )


@kernel
def resolve(s: State) -> bool:
    """Connect all pending inputs; false if that takes too many gates."""
    while s.pendings:
        if s.spawned > MOST_SPAWNED:
            return False
        s.pendings -= 1
        wire = s.pending[s.pendings]
        n, pin = whole(wire.gate), whole(wire.pin)
        connect(s, n, pin, provide(s, whole(wire.label)))
    return True
