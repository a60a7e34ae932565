"""Gets a netlist into the engine, from arrays or from a prefix graph, and out again."""

import numpy as np

from jigwork.tasks.circuits.engine.delays import drain, sort_gates
from jigwork.tasks.circuits.engine.kernel import kernel, whole
from jigwork.tasks.circuits.engine.labels import NO_LABEL, G, P, X, label_of, parts
from jigwork.tasks.circuits.engine.layout import FREE, FREE_LIST, LOGIC, REPEATER, State
from jigwork.tasks.circuits.engine.mapping import provide, resolve, split_place
from jigwork.tasks.circuits.engine.wiring import commit, connect, gate_of, may_die, reap, spawn

WANTED = -2
"""Where a gate's input is this less a label, it is given any net with that label."""


@kernel
def clear(s: State, graph: np.ndarray) -> None:
    """Leave only the frame, and take the graph's splits."""
    drain(s)
    for n in range(1, s.now.top):
        if s.gate[n].label != NO_LABEL:
            s.word[s.gate[n].label] = 0
        s.gate[n].role = FREE
    for n in range(s.frame_top):
        s.gate[n] = s.frame[n]
        if s.gate[n].label != NO_LABEL:
            s.word[s.gate[n].label] = n
    for msb in range(len(graph)):
        for lsb in range(msb):
            s.word[split_place(msb, lsb)] = graph[msb, lsb]
    s.word[FREE_LIST], s.now.top, s.now.area, s.now.excess = 0, s.frame_top, 0.0, 0.0
    s.stamp = 0
    commit(s)


@kernel
def _make(s: State, label: int) -> int:
    n = provide(s, label)
    while not resolve(s):
        s.spawned = 0
    commit(s)
    return n


@kernel
def _sweep(s: State) -> None:
    """Remove the gates that drive nothing."""
    for n in range(s.frame_top, s.now.top):
        may_die(s, n)
        reap(s)
        commit(s)


@kernel
def put_netlist(
    s: State, cells: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, labels: np.ndarray
) -> None:
    s.noise, s.is_frozen = 0.0, False
    for i in range(len(cells)):
        first = whole(inputs[i, 0])
        repeats = first >= 0 and s.gate[gate_of(s, first)].label >> 1 == labels[i] >> 1
        spawn(s, whole(labels[i]), whole(cells[i]), REPEATER if repeats else LOGIC)
        commit(s)
    for i in range(len(cells)):
        for pin in range(s.cell[cells[i]].pins):
            net = whole(inputs[i, pin])
            connect(s, s.frame_top + i, pin, gate_of(s, net) if net >= 0 else _make(s, WANTED - net))
        commit(s)
    for i in range(s.holes):
        hole = s.hole[i]
        connect(s, whole(hole.gate), whole(hole.pin), gate_of(s, whole(outputs[hole.label])))
    if labels[0] != NO_LABEL:
        _sweep(s)


@kernel
def put_graph(s: State, graph: np.ndarray, levels: np.ndarray) -> None:
    """Map a graph to the smallest cells. These invert, so polarity alternates along the deepest paths."""
    s.noise, s.is_frozen = 0.0, True
    if s.node_kind == G:
        for column in range(whole(s.carry_in), len(graph)):
            _make(s, label_of(G, column, column) + 1)
            _make(s, label_of(X, column, column) + 1)
    for msb in range(len(graph)):
        for lsb in range(msb - 1, -1, -1):
            split = whole(graph[msb, lsb])
            if split:
                upper, lower = label_of(s.node_kind, msb, split), label_of(s.node_kind, split - 1, lsb)
                deeper = upper if levels[msb, split] > levels[split - 1, lsb] else lower
                n = whole(s.word[deeper] if s.word[deeper] else s.word[deeper + 1])
                while s.gate[n].role == REPEATER:
                    n = whole(s.gate[n].input[0])
                inverted = 1 - (s.gate[n].label & 1)
                _make(s, label_of(s.node_kind, msb, lsb) + inverted)
                if s.node_kind == G and lsb:
                    _make(s, label_of(P, msb, lsb) + inverted)
    for i in range(s.holes):
        hole = s.hole[i]
        connect(s, whole(hole.gate), whole(hole.pin), _make(s, whole(s.output_label[hole.label])))
    _sweep(s)


@kernel
def take_netlist(s: State, rows: np.ndarray, outputs: np.ndarray, graph: np.ndarray) -> int:
    """Fill a row for each gate with its label, cell and inputs, and count them."""
    total, count = sort_gates(s), 0
    for net in range(s.sources):
        s.count[s.source[net]] = net
    for i in range(total):
        n = s.order[i]
        gate = s.gate[n]
        if gate.role >= LOGIC:
            s.count[n] = s.sources + count
            rows[count, 0], rows[count, 1] = gate.label, gate.cell
            for pin in range(rows.shape[1] - 2):
                rows[count, 2 + pin] = whole(s.count[gate.input[pin]]) if pin < gate.pins else -1
            count += 1
            kind, msb, lsb = parts(whole(gate.label))
            if kind == s.node_kind:
                graph[msb, lsb] = s.word[split_place(msb, lsb)]
    for i in range(len(outputs)):
        outputs[i] = s.count[s.gate[s.first_port + i].input[0]]
    return count
