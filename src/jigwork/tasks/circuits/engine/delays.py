"""Static timing by table lookup: of everything, or of what a move has changed.

As in any such timer, a net's slew is the worst that its arcs give, whichever arrives last. While annealing,
arrivals that lie within `softness` of each other are merged smoothly, so that speeding up one of several
equal paths is seen as a gain.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from jigwork.tasks.circuits.engine.kernel import kernel, single, whole
from jigwork.tasks.circuits.engine.layout import BREAKS, FREE, LOGIC, NEVER, RANKS, Record, State
from jigwork.tasks.circuits.engine.wiring import commit, enqueue, next_sink, touch


@kernel
def _locate(breaks: np.ndarray, x: float) -> int:
    count = np.int32(0)
    for i in range(BREAKS):
        count = np.int32(count + (x >= breaks[i]))
    return whole(np.uint32(count))


@kernel
def _patch(s: State, cell: Record, arc: int, slew: float, row: int) -> Record:
    return s.patch[np.uint32(row + _locate(cell.slews, slew) * cell.first_arc[2] + arc)]


@kernel
def _row(cell: Record, load: float) -> int:
    return cell.first_patch + _locate(cell.loads, load) * cell.load_stride


@kernel
def _value(k: np.ndarray, slew: float, load: float) -> float:
    return k[0] + k[1] * slew + (k[2] + k[3] * slew) * load


@kernel
def _edge(s: State, gate: Record, edge: int) -> tuple[float, float]:
    """The arrival and the slew of one edge of a gate's output."""
    cell, load, softness = s.cell[gate.cell], gate.load[edge], s.softness
    row, arrival, slew = _row(cell, load), single(NEVER), single(0)
    for arc in range(cell.first_arc[edge], cell.first_arc[edge + 1]):
        net, cause = s.gate[gate.input[cell.arc_pin[arc]]], cell.arc_edge[arc]
        patch = _patch(s, cell, arc, net.slew[cause], row)
        time = net.arrival[cause] + _value(patch.delay, net.slew[cause], load)
        closeness = max(softness - abs(time - arrival), single(0))
        arrival = max(arrival, time) + closeness * closeness * s.rounding
        slew = max(slew, _value(patch.slew, net.slew[cause], load))
    return arrival + gate.offset, slew


@kernel
def _retime(s: State, n: int, tolerance: float) -> bool:
    """Whether the gate's times moved by more than `tolerance`; if not, it keeps the old ones."""
    gate = s.gate[n]
    if gate.role >= LOGIC:
        excess = max(max(gate.load[0], gate.load[1]) / s.cell[gate.cell].max_load - 1, 0.0)
        if excess or gate.excess:
            s.now.excess += single(excess) - gate.excess
            touch(s, n).excess = excess
    (rise, rise_slew), (fall, fall_slew) = _edge(s, gate, 0), _edge(s, gate, 1)
    moved = max(abs(rise - gate.arrival[0]), abs(fall - gate.arrival[1]))
    if (
        max(moved, single(0.3) * max(abs(rise_slew - gate.slew[0]), abs(fall_slew - gate.slew[1])))
        < tolerance
    ):
        return False
    touch(s, n)
    gate.arrival[0], gate.arrival[1], gate.slew[0], gate.slew[1] = rise, fall, rise_slew, fall_slew
    return True


@kernel
def _finish(s: State) -> None:
    """The latest output, and a soft maximum that every nearly latest one adds to."""
    latest = single(NEVER)
    for n in range(s.first_end, s.last_end):
        latest = max(latest, max(s.gate[n].arrival[0], s.gate[n].arrival[1]))
    s.now.latest = s.now.delay = latest
    if s.spread:
        total, scale = single(0), single(1 / (8 * s.spread))
        for n in range(s.first_end, s.last_end):
            for edge in range(2):
                share = max(single(1) - (latest - s.gate[n].arrival[edge]) * scale, single(0))
                total += ((share * share) ** 2) ** 2  # close to exp(-lead / spread)
        s.now.delay += s.spread * math.log(total)


@kernel
def _dequeue(s: State, word: int) -> tuple[int, int]:
    """The waiting gate of the least rank, from a word of `waiting` up, and its word; or gate 0."""
    while word < RANKS // 64 and not s.waiting[word]:
        word += 1
    if word == RANKS // 64:
        return 0, word
    rank = 64 * word + whole(trailing_zeros(s.waiting[word]))  # type: ignore[call-arg]
    n = whole(s.first_waiting[rank])
    s.first_waiting[rank], s.is_waiting[n] = s.next_waiting[n], False
    if not s.next_waiting[n]:
        s.waiting[word] &= s.waiting[word] - np.uint64(1)
    return n, word


@kernel
def drain(s: State) -> None:
    n, word = _dequeue(s, 0)
    while n:
        n, word = _dequeue(s, word)


@kernel
def propagate(s: State, limit: float) -> bool:
    """Retime what the edits reach. It gives up once a path seems to end after `limit`."""
    has_ended = False
    n, word = _dequeue(s, 0)
    while n:
        gate = s.gate[n]
        before = max(gate.arrival[0] + gate.tail[0], gate.arrival[1] + gate.tail[1])
        if gate.role != FREE and _retime(s, n, s.tolerance):
            after = max(gate.arrival[0] + gate.tail[0], gate.arrival[1] + gate.tail[1])
            # Only beyond the last edit is a tail still true.
            if after > limit and after - before > limit - s.now.latest and gate.rank >= s.last_edit:
                return False
            has_ended |= s.first_end <= n < s.last_end
            sink = whole(gate.first_sink)
            while sink:
                enqueue(s, sink >> 3)
                word = min(word, whole(s.gate[sink >> 3].rank) >> 6)
                sink = next_sink(s, sink)
        n, word = _dequeue(s, word)
    if has_ended:
        _finish(s)
    return True


@kernel
def sort_gates(s: State) -> int:
    """Put the gates in `order`, each after its inputs, and count them."""
    total = 0
    for n in range(1, s.now.top):
        gate = s.gate[n]
        s.count[n] = gate.pins
        if gate.role != FREE and not gate.input[0]:
            s.order[total] = n
            total += 1
    done = 0
    while done < total:
        sink = whole(s.gate[s.order[done]].first_sink)
        done += 1
        while sink:
            s.count[sink >> 3] -= 1
            if not s.count[sink >> 3]:
                s.order[total] = sink >> 3
                total += 1
            sink = next_sink(s, sink)
    return total


@kernel
def refresh(s: State, softness: float, spread: float) -> int:
    """Work out every load, time and tail anew. It leaves the gates sorted, and counts them."""
    drain(s)
    s.softness, s.rounding, s.spread = softness, 0.25 / softness if softness else 0.0, spread
    total = sort_gates(s)
    for i in range(total):
        n = whole(s.order[i])
        gate = s.gate[n]
        for edge in range(2):
            gate.load[edge] = s.wire_load
            gate.tail[edge] = 0.0 if s.first_end <= n < s.last_end else NEVER
        sink = whole(gate.first_sink)
        while sink:
            for edge in range(2):
                gate.load[edge] += s.cell[s.gate[sink >> 3].cell].capacitance[sink & 7, edge]
            sink = next_sink(s, sink)
        _retime(s, n, single(0))
    for i in range(total - 1, -1, -1):
        _pass_tail_back(s, s.gate[s.order[i]])
    _finish(s)
    commit(s)
    return total


@kernel
def _pass_tail_back(s: State, gate: Record) -> None:
    """The latest input is charged with the whole of a soft merge, so that a critical path has no slack."""
    cell = s.cell[gate.cell]
    for edge in range(2):
        load, latest = gate.load[edge], single(NEVER)
        row, arcs = _row(cell, load), range(cell.first_arc[edge], cell.first_arc[edge + 1])
        for arc in arcs:
            net, cause = s.gate[gate.input[cell.arc_pin[arc]]], cell.arc_edge[arc]
            s.arc_delay[arc] = _value(_patch(s, cell, arc, net.slew[cause], row).delay, net.slew[cause], load)
            latest = max(latest, net.arrival[cause] + s.arc_delay[arc])
        rest = gate.tail[edge] + gate.arrival[edge] - latest
        for arc in arcs:
            net, cause = s.gate[gate.input[cell.arc_pin[arc]]], cell.arc_edge[arc]
            net.tail[cause] = max(net.tail[cause], s.arc_delay[arc] + rest)
