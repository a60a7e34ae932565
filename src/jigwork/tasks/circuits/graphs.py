"""Prefix graphs: PrefixRL's actions on them, their measures, and the classic ones.

A graph is *canonical* if each node's upper parent is the next higher lsb in its row, so that where its nodes
are says everything. The actions give such graphs. The measures take any splits.
"""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Int
from numba import njit

from jigwork.tasks.circuits.designs import Graph

Grid = Bool[np.ndarray, "columns columns"]
Counts = Int[np.ndarray, "columns columns"]


@njit(cache=True)
def legalise(present: Grid) -> Graph:
    """The canonical graph with these nodes, the outputs, and each lower parent that is missing."""
    graph = present.astype(np.uint8)
    # A lower parent is in a lower row, so one pass from the top row down meets every inserted node.
    for msb in range(len(graph) - 1, -1, -1):
        split = msb
        for lsb in range(msb - 1, -1, -1):
            if graph[msb, lsb] or lsb == 0:
                graph[msb, lsb] = split
                graph[split - 1, lsb] = 1
                split = lsb
        graph[msb, msb:] = 0
    return graph


@njit(cache=True)
def addable(graph: Graph) -> Grid:
    """The empty places between a row's input and its output."""
    mask = np.zeros(graph.shape, np.bool_)
    for msb in range(len(graph)):
        for lsb in range(1, msb):
            mask[msb, lsb] = graph[msb, lsb] == 0
    return mask


@njit(cache=True)
def deletable(graph: Graph) -> Grid:
    """The nodes that are neither outputs nor anybody's lower parent."""
    mask = np.zeros(graph.shape, np.bool_)
    for msb in range(len(graph)):
        for lsb in range(1, msb):
            if graph[msb, lsb]:
                split = graph[msb, lsb]
                mask[msb, lsb] = True
                mask[split - 1, lsb] = False
    return mask


@njit(cache=True)
def add(graph: Graph, msb: int, lsb: int) -> Graph:
    """A new graph with this node, legalised."""
    if not 0 < lsb < msb < len(graph) or graph[msb, lsb]:
        raise ValueError("a node can be added only at an empty place with 0 < lsb < msb")
    present = graph != 0
    present[msb, lsb] = True
    return legalise(present)


@njit(cache=True)
def delete(graph: Graph, msb: int, lsb: int) -> Graph:
    """A new graph without this node, legalised."""
    if not 0 < lsb < msb < len(graph) or not deletable(graph)[msb, lsb]:
        raise ValueError("only a node that is neither an output nor a lower parent can be deleted")
    present = graph != 0
    present[msb, lsb] = False
    return legalise(present)


@njit(cache=True)
def levels(graph: Graph) -> Counts:
    """The most nodes on a path from an input to each node, itself included; 0 at inputs and empty places."""
    level = np.zeros(graph.shape, np.int32)
    for msb in range(len(graph)):
        for lsb in range(msb - 1, -1, -1):
            if graph[msb, lsb]:
                split = graph[msb, lsb]
                level[msb, lsb] = 1 + max(level[msb, split], level[split - 1, lsb])
    return level


@njit(cache=True)
def fanouts(graph: Graph) -> Counts:
    """How many nodes each node or input is a parent of."""
    children = np.zeros(graph.shape, np.int32)
    for msb in range(len(graph)):
        for lsb in range(msb):
            if graph[msb, lsb]:
                split = graph[msb, lsb]
                children[msb, split] += 1
                children[split - 1, lsb] += 1
    return children


def nodes(graph: Graph) -> int:
    """How many there are, not counting the inputs."""
    return int(np.count_nonzero(graph))


def depth(graph: Graph) -> int:
    return int(levels(graph).max())


def is_legal(graph: Graph) -> bool:
    """Whether every output is there, and every node has both parents. It need not be canonical."""
    msb, lsb = np.nonzero(graph)
    split = graph[msb, lsb].astype(int)
    if not np.all((lsb < split) & (split <= msb)):
        return False
    present = (graph != 0) | np.eye(len(graph), dtype=bool)
    return bool(present[:, 0].all() and present[msb, split].all() and present[split - 1, lsb].all())


def ripple(columns: int) -> Graph:
    """The fewest nodes and the most levels: n - 1 of each."""
    return legalise(np.zeros((columns, columns), bool))


def sklansky(columns: int) -> Graph:
    """Each column reaches down to the start of its aligned block of 2, 4, 8..."""
    return _doubling(columns, lambda msb, span: msb - msb % span)


def kogge_stone(columns: int) -> Graph:
    """Each column reaches down over 2, 4, 8... columns."""
    return _doubling(columns, lambda msb, span: np.maximum(msb - span + 1, 0))


def brent_kung(columns: int) -> Graph:
    return _odd_even(columns, brent_kung) if columns > 1 else ripple(columns)


def han_carlson(columns: int) -> Graph:
    return _odd_even(columns, kogge_stone)


def ladner_fischer(columns: int) -> Graph:
    return _odd_even(columns, sklansky)


def _doubling(columns: int, lsb_of: Callable[[np.ndarray, int], np.ndarray]) -> Graph:
    present, msb = np.zeros((columns, columns), bool), np.arange(columns)
    for level in range(1, columns.bit_length()):
        present[msb, lsb_of(msb, 2**level)] = True
    return legalise(present)


def _odd_even(columns: int, inner: Callable[[int], Graph]) -> Graph:
    """Join the columns in pairs, run `inner` on the pairs, and finish each even column with one node."""
    pairs, present = columns // 2, np.zeros((columns, columns), bool)
    present[1::2, : 2 * pairs : 2] = (inner(pairs) != 0) | np.eye(pairs, dtype=bool)
    return legalise(present)


CLASSICS: dict[str, Callable[[int], Graph]] = {
    "ripple": ripple,
    "Sklansky": sklansky,
    "Kogge-Stone": kogge_stone,
    "Brent-Kung": brent_kung,
    "Han-Carlson": han_carlson,
    "Ladner-Fischer": ladner_fischer,
}
