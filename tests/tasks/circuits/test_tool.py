import numpy as np
import pytest

from jigwork.tasks.circuits import tool, verilog
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.library import BUFFER
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.proof import prove


def proved_front(problem, cache=None):
    designs = tool.tool_designs(problem, cache)
    prove(problem, [verilog.gate_netlist(problem, design.netlist) for design in designs])
    return designs


def test_the_architectures_survive_mapping_and_the_front_is_cached(osu018, tmp_path, monkeypatch):
    problem = Problem.of(CircuitsConfig(width=16, carry_in=True, liberty=osu018))
    designs = proved_front(problem, tmp_path)
    assert designs[0].origin != "ripple"
    assert designs[-1].origin == "ripple"
    assert designs[0].delay < designs[-1].delay / 2
    assert not any(design.graph.any() for design in designs)

    tuned = []
    monkeypatch.setattr(tool, "_tuned", lambda problem: tuned.append(problem) or designs)
    assert [d[1:4] for d in tool.tool_designs(problem, tmp_path)] == [d[1:4] for d in designs]
    assert not tuned
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:50])
    other = Problem.of(CircuitsConfig(width=16, carry_in=True, liberty=osu018, output_load_ff=50))
    for each in (problem, other):
        tool.tool_designs(each, tmp_path)
    assert tuned == [problem, other]


@pytest.mark.parametrize("kind", ["incrementer", "priority_encoder"])
def test_the_other_circuits_even_with_late_inputs_and_no_buffer(kind, osu018):
    arrival = tuple(np.linspace(0.3, 0, 6).tolist())
    config = CircuitsConfig(width=6, circuit=kind, liberty=osu018, dont_use=("*BUF*",), arrival_ns=arrival)
    problem = Problem.of(config)
    assert not problem.library.repeaters(BUFFER)
    assert min(design.delay for design in proved_front(problem)) > 0.3


def test_the_tool_is_told_when_inputs_arrive(osu018, monkeypatch):
    monkeypatch.setattr(tool, "MAPPINGS", ("map -G 250",))
    problem = Problem.of(CircuitsConfig(width=16, liberty=osu018, arrival_ns=(0,) * 5 + (2,) + (0,) * 10))
    told = tool.tool_designs(problem, None)[0]
    monkeypatch.setattr(tool, "_arrivals", lambda problem: "")
    assert told.delay < tool.tool_designs(problem, None)[0].delay
