"""From a prefix graph to a netlist, quickly enough to be a reward."""

from jigwork.tasks.circuits.designs import Design, Graph
from jigwork.tasks.circuits.engine.annealing import Climate
from jigwork.tasks.circuits.engine.bench import Bench
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.problem import Problem

MOVES_A_COLUMN = 16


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
    climate = Climate(weight / (1 - weight), 0.0, 0.3, 0.1, 0.8, (0.35, 0.5, 0.8, 0.9, 1.0), 100)
    bench.anneal(MOVES_A_COLUMN * len(graph), climate, keeps_graph=True)
    return bench.take("synthesis")
