from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.circuits.samples import SURROUND, random_graph
from jigwork.core.errors import InputError
from jigwork.tasks.circuits import graphs, verilog
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.engine.annealing import Climate
from jigwork.tasks.circuits.engine.bench import Bench
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.proof import prove
from jigwork.tasks.circuits.simulation import simulate
from jigwork.tasks.circuits.splicing import spliced
from jigwork.tasks.circuits.synthesis import map_graph, synthesise
from jigwork.tasks.circuits.timing import time_netlist

CIRCUITS = [("adder", False), ("adder", True), ("incrementer", False), ("priority_encoder", False)]
MIX = (0.1, 0.2, 0.35, 0.5, 0.7)


@cache
def problem_of(**settings):
    return Problem.of(CircuitsConfig(**settings))


def assert_computes(problem, netlist):
    """On every input, for a few bits."""
    circuit, inputs = problem.circuit, np.arange(1 << netlist.sources)
    nets = simulate(problem.library, netlist, (inputs[:, None] >> np.arange(netlist.sources) & 1) > 0)
    mask = (1 << circuit.width) - 1
    a, b, carry = inputs & mask, inputs >> circuit.width & mask, inputs >> 2 * circuit.width
    wanted = {
        "adder": a + b + carry,
        "incrementer": a + 1,
        "priority_encoder": a & -a | (a > 0) << circuit.width,
    }
    assert (nets[:, netlist.outputs] @ (1 << np.arange(circuit.width + 1)) == wanted[circuit.kind]).all()


def shaken(problem, seed, temperature, keeps_graph=False, moves=3000):
    bench, graph = Bench.of(problem), random_graph(problem.circuit.columns, np.random.default_rng(seed))
    bench.put_graph(graph, seed)
    return graph, shaken_further(problem, temperature, keeps_graph, moves)


def shaken_further(problem, temperature=1.0, keeps_graph=False, moves=300):
    Bench.of(problem).anneal(moves, Climate(0.2, temperature, 0.3, 0.3, 0.3, MIX), keeps_graph)
    return Bench.of(problem).take("")


@settings(max_examples=60)
@given(st.sampled_from(CIRCUITS), st.integers(0, 10**6), st.sampled_from([0.0, 1.0, 4.0]), st.booleans())
def test_any_moves_leave_a_legal_graph_and_a_netlist_that_computes(circuit, seed, temperature, keeps_graph):
    problem = problem_of(width=7, circuit=circuit[0], carry_in=circuit[1])
    graph, design = shaken(problem, seed, temperature, keeps_graph)
    assert_computes(problem, design.netlist)
    assert graphs.is_legal(design.graph)
    assert design.area == pytest.approx(design.netlist.area(problem.library), abs=1e-2)
    assert design.delay == pytest.approx(time_netlist(problem, design.netlist).delay, rel=1e-5)
    if keeps_graph:
        assert ((design.graph == graph) | (design.graph == 0)).all()


@settings(max_examples=60)
@given(st.sampled_from(CIRCUITS), st.integers(0, 10**6), st.integers(2, 6))
def test_any_two_designs_splice_into_one_that_computes(circuit, seed, cut):
    problem = problem_of(width=7, circuit=circuit[0], carry_in=circuit[1])
    low, high = (shaken(problem, seed + i, 2.0, moves=1000)[1] for i in range(2))
    Bench.of(problem).put_design(spliced(low, high, cut))
    child = shaken_further(problem)
    assert_computes(problem, child.netlist)
    assert graphs.is_legal(child.graph)


@pytest.mark.parametrize(("circuit", "carry_in"), CIRCUITS)
def test_hot_annealing_of_the_widest_circuits_is_proved_right(real_liberty, circuit, carry_in):
    problem = problem_of(width=128, circuit=circuit, carry_in=carry_in, liberty=real_liberty)
    design = shaken(problem, 1, 3.0, moves=50_000)[1]
    prove(
        problem,
        [verilog.gate_netlist(problem, design.netlist), verilog.portable(problem.circuit, design.graph)],
    )


@pytest.mark.parametrize("kept", ["NAND2", "NOR2", "AND2", "OR2"])
@pytest.mark.parametrize(("circuit", "carry_in"), CIRCUITS)
def test_an_inverter_and_one_gate_suffice(kept, circuit, carry_in):
    names = [cell.name for cell in problem_of().library.cells]
    others = tuple(name for name in names if not name.startswith((kept, "INV")))
    problem = problem_of(width=5, circuit=circuit, carry_in=carry_in, dont_use=others)
    assert_computes(problem, synthesise(problem, graphs.CLASSICS["Sklansky"](5 + carry_in), 0.7).netlist)
    assert_computes(problem, shaken(problem, 0, 2.0)[1].netlist)


def test_incremental_timing_agrees_with_timing_from_scratch():
    bench = Bench.of(problem_of(width=32))
    bench.put_graph(graphs.CLASSICS["Sklansky"](32))
    before = bench.measure()[1]
    bench.anneal(5000, Climate(1.0, 0.5, 0.0, 0.0, 0.3, MIX, refresh_every=10**9, tolerance=1e-5), False)
    tracked = float(bench._state["now"]["latest"])
    assert tracked == pytest.approx(bench.measure()[1], rel=1e-4)
    assert tracked < 0.9 * before


def test_a_result_does_not_depend_on_what_the_bench_held_before():
    problem, graph = problem_of(width=16), graphs.CLASSICS["Sklansky"](16)
    first = synthesise(problem, graph, 0.6)
    shaken(problem, 3, 4.0)
    time_netlist(problem, first.netlist)
    assert synthesise(problem, graph, 0.6).labels.tolist() == first.labels.tolist()


def test_the_weight_trades_area_for_delay(real_liberty):
    problem, graph = problem_of(width=64, liberty=real_liberty), graphs.CLASSICS["Sklansky"](64)
    small, fast = (synthesise(problem, graph, weight) for weight in (0.05, 0.9))
    assert small.area < fast.area
    assert fast.delay < min(small.delay, 0.7 * time_netlist(problem, map_graph(problem, graph)).delay)


def test_a_load_that_no_cell_may_drive_is_refused(osu018):
    with pytest.raises(InputError, match="no buffer or inverter of the library may drive more than"):
        problem_of(liberty=osu018, output_load_ff=1e5)


@pytest.mark.parametrize(("weight", "load"), [(0.01, None), (0.5, None), (0.95, None), (0.05, 900.0)])
def test_no_gate_drives_more_than_the_library_allows(real_liberty, weight, load):
    problem = problem_of(width=128, liberty=real_liberty, output_load_ff=load)
    for graph in (graphs.CLASSICS["Sklansky"](128), random_graph(128, np.random.default_rng(0))):
        netlist = synthesise(problem, graph, weight).netlist
        loads = time_netlist(problem, netlist).load[netlist.sources :].max(axis=1)
        assert (loads <= [1.0001 * problem.library.cells[cell].max_load for cell in netlist.cells]).all()


def test_annealing_within_a_surround_keeps_the_circuit_whole(tmp_path):
    (tmp_path / "top.v").write_text(SURROUND)
    problem = problem_of(width=16, surround=tmp_path / "top.v")
    design = shaken(problem, 0, 3.0, moves=20_000)[1]
    prove(problem, [verilog.gate_netlist(problem, design.netlist)])
    assert design.delay == pytest.approx(time_netlist(problem, design.netlist).delay, rel=1e-5)
