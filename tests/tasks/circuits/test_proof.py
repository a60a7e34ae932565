import numpy as np
import pytest

from jigwork.core.errors import InputError, JigworkError
from jigwork.tasks.circuits import graphs, programs, proof, verilog
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.simulation import simulate
from jigwork.tasks.circuits.synthesis import synthesise


def test_exactly_the_miswired_netlists_that_add_wrongly_fail(real_liberty, monkeypatch):
    monkeypatch.setattr(proof, "BATCH", 8)
    problem, random = Problem.of(CircuitsConfig(width=4, liberty=real_liberty)), np.random.default_rng(0)
    good = synthesise(problem, graphs.sklansky(4), 0.5).netlist
    netlists = [good]
    for gate in random.integers(len(good.cells), size=14):
        inputs = good.inputs.copy()
        inputs[gate, 0] = random.integers(good.sources + gate)
        netlists.append(good._replace(inputs=inputs))
    i = np.arange(256)
    vectors = (i[:, None] >> np.arange(8) & 1).astype(bool)
    sums = [simulate(problem.library, n, vectors)[:, n.outputs] @ (1 << np.arange(5)) for n in netlists]
    wrong = [f"design {k + 1}" for k, found in enumerate(sums) if (found != (i & 15) + (i >> 4)).any()]
    assert 10 < len(wrong) < len(netlists)
    with pytest.raises(JigworkError, match=f"failed for {', '.join(wrong)}: .* differs"):
        proof.prove(problem, [verilog.gate_netlist(problem, netlist) for netlist in netlists])


def test_a_fault_that_only_a_carry_through_all_128_bits_shows_fails():
    problem = Problem.of(CircuitsConfig(width=128, carry_in=True))
    graph = graphs.sklansky(129)
    good = verilog.portable(problem.circuit, graph)
    bad = good.replace("assign sum[128] = g_128_0", "assign sum[128] = g_128_0 & ~(&(a ^ b))")
    gates = verilog.gate_netlist(problem, synthesise(problem, graph, 0.5).netlist)
    with pytest.raises(JigworkError, match=r"failed for bad\.v: bad\.v differs"):
        proof.prove(problem, [good, bad, gates], ["good.v", "bad.v", "gates.v"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("endmodule", "", "Yosys refuses design 2"),
        ("module adder", "module other", "Yosys refuses design 2"),
        ("assign sum[0] = p_0_0;", "", "Yosys refuses design 2"),
        ("endmodule", "assign g_0_0 = a[1] | b[1]; endmodule", "Yosys refuses design 2"),
        ("assign g_0_0 = a[0] & b[0];", "mystery m (.A(a[0]), .Y(g_0_0));", "design 2"),
        ("a[0] & b[0]", "a[0] & g_3_0", "design 2"),
        ("output [4:0]", "output [5:0]", "design 2"),
        ("input [3:0] a", "input [4:0] a", "design 2 has other ports"),
    ],
)
def test_what_is_not_a_whole_circuit_fails(old, new, message):
    problem = Problem.of(CircuitsConfig(width=4))
    good = verilog.portable(problem.circuit, graphs.ripple(4))
    with pytest.raises(JigworkError, match=message):
        proof.prove(problem, [good, good.replace(old, new)])


def test_a_proof_that_gives_up_fails(monkeypatch):
    monkeypatch.setattr(proof, "MAX_BDD_NODES", 5)
    problem = Problem.of(CircuitsConfig(width=8))
    with pytest.raises(JigworkError, match="could not be shown equal"):
        proof.prove(problem, [verilog.portable(problem.circuit, graphs.ripple(8))])


def test_without_pyosys_the_install_line_is_given(monkeypatch):
    problem = Problem.of(CircuitsConfig(width=4))
    monkeypatch.setattr(programs.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install ".\[circuits\]"'):
        proof.prove(problem, [verilog.operator(problem.circuit)])
