import dataclasses
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.circuits.samples import random_graph
from jigwork.tasks.circuits import graphs, verilog
from jigwork.tasks.circuits import opensta as sta
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.liberty_writer import write_liberty
from jigwork.tasks.circuits.netlist import Circuit
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.proof import prove
from jigwork.tasks.circuits.synthesis import synthesise
from jigwork.tasks.circuits.timing import time_netlist

CIRCUITS = [("adder", False), ("adder", True), ("incrementer", False), ("priority_encoder", False)]


def cell_models(library):
    """Each cell's truth table as Verilog."""
    return "".join(
        f"module {c.name}(input {', '.join(c.inputs)}, output {c.output}); "
        f"assign {c.output} = 64'd{c.function} >> {{{', '.join(reversed(c.inputs))}}}; endmodule\n"
        for c in library.cells
    )


@pytest.mark.parametrize(("kind", "carry_in"), CIRCUITS)
def test_icarus_finds_that_both_versions_compute_the_operator(kind, carry_in, tmp_path):
    problem = Problem.of(CircuitsConfig(width=5, circuit=kind, carry_in=carry_in))
    circuit, graph = problem.circuit, random_graph(5 + carry_in, np.random.default_rng(1))
    wires = {"a": "i[4:0]", "b": "i[9:5]", "cin": "i[10]", "sum": "y", "grant": "y[4:0]", "valid": "y[5]"}
    pins = ", ".join(f".{port.name}({wires[port.name]})" for port in circuit.inputs + circuit.outputs)
    bench = f"""module bench; integer i; wire [5:0] y; {kind} dut({pins});
        initial for (i = 0; i < 2048; i = i + 1) #1 $display("%0d", y); endmodule\n"""
    i = np.arange(2048)
    a, b, cin = i & 31, i >> 5 & 31, i >> 10
    lowest = np.array([min((1 << k for k in range(5) if x >> k & 1), default=0) for x in a])
    wanted = {
        "adder": a + b + cin * carry_in,
        "incrementer": a + 1,
        "priority_encoder": lowest + 32 * (a > 0),
    }
    gates = verilog.gate_netlist(problem, synthesise(problem, graph, 0.7).netlist)
    assert "assign" not in gates
    for text in (
        verilog.operator(circuit),
        verilog.portable(circuit, graph),
        gates + cell_models(problem.library),
    ):
        (tmp_path / "all.v").write_text(f"`default_nettype none\n{bench}`default_nettype wire\n{text}")
        subprocess.run(["iverilog", "-s", "bench", "all.v"], cwd=tmp_path, check=True)
        printed = subprocess.check_output(["vvp", "a.out"], cwd=tmp_path, text=True)
        assert list(map(int, printed.split())) == wanted[kind].tolist()


@settings(max_examples=6)
@given(st.sampled_from(CIRCUITS), st.integers(4, 40), st.integers(0, 1000))
def test_any_graph_gives_versions_that_are_proved(circuit, width, seed):
    problem = Problem.of(CircuitsConfig(width=width, circuit=circuit[0], carry_in=circuit[1]))
    graph = random_graph(problem.circuit.columns, np.random.default_rng(seed))
    gates = verilog.gate_netlist(problem, synthesise(problem, graph, 0.5).netlist)
    prove(problem, [gates, verilog.portable(problem.circuit, graph)])


def test_the_portable_version_has_no_unused_signal():
    text = verilog.portable(Circuit("adder", 8), graphs.sklansky(8))
    wires = [line.split()[1].rstrip(";") for line in text.splitlines() if line.startswith("  wire")]
    assert "g_7_4" in wires
    assert all(text.count(wire) >= 3 for wire in wires)


def test_odd_names_stay_names_for_yosys_and_opensta(opensta):
    plain = Problem.of(CircuitsConfig(width=4))
    netlist = synthesise(plain, graphs.sklansky(4), 0.5).netlist
    cells = tuple(
        dataclasses.replace(cell, name=f"9{cell.name}-$x", output="output") for cell in plain.library.cells
    )
    library = dataclasses.replace(plain.library, cells=cells)
    library = dataclasses.replace(library, text=write_liberty(library))
    odd = dataclasses.replace(plain, library=library, driver=cells[plain.library.cells.index(plain.driver)])
    prove(odd, [verilog.gate_netlist(odd, netlist)])
    assert sta.delays(odd, [netlist]) == pytest.approx([time_netlist(plain, netlist).delay], rel=1e-4)


def test_constraints_are_in_the_units_of_the_library():
    config = CircuitsConfig(
        width=4, arrival_ns=(0, 0, 0.25, 0), required_ns=(1, 1, 1, 1, 0.5), wire_load_ff=0
    )
    problem = Problem.of(dataclasses.replace(config, output_load_ff=7))
    library = dataclasses.replace(problem.library, time_unit=1e-3, load_unit=1e-3)
    assert {
        "create_clock -name clock -period 2000",
        "set_input_delay 250 -clock clock [get_ports {b[2]}]",
        "set_output_delay 500 -clock clock [get_ports {sum[4]}]",
        "set_load 7 [all_outputs]",
        "set_load 0 [get_nets *]",
    } <= set(verilog.constraints(dataclasses.replace(problem, library=library), period_ns=2).splitlines())
