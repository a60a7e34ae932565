"""Edits of the netlist. Each is journalled, so that a move can be undone, and marks what must be retimed."""

import numpy as np

from jigwork.tasks.circuits.engine.kernel import kernel, whole
from jigwork.tasks.circuits.engine.labels import NO_LABEL, W00, A, B, G, H, P, parts
from jigwork.tasks.circuits.engine.layout import (
    FREE,
    FREE_LIST,
    LOGIC,
    NEVER,
    RANKS,
    REPEATER,
    Record,
    State,
)

FIRST_RANK, AFTER_RANK = 1024, 3200
"""The circuit's ranks lie between these. Logic before it, and logic after it, have the rest."""


@kernel
def uniform(s: State) -> float:
    """In [0, 1), from a 64-bit linear congruential generator's top bits."""
    s.random = s.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return whole(s.random >> np.uint64(33)) / 2.0**31


@kernel
def below(s: State, count: int) -> int:
    return int(uniform(s) * count)


@kernel
def gate_of(s: State, net: int) -> int:
    """The gate that drives a net, in a netlist's numbering."""
    return whole(s.source[net]) if net < s.sources else s.frame_top + net - s.sources


@kernel
def commit(s: State) -> None:
    """Keep all edits so far, and begin the journal anew."""
    s.before = s.now
    s.stamp += 1
    s.touched = s.written = s.spawned = s.orphans = s.pendings = s.last_edit = s.unwanted = 0
    s.least_slack = np.inf


@kernel
def undo(s: State) -> None:
    for i in range(s.touched):
        s.gate[s.saved_gate[i]] = s.saved[i]
    for i in range(s.written - 1, -1, -1):
        s.word[s.old_word[i, 0]] = s.old_word[i, 1]
    s.now = s.before
    commit(s)


@kernel
def touch(s: State, n: int) -> Record:
    """Gate `n`, to be changed."""
    gate = s.gate[n]
    if gate.stamp != s.stamp:
        s.saved[s.touched] = gate
        s.saved_gate[s.touched] = n
        s.touched += 1
        gate.stamp = s.stamp
    return gate


@kernel
def write(s: State, place: int, value: int) -> None:
    s.old_word[s.written, 0] = place
    s.old_word[s.written, 1] = s.word[place]
    s.written += 1
    s.word[place] = value


@kernel
def enqueue(s: State, n: int) -> None:
    if not s.is_waiting[n]:
        rank = s.gate[n].rank
        s.is_waiting[n] = True
        s.next_waiting[n] = s.first_waiting[rank]
        s.first_waiting[rank] = n
        s.waiting[rank >> 6] |= np.uint64(1) << np.uint64(rank & 63)


@kernel
def slack(s: State, n: int) -> float:
    gate = s.gate[n]
    return s.now.latest - max(gate.arrival[0] + gate.tail[0], gate.arrival[1] + gate.tail[1])


@kernel
def edit(s: State, n: int) -> Record:
    """Gate `n`, to be changed in a way that affects its timing."""
    enqueue(s, n)
    s.last_edit = max(s.last_edit, s.gate[n].rank)
    s.least_slack = min(s.least_slack, slack(s, n))
    return touch(s, n)


@kernel
def _add_load(s: State, gate: Record, pin: int, sign: int) -> Record:
    net = edit(s, whole(gate.input[pin]))
    for edge in range(2):
        net.load[edge] += sign * s.cell[gate.cell].capacitance[pin, edge]
    return net


@kernel
def connect(s: State, n: int, pin: int, driver: int) -> None:
    gate = touch(s, n)
    gate.input[pin] = driver
    if gate.role == REPEATER:
        gate.rank = min(s.gate[driver].rank + 1, RANKS - 1)
    edit(s, n)
    net = _add_load(s, gate, pin, 1)
    gate.next_sink[pin] = net.first_sink
    net.first_sink = 8 * n + pin


@kernel
def next_sink(s: State, sink: int) -> int:
    return whole(s.gate[sink >> 3].next_sink[sink & 7])


@kernel
def disconnect(s: State, n: int, pin: int) -> None:
    gate = s.gate[n]
    net = _add_load(s, gate, pin, -1)
    sink = whole(net.first_sink)
    if sink == 8 * n + pin:
        net.first_sink = gate.next_sink[pin]
        if net.first_sink == 0:
            may_die(s, whole(gate.input[pin]))
        return
    while next_sink(s, sink) != 8 * n + pin:
        sink = next_sink(s, sink)
    touch(s, sink >> 3).next_sink[sink & 7] = gate.next_sink[pin]


@kernel
def rewire(s: State, sink: int, driver: int) -> None:
    """Move a sink to another net, unless that net comes from the sink itself."""
    above = driver
    while s.gate[above].role == REPEATER and above != sink >> 3:
        above = whole(s.gate[above].input[0])
    if above != sink >> 3:
        disconnect(s, sink >> 3, sink & 7)
        connect(s, sink >> 3, sink & 7, driver)


@kernel
def hand_over(s: State, n: int, heir: int) -> None:
    """Move all of a net's sinks to another."""
    sink = whole(s.gate[n].first_sink)
    while sink:
        following = next_sink(s, sink)
        rewire(s, sink, heir)
        sink = following


@kernel
def resize(s: State, n: int, cell: int) -> None:
    gate = edit(s, n)
    s.now.area += s.cell[cell].area - s.cell[gate.cell].area
    for pin in range(gate.pins):
        _add_load(s, gate, pin, -1)
    gate.cell = cell
    for pin in range(gate.pins):
        _add_load(s, gate, pin, 1)


@kernel
def _rank(label: int) -> int:
    """Longer spans come later, and each kind leaves room after it for its repeaters."""
    kind, msb, lsb = parts(label)
    stage = 0 if kind in (A, B) else 1 if kind == H or kind >= W00 else 2 if kind in (G, P) else 3
    return FIRST_RANK + 16 * (msb - lsb) + 4 * stage


@kernel
def spawn(s: State, label: int, cell: int, role: int) -> int:
    """A gate with no connections yet."""
    n = whole(s.word[FREE_LIST])
    if n:
        write(s, FREE_LIST, whole(s.gate[n].twin))
    else:
        n = s.now.top
        s.now.top, s.gate[n].stamp = n + 1, 0
    gate = touch(s, n)
    gate.cell, gate.pins, gate.role, gate.label = cell, s.cell[cell].pins, role, label
    gate.first_sink, gate.offset, gate.excess = 0, 0.0, 0.0
    for edge in range(2):
        gate.load[edge], gate.tail[edge] = s.wire_load, NEVER
        gate.arrival[edge], gate.slew[edge] = 0.0, 0.0
    if label != NO_LABEL:
        gate.rank, gate.twin = _rank(label), s.word[label]
        write(s, label, n)
    s.now.area += s.cell[cell].area
    s.spawned += 1
    may_die(s, n)
    return n


@kernel
def unlist(s: State, n: int) -> None:
    """Take a gate off the list of those with its label, if it is there."""
    gate = s.gate[n]
    other = whole(s.word[gate.label])
    if other == n:
        write(s, whole(gate.label), whole(gate.twin))
        return
    while other and s.gate[other].twin != n:
        other = whole(s.gate[other].twin)
    if other:
        touch(s, other).twin = gate.twin


@kernel
def may_die(s: State, n: int) -> None:
    s.orphan[s.orphans] = n
    s.orphans += 1


@kernel
def reap(s: State) -> None:
    """Remove the gates that were left driving nothing."""
    while s.orphans:
        s.orphans -= 1
        n = whole(s.orphan[s.orphans])
        if s.gate[n].first_sink or s.gate[n].role < LOGIC:
            continue
        unlist(s, n)
        gate = touch(s, n)
        for pin in range(gate.pins):
            disconnect(s, n, pin)
        s.now.area -= s.cell[gate.cell].area
        s.now.excess -= gate.excess
        gate.role, gate.twin = FREE, s.word[FREE_LIST]
        write(s, FREE_LIST, n)
