"""Prefix graphs against textbook counts, worked examples and the sums of numbers."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jigwork.tasks.circuits import graphs


def added(graph, a, b):
    """a + b, with the carries taken from the graph. A missing parent is a KeyError."""
    columns = len(graph)
    groups = {(i, i): ((a & b) >> i & 1, (a ^ b) >> i & 1) for i in range(columns)}
    for msb, lsb in sorted(np.argwhere(graph).tolist(), key=lambda node: node[0] - node[1]):
        split = int(graph[msb, lsb])
        (g_upper, p_upper), (g_lower, p_lower) = groups[msb, split], groups[split - 1, lsb]
        groups[msb, lsb] = (g_upper | p_upper & g_lower, p_upper & p_lower)
    return a ^ b ^ sum(groups[i, 0][0] << i + 1 for i in range(columns))


def assert_adds(graph):
    columns, rng = len(graph), random.Random(0)
    cases = [(2**columns - 1, 1), *((rng.getrandbits(columns), rng.getrandbits(columns)) for _ in range(3))]
    assert graphs.is_legal(graph)
    assert [added(graph, a, b) for a, b in cases] == [a + b for a, b in cases]


def places(grid):
    return set(map(tuple, np.argwhere(grid).tolist()))


def inner_nodes(graph):
    return {(msb, lsb) for msb, lsb in places(graph) if lsb}


@pytest.mark.parametrize("k", range(3, 8))
def test_classics_have_the_textbook_nodes_and_depths(k):
    n = 2**k
    built = {name: build(n) for name, build in graphs.CLASSICS.items()}
    assert {name: (graphs.nodes(graph), graphs.depth(graph)) for name, graph in built.items()} == {
        "ripple": (n - 1, n - 1),
        "Sklansky": (n * k // 2, k),
        "Kogge-Stone": (n * k - n + 1, k),
        "Brent-Kung": (2 * n - 2 - k, 2 * k - 2),
        "Han-Carlson": (n * k // 2, k + 1),
        "Ladner-Fischer": (n * k // 4 + 3 * n // 4 - 1, k + 1),
    }
    assert graphs.fanouts(built["Sklansky"]).max() == n // 2


@pytest.mark.parametrize("name", graphs.CLASSICS)
def test_a_classic_of_any_width_is_the_low_columns_of_the_widest_and_adds(name):
    widest = graphs.CLASSICS[name](129)
    assert_adds(widest)
    assert np.array_equal(graphs.legalise(widest != 0), widest)
    for columns in range(4, 129):
        assert np.array_equal(graphs.CLASSICS[name](columns), widest[:columns, :columns])


def test_actions_insert_missing_lower_parents_and_protect_them():
    graph = graphs.add(graphs.ripple(6), 5, 2)
    assert inner_nodes(graph) == {(5, 2), (4, 2), (3, 2)}
    assert (graph[5, 2], graph[5, 0]) == (5, 2)
    assert places(graphs.deletable(graph)) == {(5, 2)}
    assert places(graphs.addable(graph)) == {(2, 1), (3, 1), (4, 1), (5, 1), (4, 3), (5, 3), (5, 4)}
    graph = graphs.delete(graph, 5, 2)
    assert inner_nodes(graph) == {(4, 2), (3, 2)}
    assert places(graphs.deletable(graph)) == {(4, 2)}


def test_deleting_an_upper_parent_can_insert_another_node():
    graph = graphs.delete(graphs.sklansky(8), 7, 6)
    assert inner_nodes(graph) == {(3, 2), (5, 4), (6, 4), (7, 4)}
    graph = graphs.add(graphs.add(graphs.ripple(5), 4, 3), 4, 1)
    assert inner_nodes(graphs.delete(graph, 4, 3)) == {(4, 1), (3, 1), (2, 1)}


@pytest.mark.parametrize("place", [(3, 0), (3, 3), (2, 3), (8, 4), (-1, 2), (5, 4)])
@pytest.mark.parametrize("action", [graphs.add, graphs.delete])
def test_an_action_outside_its_mask_is_refused(action, place):
    with pytest.raises(ValueError, match="only"):
        action(graphs.sklansky(8), *place)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(4, 129),
    st.sampled_from(list(graphs.CLASSICS)),
    st.lists(st.tuples(st.booleans(), st.integers(0, 10_000)), min_size=1, max_size=25),
)
def test_any_sequence_of_actions_leaves_a_legal_graph_that_adds(columns, start, actions):
    graph = graphs.CLASSICS[start](columns)
    for is_add, choice in actions:
        allowed = np.argwhere((graphs.addable if is_add else graphs.deletable)(graph))
        if len(allowed):
            msb, lsb = allowed[choice % len(allowed)]
            old, copy = graph, graph.copy()
            graph = (graphs.add if is_add else graphs.delete)(old, msb, lsb)
            assert np.array_equal(old, copy)
            assert places(old) - places(graph) == (set() if is_add else {(msb, lsb)})
            assert bool(graph[msb, lsb]) == is_add
            assert graphs.is_legal(graph)
    assert_adds(graph)


def test_measures_follow_the_splits_of_a_graph_that_is_not_canonical():
    graph = graphs.sklansky(4)
    graph[3, 0] = 3
    assert_adds(graph)
    assert graphs.levels(graph).tolist() == [[0, 0, 0, 0], [1, 0, 0, 0], [2, 0, 0, 0], [3, 0, 1, 0]]
    assert graphs.fanouts(graph).tolist() == [[1, 0, 0, 0], [1, 1, 0, 0], [1, 0, 2, 0], [0, 0, 0, 2]]


@pytest.mark.parametrize(
    ("place", "split"), [((7, 0), 0), ((7, 6), 0), ((7, 4), 5), ((7, 4), 4), ((7, 4), 200), ((2, 5), 3)]
)
def test_a_broken_graph_is_not_legal(place, split):
    graph = graphs.sklansky(8)
    graph[place] = split
    assert not graphs.is_legal(graph)
