import numpy as np
import pytest

from benchmarks.circuits.samples import SURROUND
from jigwork.core.errors import InputError
from jigwork.tasks.circuits import graphs, surround, surround_logic, verilog
from jigwork.tasks.circuits import opensta as sta
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.netlist import Port, bits
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.simulation import simulate
from jigwork.tasks.circuits.synthesis import synthesise
from jigwork.tasks.circuits.timing import time_netlist

HEAD = "module top (input [3:0] x, y, output [4:0] s);\n"
PLAIN = "adder u (.a(x), .b(y), .sum(s));\n"


@pytest.fixture
def read(tmp_path):
    def problem(text, name="my logic.v", **options):
        (tmp_path / name).write_text(text)
        return Problem.of(CircuitsConfig(**{"width": 4} | options, surround=tmp_path / name))

    return problem


def check_timing(problem):
    """The nets are apart as `Surround` demands, and OpenSTA agrees with us on the whole."""
    around = problem.surround
    assert len(set(around.netlist.outputs)) == len(around.netlist.outputs)
    assert around.netlist.sources == len(bits(around.inputs + problem.circuit.outputs))
    assert len(around.netlist.outputs) == len(bits(problem.circuit.inputs + around.outputs))
    netlist = synthesise(problem, graphs.sklansky(problem.circuit.columns), 0.5).netlist
    assert sta.delays(problem, [netlist]) == pytest.approx([time_netlist(problem, netlist).delay], rel=1e-3)


def test_the_logic_is_kept_and_registers_are_cut(read, osu018):
    problem = read(SURROUND, width=16, liberty=osu018)
    around = problem.surround
    assert verilog.surround_netlist(problem) == verilog.surround_netlist(
        read(SURROUND, width=16, liberty=osu018)
    )
    vectors = np.random.default_rng(0).random((200, around.netlist.sources)) < 0.5
    vectors[0] = False

    def words(ports, values):
        parts = np.split(values, np.cumsum([len(port.bits) for port in ports])[:-1], axis=1)
        return {
            port.name: part @ (1 << np.arange(part.shape[1])) for port, part in zip(ports, parts, strict=True)
        }

    given = words(around.inputs + problem.circuit.outputs, vectors)
    nets = simulate(problem.library, around.netlist, vectors)
    found = words(problem.circuit.inputs + around.outputs, nets[:, around.netlist.outputs])
    wanted = {
        "a": np.where(given["pick"], given["x"], given["register_q"]),
        "b": given["y"] ^ (given["z"] & given["x"] << 8),
        "total": given["sum"],
        "zero": given["sum"] & 0xFFFF == 0,
        "register_d": given["sum"] & 0xFFFF,
    }
    np.testing.assert_equal(found, wanted)


def test_bare_wiring_needs_no_gate(read, opensta):
    problem = read(f"{HEAD}{PLAIN}endmodule")
    assert not len(problem.surround.netlist.cells)
    check_timing(problem)


@pytest.mark.parametrize("dont_use", [(), ("*BUF*",)])
def test_shared_constant_and_open_bits_and_odd_names(read, opensta, osu018, dont_use):
    text = r"""
    module adder (input [3:0] a, b, input cin, output [4:0] sum); helper h (); endmodule
    module helper; endmodule
    (* keep_hierarchy *) module inner (input [3:0] p, q, output [4:0] r); adder u (p, q, 0, r); endmodule
    module \top$[1] (input [4:1] \in.x , input n9, circuit, output [7:0] \wire , output same, never, again);
      wire [4:0] r;
      inner i (.p({2'b01, n9, n9}), .q(\in.x  & {4{circuit}}), .r(r));
      assign \wire = {r[3], r[3:0], 2'b0, n9};
      assign same = \in.x [1] & circuit, never = (n9 & circuit) & (~n9 & r[0]);
      assign again = (n9 & r[1]) | (n9 & ~r[1]);
    endmodule"""
    problem = read(text, carry_in=True, liberty=osu018, dont_use=dont_use)
    assert problem.surround.inputs[-1] == Port("tied", 3)
    assert [port.name for port in problem.surround.outputs][:6] == [
        *(f"wire_{i}" for i in range(3, 8)),
        "same",
    ]
    check_timing(problem)


def test_systemverilog_with_an_include_a_reset_and_an_open_output(read, opensta, tmp_path):
    (tmp_path / "sizes.svh").write_text("`define N 4\n")
    text = """`include "sizes.svh"
    module arbiter (input logic clk, reset, enable, input logic [`N-1:0] asks, output logic [`N-1:0] chosen);
      logic [`N-1:0] grant;
      priority_encoder pick (.a(asks & ~chosen), .grant, .valid());
      always_ff @(posedge clk or posedge reset) if (reset) chosen <= 0; else if (enable) chosen <= grant;
    endmodule"""
    problem = read(text, "arbiter.sv", circuit="priority_encoder")
    assert problem.surround.outputs == [Port("register_d", 4)]
    check_timing(problem)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("assign s = x + y;", r"no top module instantiates `adder`.*sum\[4:0\]"),
        (PLAIN + "adder v (.a(y), .b(x), .sum());", "has 2 instances, u, v"),
        ("adder u (.a(x[2:0]), .b(y), .sum(s));", "3 bits on its port a, which takes 4"),
        ("adder u (.a(x), .sum(s));", "0 bits on its port b"),
        ("adder u (.a(x), .b(y), .cin(x[0]), .sum(s));", "does not have a port named 'cin'"),
        ("adder u (.a(x), .b(y & s[3:0]), .sum(s));", "loops back"),
        ("wire w = x[0] ^ (w & y[0]); adder u (.a({x[3:1], w}), .b(y), .sum(s));", "combinational loop"),
        ("adder u (.a(x), .b(y), .sum()); assign s = x;", "no output of `adder` reaches"),
        (PLAIN + "assign s[0] = x[0] & y[0];", "two drivers"),
        (PLAIN + "absent v (x);", "absent.* is not part of the design"),
        ("adder u (.a(x) .b(y));", r"my logic\.v:2: ERROR: syntax error"),
        (f"{PLAIN}endmodule {HEAD.replace('top', 'other')}{PLAIN}", "other and top each hold"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, body, message):
    with pytest.raises(InputError, match=rf"(?s)surround: .*my logic\.v: .*{message}"):
        read(f"{HEAD}{body}\nendmodule\n")


def test_too_many_gates_are_refused(read, monkeypatch):
    monkeypatch.setattr(surround, "MAX_GATES", 10)
    with pytest.raises(InputError, match="gates; keep only the logic near"):
        read(f"{HEAD}adder u (.a(x * y), .b(y), .sum(s)); endmodule")


def test_too_many_ports_are_refused(read):
    head = HEAD.replace("(", "(input [4000:0] bus, output [4000:0] through, ", 1)
    with pytest.raises(InputError, match="over 4,000 port and register bits"):
        read(f"{head}{PLAIN}assign through = bus; endmodule")


def test_logic_that_takes_yosys_too_long_is_refused(read, monkeypatch):
    monkeypatch.setattr(surround_logic, "SECONDS", 0.001)
    with pytest.raises(InputError, match=r"Yosys was stopped after .* keep only the logic near"):
        read(f"{HEAD}{PLAIN}endmodule")
