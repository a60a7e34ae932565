"""A first sizing and buffering, by Lagrangian relaxation with a linear model of each cell.

One unit of flow runs back from the outputs along the paths that are nearly critical. The circuit's delay is
taken as the sum of each gate's, weighted by its flow, so that every choice can be made locally.
"""

import math

import numpy as np

from jigwork.tasks.circuits.engine.delays import refresh
from jigwork.tasks.circuits.engine.kernel import kernel, whole
from jigwork.tasks.circuits.engine.labels import NO_LABEL
from jigwork.tasks.circuits.engine.layout import LOGIC, State
from jigwork.tasks.circuits.engine.mapping import repeat
from jigwork.tasks.circuits.engine.wiring import commit, next_sink, resize, rewire

ROUNDS = 4
SPREAD = 0.4
"""How much earlier a path may be, in an inverter's delays, and still take much flow."""
ALL = 1e30
"""An urgency that no sink exceeds."""
SLEW_EFFECT = 1.4
"""A load also slows the gates that follow."""


@kernel
def _arrival(s: State, n: int) -> float:
    return max(s.gate[n].arrival[0], s.gate[n].arrival[1])


@kernel
def _capacitance(s: State, cell: int, pin: int) -> float:
    return 0.5 * (s.cell[cell].capacitance[pin, 0] + s.cell[cell].capacitance[pin, 1])


@kernel
def _spread_flow(s: State, total: int, spread: float, share: float) -> None:
    """Move each pin's flow this `share` of the way to what the present times give it."""
    scale = 0.0
    for n in range(s.now.top):
        is_end = s.first_end <= n < s.last_end
        s.fresh_flow[n] = math.exp((_arrival(s, n) - s.now.latest) / spread) if is_end else 0.0
        scale += s.fresh_flow[n]
        s.flow[n] = 0.0
    for i in range(total - 1, -1, -1):
        n = whole(s.order[i])
        gate, latest, weights = s.gate[n], -np.inf, 0.0
        for pin in range(gate.pins):
            latest = max(latest, _arrival(s, whole(gate.input[pin])))
        for pin in range(gate.pins):
            s.arc_delay[pin] = math.exp((_arrival(s, whole(gate.input[pin])) - latest) / spread)
            weights += s.arc_delay[pin]
        for pin in range(gate.pins):
            fresh = s.fresh_flow[n] * s.arc_delay[pin] / weights
            s.fresh_flow[gate.input[pin]] += fresh
            kept = (1 - share) * s.pin_flow[n, pin] if share < 1 else 0.0
            s.pin_flow[n, pin] = kept + share * fresh / scale
            s.flow[gate.input[pin]] += s.pin_flow[n, pin]


@kernel
def _own_cost(s: State, cell: int, flow: float, load: float, price: float) -> float:
    record = s.cell[cell]
    delay = record.intrinsic + SLEW_EFFECT * record.resistance * load
    overload = max(load / record.max_load - 1, 0.0)
    return record.area + price * flow * delay + 1e6 * overload * s.unit_area


@kernel
def _best_size(s: State, n: int, load: float, price: float) -> tuple[float, int]:
    """The least cost of gate `n` with this load, with what its pins do to their drivers; and that cell."""
    gate, best, least = s.gate[n], whole(s.gate[n].cell), np.inf
    if gate.role < LOGIC:
        return _own_cost(s, best, s.flow[n], load, price), best
    family = s.cell[gate.cell]
    for i in range(family.sizes):
        cell = whole(s.size[family.first_size + i])
        cost = _own_cost(s, cell, s.flow[n], load, price)
        for pin in range(gate.pins):
            driver = gate.input[pin]
            drag = SLEW_EFFECT * s.cell[s.gate[driver].cell].resistance * s.flow[driver]
            cost += price * drag * _capacitance(s, cell, pin)
        if cost < least:
            best, least = cell, cost
    return least, best


@kernel
def _is_shielded(s: State, sink: int, urgency: float) -> bool:
    """Whether a sink goes behind a buffer that takes those with less flow than this for their capacitance."""
    gate, pin = s.gate[sink >> 3], sink & 7
    if gate.role < LOGIC:
        # An output is one net, so its pins all move or none does. The surround's own nets stay as they are.
        return urgency == ALL and s.gate[gate.input[pin]].role >= LOGIC
    return s.pin_flow[sink >> 3, pin] <= urgency * _capacitance(s, whole(gate.cell), pin)


@kernel
def _buffer(s: State, n: int, price: float) -> None:
    """Put a net's least urgent sinks behind a buffer, if that pays."""
    load, family = s.gate[n].load[0], s.cell[s.buffer]
    least, best, chosen, best_flow = _best_size(s, n, load, price)[0], -1, 0.0, 0.0
    for times in (0.3, 1.0, 3.0, ALL):
        urgency, flow, moved = ALL if times == ALL else times * s.flow[n] / load, 0.0, 0.0
        sink = whole(s.gate[n].first_sink)
        while sink:
            if _is_shielded(s, sink, urgency):
                flow += s.pin_flow[sink >> 3, sink & 7]
                moved += _capacitance(s, whole(s.gate[sink >> 3].cell), sink & 7)
            sink = next_sink(s, sink)
        for i in range(family.sizes):
            cell = whole(s.size[family.first_size + i])
            if moved > 1.5 * _capacitance(s, cell, 0):
                cost = _own_cost(s, cell, flow, moved + s.wire_load, price)
                if cost < least:
                    cost += _best_size(s, n, load - moved + _capacitance(s, cell, 0), price)[0]
                if cost < least:
                    least, best, chosen, best_flow = cost, cell, urgency, flow
    if best >= 0:
        sink = whole(s.gate[n].first_sink)
        buffer = repeat(s, n, best, 0)
        s.flow[buffer] = s.pin_flow[buffer, 0] = best_flow
        while sink:
            following = next_sink(s, sink)
            if _is_shielded(s, sink, chosen):
                rewire(s, sink, buffer)
            sink = following


@kernel
def relax(s: State, exchange: float) -> None:
    """Lower ln(area) + exchange * ln(delay)."""
    for done in range(ROUNDS):
        total = refresh(s, 0.0, 0.0)
        # The first times are those of unsized gates, and say little about what will be critical.
        _spread_flow(s, total, s.unit_delay * SPREAD * (1 + 4 / (1 + done) ** 2), max(1 / (1 + done), 0.4))
        price = exchange * s.now.area / s.now.latest
        for i in range(total - 1, -1, -1):
            n = whole(s.order[i])
            gate = s.gate[n]
            if gate.label != NO_LABEL and gate.first_sink:
                sink = whole(gate.first_sink)
                if s.buffer >= 0 and (next_sink(s, sink) != 0 or s.gate[sink >> 3].role < LOGIC):
                    _buffer(s, n, price)
                cell = _best_size(s, n, gate.load[0], price)[1]
                if cell != gate.cell:
                    resize(s, n, cell)
                commit(s)
