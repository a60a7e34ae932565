"""From a prefix graph to a netlist, quickly enough to be a reward."""

from jigwork.core.errors import InputError
from jigwork.tasks.circuits.designs import Design, Graph
from jigwork.tasks.circuits.engine.annealing import Climate
from jigwork.tasks.circuits.engine.bench import Bench
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.problem import Problem

MOVES_A_COLUMN = 3
MOST_MENDINGS, MOVES_A_MENDING = 40, 200
"""It goes on while a gate drives more than the library allows, as a heavy load on the outputs can cause."""
MIX = (0.15, 0.45, 0.6, 0.9, 1.0)


def map_graph(problem: Problem, graph: Graph) -> Netlist:
    """The graph in the smallest cells, with no buffers."""
    bench = Bench.of(problem)
    bench.put_graph(graph)
    netlist = bench.take("").netlist
    assert netlist is not None
    return netlist


def synthesise(problem: Problem, graph: Graph, weight: float) -> Design:
    """Map, size, buffer, clone and swap pins, to lower (1 - weight) ln area + weight ln delay."""
    bench = Bench.of(problem)
    bench.put_graph(graph)
    exchange = weight / (1 - weight)
    bench.relax(exchange)
    climate = Climate(exchange, 0.0, 0.4, 0.15, 0.9, MIX, refresh_every=100, tolerance=0.03)
    bench.anneal(MOVES_A_COLUMN * len(graph), climate, keeps_graph=True)
    for _ in range(MOST_MENDINGS):
        if bench.is_overloaded:
            bench.anneal(MOVES_A_MENDING * len(graph), climate._replace(focus=0.0), keeps_graph=True)
    if bench.is_overloaded:
        raise InputError(
            "no sizing keeps every gate within the library's max_capacitance; lower output_load_ff or "
            "wire_load_ff, or allow stronger buffers"
        )
    return bench.take("synthesis")
