"""The picture of a prefix graph."""

import re
from xml.etree import ElementTree

import pytest

from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.drawing import draw_graph


def drawn(graph):
    """The view, each bit's x by its label, and the wires and dots as lists of coordinates."""
    svg = ElementTree.fromstring(draw_graph(graph))
    bits = {int(text.text): int(text.get("x")) for text in svg.findall(".//{*}text")}
    _, wires, dots = (
        [tuple(map(int, re.findall(r"\d+", part))) for part in path.get("d").split("M")[1:]]
        for path in svg.findall(".//{*}path")
    )
    return list(map(int, svg.get("viewBox").split())), bits, wires, [dot[:2] for dot in dots]


@pytest.mark.parametrize("columns", [4, 33, 129])
@pytest.mark.parametrize("name", graphs.CLASSICS)
def test_each_node_has_its_own_dot_and_wire_within_the_view(name, columns):
    graph = graphs.CLASSICS[name](columns)
    (left, top, width, height), bits, wires, dots = drawn(graph)
    assert len(set(dots)) == graphs.nodes(graph)
    assert len({y for _, y in dots}) == graphs.depth(graph)
    assert [wire[2:] for wire in wires] == dots
    assert all(left < x < left + width and top < y < top + height for x, y in dots)
    assert bits[columns - 1] < bits[0]


def test_a_wire_leaves_its_column_above_any_later_node():
    graph = graphs.ripple(4)
    graph[2, 1], graph[3, 1], graph[3, 0] = 2, 3, 1
    _, x, wires, dots = drawn(graph)
    row = min(y for _, y in dots)
    assert (x[2], row, x[3], 2 * row) in wires
    assert (x[0], 2 * row, x[3], 3 * row) in wires


def test_nodes_of_one_column_and_level_do_not_hide_each_other():
    graph = graphs.sklansky(4)
    graph[2, 1], graph[3, 1] = 2, 3
    _, x, wires, dots = drawn(graph)
    assert len(set(dots)) == graphs.nodes(graph)
    assert [wire[:2] for wire in wires if len(wire) == 6] == [(x[2], 0), (x[3], 0)]
