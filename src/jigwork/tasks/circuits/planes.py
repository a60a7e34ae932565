"""A prefix graph as an image of bytes, [msb, lsb, plane], for a convolutional network.

A node's parents can be anywhere in its row and its column. A deep network can learn to follow them, but one
that a CPU trains in minutes cannot, so each cell also says what its move would do to its neighbours in the
graph. All of it is counted in nodes and levels; none of it comes from synthesis.
"""

import numpy as np
from jaxtyping import UInt8
from numba import njit

from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.designs import Graph
from jigwork.tasks.circuits.graphs import Counts, deletable, fanouts, levels

Planes = UInt8[np.ndarray, "columns columns planes"]

PRESENT, DELETABLE, LEVEL, FANOUT, WEIGHT = range(5)
INSERTED, SLACK, SOONER, LATER, LOAD_ADDED, LOAD_REMOVED, PARENT_SLACK = range(5, 12)
"""Of the move at a cell: the nodes that it inserts; the slack of the next node in its row, whose parents it
changes; the levels by which that comes sooner or later; the fan-outs of the lower parents that it gains and
loses; and the slack of the one that it gains."""
COUNT = 12


def times(config: CircuitsConfig) -> Planes:
    """More planes, if times are given: the arrivals at a cell's msb and lsb, and its row's urgency."""
    n, given = config.columns, []
    if config.arrival_ns or config.carry_arrival_ns:
        bits = config.arrival_ns or [0.0] * config.width
        arrival = _spread([config.carry_arrival_ns] * config.carry_in + [*bits])
        given += [arrival[:, None], arrival[None, :]]
    if config.required_ns:
        # A row's output is the carry into the next bit.
        given.append(_spread([-time for time in config.required_ns[-n:]])[:, None])
    planes = np.zeros((n, n, len(given)), np.uint8)
    for i, plane in enumerate(given):
        planes[..., i] = np.tril(np.broadcast_to(255 * plane, (n, n)))
    return planes


def _spread(values: list[float]) -> np.ndarray:
    return (np.array(values) - min(values)) / (np.ptp(values) or 1.0)


@njit(cache=True)
def draw(graph: Graph, weight: float) -> Planes:
    """The `COUNT` planes. Above the diagonal they are zero."""
    n = len(graph)
    planes, may_go, fanout = np.zeros((n, n, COUNT), np.uint8), deletable(graph), fanouts(graph)
    level, missing, split = _prospects(graph)
    slack = _slacks(graph)
    for msb in range(n):
        child = 0
        for lsb in range(msb + 1):
            cell, is_node, k = planes[msb, lsb], graph[msb, lsb] != 0, split[msb, lsb]
            cell[PRESENT], cell[DELETABLE] = 255 * (is_node or lsb == msb), 255 * may_go[msb, lsb]
            cell[LEVEL], cell[FANOUT] = _squashed(level[msb, lsb], 8), _squashed(fanout[msb, lsb], 4)
            cell[WEIGHT] = 255 * weight
            if not 0 < lsb < msb:
                continue
            # The child's split moves from one of this cell and its upper parent to the other.
            old, new = (lsb, k) if is_node else (k, lsb)
            change = 1 + max(level[msb, new], level[new - 1, child]) - level[msb, child]
            cell[INSERTED] = _squashed(missing[msb, lsb] + missing[new - 1, child], 3)
            cell[SLACK] = _squashed(slack[msb, child], 2)
            cell[SOONER], cell[LATER] = _squashed(-change, 2), _squashed(change, 2)
            cell[LOAD_ADDED] = _squashed(fanout[new - 1, child], 4)
            cell[LOAD_REMOVED] = _squashed(fanout[old - 1, child], 4)
            cell[PARENT_SLACK] = _squashed(slack[new - 1, child], 2)
            child = lsb if is_node else child
    return planes


@njit(cache=True)
def _squashed(count: int, half: int) -> int:
    """A byte that tells small counts apart, and is half way at `half`."""
    return 255 * count // (count + half) if count > 0 else 0


@njit(cache=True)
def _prospects(graph: Graph) -> tuple[Counts, Counts, Counts]:
    """For each cell, were it a node: its level, the nodes that it lacks with itself, and its split."""
    level, missing, splits = np.zeros((3, *graph.shape), np.int32)
    for msb in range(len(graph)):
        split = msb
        for lsb in range(msb - 1, -1, -1):
            level[msb, lsb], splits[msb, lsb] = 1 + max(level[msb, split], level[split - 1, lsb]), split
            if graph[msb, lsb]:
                split = lsb
            else:
                missing[msb, lsb] = 1 + missing[split - 1, lsb]
    return level, missing, splits


@njit(cache=True)
def _slacks(graph: Graph) -> Counts:
    """By how many levels each node could be later before the graph is deeper."""
    level = levels(graph)
    latest = np.full(graph.shape, level.max(), np.int32)
    for msb in range(len(graph) - 1, -1, -1):
        for lsb in range(msb):
            if graph[msb, lsb]:
                split, due = graph[msb, lsb], latest[msb, lsb] - 1
                latest[msb, split] = min(latest[msb, split], due)
                latest[split - 1, lsb] = min(latest[split - 1, lsb], due)
    return latest - level
