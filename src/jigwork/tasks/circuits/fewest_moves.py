"""The moves that anneal a prefix graph towards few nodes, never leaving a limit of depth.

A node is named by the two *cuts* between columns that bound it, (high, low), and its split is a third cut.
Cuts are labels and not positions, so a column can come or go anywhere without renaming any node. That is
what lets room in one part of the graph be used in another, which no short series of new splits achieves.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from jigwork.tasks.circuits.config import MAX_WIDTH
from jigwork.tasks.circuits.designs import Graph

CUTS = MAX_WIDTH + 2
BOTTOM = 0
"""The cut below column 0. It splits nothing, so as a split it means that there is no node."""
ABSENT = 255
"""The level where there is neither a node nor an input."""

CHAIN = np.dtype(
    [
        ("random", np.uint64),
        ("depth", np.int64),
        ("columns", np.int64),
        ("nodes", np.int64),
        ("top", np.int64),
        # The labels in use come first, then the spare ones.
        ("cuts", np.uint8, CUTS),
        # The input below a cut is (cut, below[cut]).
        ("below", np.uint8, CUTS),
        # The other ends of the nodes and inputs at a cut, leaving out BOTTOM, which every cut has.
        ("degree", np.uint8, CUTS),
        ("ends", np.uint8, (CUTS, CUTS)),
        ("split", np.uint8, (CUTS, CUTS)),
        ("level", np.uint8, (CUTS, CUTS)),
        ("children", np.uint8, (CUTS, CUTS)),
        # Scratch: a node's two cuts, and a level.
        ("stack", np.uint8, (CUTS * CUTS, 3)),
    ],
    align=True,
)
Chain = Any
"""One record of CHAIN, which passes between kernels as one pointer."""

WORTH_RANGE = (1.0, 8.0)
"""What a column may be worth, in nodes. It costs at least 1, and seldom more than 4."""
WORTH_STEP = 2e-5

# Nothing here allocates, and counting references to arrays would cost more than the moves do.
kernel = njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
_int: Any = np.int64
"""In Numba, `int` leaves a byte a byte, and each mix of types would be compiled anew."""


class Walk(NamedTuple):
    """Where annealing stands."""

    graph: Graph
    """It may be a few columns short."""
    worth: float = WORTH_RANGE[0]
    """The nodes that a column is worth: it rises while columns are missing, and falls while none is."""


class Leg(NamedTuple):
    """A stretch of annealing at one temperature."""

    columns: int
    depth: int
    spare: int
    """The most columns that may be missing at a time."""
    temperature: float
    """In nodes."""
    moves: int
    record: int
    """The count of nodes to beat."""


def anneal(walk: Walk, leg: Leg, seed: np.random.SeedSequence) -> tuple[Walk, Graph | None]:
    """Where the walk ends, and the smallest graph of full width on the way if that beats the record."""
    chain, best = np.zeros(1, CHAIN)[0], np.zeros((leg.columns, leg.columns), np.uint8)
    chain["random"] = seed.generate_state(1, np.uint64)[0]
    _load(chain, walk.graph, leg.depth)
    worth = _anneal(chain, leg, walk.worth, best)
    last = np.zeros((chain["columns"], chain["columns"]), np.uint8)
    _write(chain, last)
    return Walk(last, worth), best if best.any() else None


@kernel
def _anneal(chain: Chain, leg: Leg, worth: float, best: Graph) -> float:
    record = leg.record
    for _ in range(leg.moves):
        kind = _pick(chain, 8)
        if kind > 1:
            _resplit(chain, leg.temperature)
        elif kind == 1 and chain.columns < leg.columns:
            _widen(chain, worth, leg.temperature)
        elif kind == 0 and chain.columns > leg.columns - leg.spare:
            _narrow(chain, worth, leg.temperature)
        if chain.columns < leg.columns:
            worth = min(worth + WORTH_STEP, WORTH_RANGE[1])
        else:
            worth = max(worth - WORTH_STEP, WORTH_RANGE[0])
            if chain.nodes < record:
                record = chain.nodes
                _write(chain, best)
    return worth


@kernel
def _pick(chain: Chain, count: int) -> int:
    """A random number below `count`, from the high bits of Knuth's 64-bit congruential generator."""
    chain.random = chain.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return _int(chain.random >> np.uint64(33)) * count >> 31


@kernel
def _link(chain: Chain, high: int, low: int) -> None:
    if low != BOTTOM:
        for cut, end in ((high, low), (low, high)):
            chain.ends[cut, chain.degree[cut]] = end
            chain.degree[cut] += 1


@kernel
def _erase(chain: Chain, high: int, low: int) -> None:
    chain.split[high, low], chain.level[high, low] = BOTTOM, ABSENT
    if low != BOTTOM:
        for cut, end in ((high, low), (low, high)):
            chain.degree[cut] -= 1
            for i in range(chain.degree[cut]):
                if chain.ends[cut, i] == end:
                    chain.ends[cut, i] = chain.ends[cut, chain.degree[cut]]
                    break


@kernel
def _joined(chain: Chain, high: int, split: int, low: int) -> int:
    """The level of a node with this split: more than ABSENT if a parent is missing."""
    return 1 + max(chain.level[high, split], chain.level[split, low])


@kernel
def _count(chain: Chain, high: int, split: int, low: int, change: int) -> None:
    chain.children[high, split] += change
    chain.children[split, low] += change


@kernel
def _push(chain: Chain, top: int, high: int, low: int, level: int) -> int:
    chain.stack[top, 0], chain.stack[top, 1], chain.stack[top, 2] = high, low, level
    return top + 1


@kernel
def _peek(chain: Chain, i: int) -> tuple[int, int, int]:
    return _int(chain.stack[i, 0]), _int(chain.stack[i, 1]), _int(chain.stack[i, 2])


@kernel
def _push_children(chain: Chain, top: int, high: int, low: int, level: int) -> int:
    if chain.children[high, low]:
        if low != BOTTOM and chain.split[high, BOTTOM] == low:
            top = _push(chain, top, high, BOTTOM, level)
        for i in range(chain.degree[high]):
            end = _int(chain.ends[high, i])
            if chain.split[end, low] == high:
                top = _push(chain, top, end, low, level)
            elif low != BOTTOM and chain.split[high, end] == low:
                top = _push(chain, top, high, end, level)
    return top


@kernel
def _fits(chain: Chain, high: int, low: int, level: int) -> bool:
    """Whether all that follows a node would stay within the depth, were it at this level."""
    top = _push(chain, 0, high, low, level)
    while top:
        top -= 1
        high, low, level = _peek(chain, top)
        if level > chain.depth:
            return False
        if level > chain.level[high, low]:
            top = _push_children(chain, top, high, low, level + 1)
    return True


@kernel
def _relevel(chain: Chain, high: int, low: int) -> None:
    top = _push(chain, 0, high, low, 0)
    while top:
        top -= 1
        high, low, _ = _peek(chain, top)
        split = _int(chain.split[high, low])
        level = _joined(chain, high, split, low) if split != BOTTOM else 0
        if level != chain.level[high, low]:
            chain.level[high, low] = level
            top = _push_children(chain, top, high, low, 0)


@kernel
def _source(chain: Chain, high: int, low: int) -> tuple[int, int]:
    """The least level for (high, low), and the split to create it with, or BOTTOM if it is there.

    The level is ABSENT if one new node is not enough, or if the cuts are the wrong way round.
    """
    level, split = _int(chain.level[high, low]), BOTTOM
    if level == ABSENT:
        for i in range(chain.degree[high]):
            end = _int(chain.ends[high, i])
            if _joined(chain, high, end, low) < level:
                level, split = _joined(chain, high, end, low), end
    return level, split


@kernel
def _create(chain: Chain, high: int, split: int, low: int) -> None:
    """A node whose parents have already counted it."""
    chain.split[high, low], chain.level[high, low] = split, _joined(chain, high, split, low)
    _link(chain, high, low)
    chain.nodes += 1


@kernel
def _release(chain: Chain, high: int, low: int) -> int:
    """Take a node from its parents' counts, and so on for those left childless: how many, on the stack."""
    done, top = 0, _push(chain, 0, high, low, 0)
    while done < top:
        high, low, _ = _peek(chain, done)
        done += 1
        split = _int(chain.split[high, low])
        _count(chain, high, split, low, -1)
        for a, b in ((high, split), (split, low)):
            if chain.children[a, b] == 0 and b != BOTTOM and chain.split[a, b] != BOTTOM:
                top = _push(chain, top, a, b, 0)
    return top


@kernel
def _claim(chain: Chain, high: int, low: int, split: int, upper: int, lower: int, change: int) -> None:
    """Count a node as its parents' child. `upper` and `lower` are the splits of parents yet to be created."""
    _count(chain, high, split, low, change)
    if upper != BOTTOM:
        _count(chain, high, upper, split, change)
    if lower != BOTTOM:
        _count(chain, split, lower, low, change)


@kernel
def _is_taken(chain: Chain, cost: float, temperature: float) -> bool:
    return cost <= 0 or _pick(chain, 1 << 30) < np.exp(-cost / temperature) * (1 << 30)


@kernel
def _resplit(chain: Chain, temperature: float) -> None:
    """Try another split for a random node, creating the parents that it lacks and freeing what it leaves."""
    high = _int(chain.cuts[1 + _pick(chain, chain.columns)])
    i = _pick(chain, chain.degree[high] + 1)
    low = _int(chain.ends[high, i]) if i < chain.degree[high] else BOTTOM
    if chain.level[high, low] == ABSENT:
        high, low = low, high
    old = _int(chain.split[high, low])
    if old == BOTTOM:
        return
    near = (high, old, low)[_pick(chain, 2 if low == BOTTOM else 3)]
    split = _int(chain.ends[near, _pick(chain, chain.degree[near])])
    if split == old:
        return
    upper_level, upper = _source(chain, high, split)
    if upper_level >= chain.depth:
        return
    lower_level, lower = _source(chain, split, low)
    if lower_level >= chain.depth or not _fits(chain, high, low, 1 + max(upper_level, lower_level)):
        return

    _claim(chain, high, low, split, upper, lower, 1)
    released = _release(chain, high, low)
    if not _is_taken(chain, (upper != BOTTOM) + (lower != BOTTOM) - (released - 1), temperature):
        for i in range(released):
            a, b, _ = _peek(chain, i)
            _count(chain, a, _int(chain.split[a, b]), b, 1)
        _claim(chain, high, low, split, upper, lower, -1)
        return
    for i in range(1, released):
        a, b, _ = _peek(chain, i)
        _erase(chain, a, b)
        chain.nodes -= 1
    if upper != BOTTOM:
        _create(chain, high, upper, split)
    if lower != BOTTOM:
        _create(chain, split, lower, low)
    chain.split[high, low] = split
    _relevel(chain, high, low)


@kernel
def _widen(chain: Chain, worth: float, temperature: float) -> None:
    """Try to make a random input a node of two inputs, and to give the new cut between them its output."""
    high = _int(chain.cuts[1 + _pick(chain, chain.columns)])
    low = _int(chain.below[high])
    if low != BOTTOM and chain.level[low, BOTTOM] >= chain.depth:
        return
    if not (_fits(chain, high, low, 1) and _is_taken(chain, 1 + (low != BOTTOM) - worth, temperature)):
        return
    chain.columns += 1
    cut = _int(chain.cuts[chain.columns])
    for a, b in ((high, cut), (cut, low)):
        chain.below[a], chain.level[a, b] = b, 0
        _link(chain, a, b)
    chain.split[high, low] = cut
    _count(chain, high, cut, low, 1)
    chain.nodes += 1
    _relevel(chain, high, low)
    if low != BOTTOM:
        _count(chain, cut, low, BOTTOM, 1)
        _create(chain, cut, low, BOTTOM)


@kernel
def _narrow(chain: Chain, worth: float, temperature: float) -> None:
    """Try to join two inputs, of which nothing is made but their node and the lower one's output."""
    i = 1 + _pick(chain, chain.columns)
    cut = _int(chain.cuts[i])
    low = _int(chain.below[cut])
    if chain.columns < 3 or cut == chain.top or chain.degree[cut] != 1 + (low != BOTTOM):
        return
    high = _int(chain.ends[cut, 1 if chain.ends[cut, 0] == low else 0])
    if chain.split[high, low] != cut or chain.children[high, cut] != 1:
        return
    if not _is_taken(chain, worth - 1 - (low != BOTTOM), temperature):
        return
    if low != BOTTOM:
        _count(chain, cut, low, BOTTOM, -1)
        _erase(chain, cut, BOTTOM)
        chain.nodes -= 1
    _count(chain, high, cut, low, -1)
    _erase(chain, high, cut)
    _erase(chain, cut, low)
    chain.split[high, low], chain.below[high] = BOTTOM, low
    chain.nodes -= 1
    _relevel(chain, high, low)
    chain.cuts[i], chain.cuts[chain.columns] = chain.cuts[chain.columns], cut
    chain.columns -= 1


@kernel
def _load(chain: Chain, graph: Graph, depth: int) -> None:
    """Become a graph that is within the depth, and has no node that leads to no output."""
    for high in range(CUTS):
        chain.cuts[high], chain.degree[high] = high, 0
        for low in range(CUTS):
            chain.split[high, low], chain.level[high, low], chain.children[high, low] = BOTTOM, ABSENT, 0
    chain.depth, chain.columns, chain.nodes, chain.top = depth, len(graph), 0, len(graph)
    for msb in range(len(graph)):
        chain.below[msb + 1], chain.level[msb + 1, msb] = msb, 0
        _link(chain, msb + 1, msb)
        for lsb in range(msb - 1, -1, -1):
            split = _int(graph[msb, lsb])
            if split:
                _count(chain, msb + 1, split, lsb, 1)
                _create(chain, msb + 1, split, lsb)


@kernel
def _write(chain: Chain, graph: Graph) -> None:
    """Fill in a graph of the chain's present width."""
    position, cut = chain.stack[:, 0], chain.top
    for i in range(chain.columns, -1, -1):
        position[cut], cut = i, _int(chain.below[cut])
    for high in chain.cuts[1 : chain.columns + 1]:
        for low in chain.cuts[: chain.columns + 1]:
            if low != chain.top:
                graph[position[high] - 1, position[low]] = position[chain.split[high, low]]
