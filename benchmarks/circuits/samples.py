"""The libraries, graphs and netlists that the benchmarks and the tests measure."""

import os
from pathlib import Path

import numpy as np

from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.designs import Graph
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.synthesis import synthesise

OSU018 = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")
SURROUND = """
module datapath (input clk, pick, input [15:0] x, y, z, output [16:0] total, output zero);
  reg [15:0] held;
  wire [16:0] sum;
  adder add (.a(pick ? x : held), .b(y ^ {z[15:8] & x[7:0], 8'b0}), .sum(sum));
  always @(posedge clk) held <= sum[15:0];
  assign total = sum;
  assign zero = sum[15:0] == 0;
endmodule
"""


def libraries() -> dict[str, Path]:
    if "JIGWORK_TEST_DATA" not in os.environ:
        raise SystemExit("set JIGWORK_TEST_DATA to the folder that holds circuits/sky130hd_tt.lib.gz")
    return {"sky130": Path(os.environ["JIGWORK_TEST_DATA"], "circuits/sky130hd_tt.lib.gz"), "osu018": OSU018}


def random_graph(columns: int, random: np.random.Generator) -> Graph:
    """A classic graph after up to `columns` random actions."""
    graph = list(graphs.CLASSICS.values())[random.integers(len(graphs.CLASSICS))](columns)
    for _ in range(random.integers(columns + 1)):
        allowed, act = [(graphs.addable, graphs.add), (graphs.deletable, graphs.delete)][random.integers(2)]
        if len(places := np.argwhere(allowed(graph))):
            graph = act(graph, *map(int, random.choice(places)))
    return graph


def random_netlist(problem: Problem, random: np.random.Generator) -> Netlist:
    """A random graph synthesised at a random weight, with none, some or all of its cells in random sizes."""
    netlist = synthesise(
        problem, random_graph(problem.circuit.columns, random), random.uniform(0.05, 0.95)
    ).netlist
    assert netlist
    kinds = [(len(cell.inputs), cell.function) for cell in problem.library.cells]
    sizes = {kind: [i for i, other in enumerate(kinds) if other == kind] for kind in set(kinds)}
    cells = netlist.cells.copy()
    for gate in np.flatnonzero(random.random(len(cells)) < random.choice([0, 0.2, 1])):
        choices = sizes[kinds[cells[gate]]]
        cells[gate] = choices[random.integers(len(choices))]
    return netlist._replace(cells=cells)
