import json
import os
import pickle
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.circuits.samples import random_netlist
from jigwork.core.errors import InputError, JigworkError
from jigwork.core.pool_config import PoolConfig
from jigwork.pool.pool import Pool
from jigwork.tasks.circuits import command, graphs, verilog
from jigwork.tasks.circuits.abc_process import AbcProcess
from jigwork.tasks.circuits.cell_mapper import read_blif, write_blif
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.evaluators import make_evaluator
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.proof import prove
from jigwork.tasks.circuits.simulation import simulate

GRAPH = graphs.sklansky(8)


def evaluator(**options):
    config = CircuitsConfig(**{"width": 8} | options)
    return make_evaluator(config, Problem.of(config))


@pytest.fixture
def flow(tmp_path, monkeypatch):
    """Makes a command evaluator of a shell script in the working folder."""
    monkeypatch.chdir(tmp_path)

    def make(body, arguments=""):
        (tmp_path / "my flow").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "my flow").chmod(0o755)
        return evaluator(evaluator="command", command=f"'./my flow' {arguments}")

    return make


def test_abc_trades_area_for_delay_and_keeps_the_function(real_liberty):
    abc = evaluator(width=16, evaluator="abc", liberty=real_liberty, output_load_ff=40)
    small, fast = (abc.design(graphs.sklansky(16), weight, "Sklansky") for weight in (0.02, 0.98))
    assert small.area < fast.area
    assert fast.delay < small.delay
    prove(abc.problem, [verilog.gate_netlist(abc.problem, design.netlist) for design in (small, fast)])
    abc._mapper.abc.close()
    assert abc.design(graphs.sklansky(16), 0.98, "Sklansky")[1:4] == fast[1:4]


def test_a_worker_rebuilds_the_evaluator_and_gives_the_same_figures(osu018):
    abc = evaluator(evaluator="abc", liberty=osu018)
    design = abc.design(GRAPH, 0.5, "")
    assert len(pickle.dumps(abc.tool)) < 3000
    with Pool(abc.tool, PoolConfig(workers=1)) as pool:
        assert pool.map([(GRAPH, 0.5)]) == [(design.area, design.delay)]


def test_the_cache_key_follows_content_and_not_paths(osu018, tmp_path):
    moved = shutil.copy(osu018, tmp_path / "moved.lib")
    assert evaluator(liberty=moved).tool[:3] == evaluator(liberty=osu018).tool[:3]
    changes = [{}, {"dont_use": ("INVX8",)}, {"wire_load_ff": 3}, {"output_load_ff": 3}, {"evaluator": "abc"}]
    changes += [{"driving_cell": "INVX1"}, {"arrival_ns": (0.1,) * 8}, {"carry_in": True}, {"liberty": None}]
    assert len({repr(evaluator(**{"liberty": osu018} | each).tool[:3]) for each in changes}) == len(changes)


def test_judging_takes_opensta_if_it_is_there(opensta, tmp_path, monkeypatch):
    builtin = evaluator()
    design = builtin.design(GRAPH, 0.5, "Sklansky")
    for timer in ("OpenSTA", "jigwork's own timer"):
        (judged,) = builtin.judge([design._replace(delay=99.0)])
        assert (builtin.timer, judged.delay) == (timer, pytest.approx(design.delay, rel=1e-3))
        monkeypatch.setenv("PATH", str(tmp_path))


def test_a_command_gets_its_files_and_its_own_figures_stand(flow, tmp_path):
    (tmp_path / "factor").write_text("3")
    body = """grep -q 'module adder' "$1" && grep -q create_clock "$3" && grep -q library "$4" || exit 1
        echo a log; touch litter; echo "$(grep -c assign "$2")$(cat "${6#--factor=}") $5"; echo bye >&2"""
    judge = flow(body, "{netlist} {portable} {sdc} {liberty} {weight} --factor=factor")
    design = judge.design(GRAPH, 0.25, "Sklansky")
    assigns = verilog.portable(judge.problem.circuit, GRAPH).count("assign")
    assert (design.area, design.delay) == (10 * assigns + 3, 0.25)
    assert pickle.loads(pickle.dumps(judge.tool)).measure((GRAPH, 0.25)) == design[1:3]
    judged = judge.judge([design, design._replace(graph=np.zeros_like(GRAPH))])
    assert [d[1:3] for d in judged] == [design[1:3], (13, 0.5)]
    assert not (tmp_path / "litter").exists()


def test_a_command_is_known_by_the_content_of_its_files(flow, tmp_path):
    keys = []
    for body, data in [("echo 1 1", "a"), ("echo 1 1", "b"), ("echo 2 1", "b"), ("echo 1 1", "a")]:
        (tmp_path / "data").write_text(data)
        keys.append(repr(flow(body, "data").tool[:3]))
    assert len(set(keys)) == 3
    assert str(tmp_path) not in keys[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("echo no licence >&2; exit 3", r"my flow ended with status 3:\s+no licence"),
        ("echo 12 fast", r"(?s)must end its output with .*12 fast"),
        ("true", "printed nothing"),
        ("exec sleep 60", "stopped after"),
    ],
)
def test_a_failed_command_shows_its_own_words(flow, body, message, monkeypatch):
    if "sleep" in body:
        monkeypatch.setattr(command, "SECONDS", 0.1)
    with pytest.raises(JigworkError, match=message):
        flow(body).design(GRAPH, 0.5, "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("./absent", "neither on PATH nor in"),
        (" ", "is empty"),
        ("./plain", "chmod"),
        ("echo 'open", "no closing quotation"),
        ("echo {netlsit}", "did you mean 'netlist'"),
        ("echo {surround}", "no surround"),
    ],
)
def test_a_bad_command_is_refused_at_once(line, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain").touch()
    with pytest.raises(InputError, match=message):
        evaluator(evaluator="command", command=line)


@given(st.floats(1e-9, 1e9), st.floats(1e-9, 1e9), st.text())
def test_figures_are_read_from_the_last_line(area, delay, log):
    for line in (f"{area} {delay}", f" {area},\t{delay}\r", json.dumps({"delay_ns": delay, "area": area})):
        assert command.read_figures(f"{log}\n{line}\n\n") == (area, delay)


@pytest.mark.parametrize("line", ["1", "1 2 3", "0 1", "1 nan", "inf 1", '{"area": 1}', "{", "1,5 2,5"])
def test_other_lines_give_no_figures(line):
    assert command.read_figures(f"1 2\n{line}") is None


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_blif_in_any_order_is_read_as_the_same_circuit(seed):
    problem, random = Problem.of(CircuitsConfig(width=6)), np.random.default_rng(seed)
    netlist, vectors = random_netlist(problem, random), random.random((64, 12)) < 0.5
    lines = write_blif(netlist).splitlines()
    read = read_blif("\n".join(random.permutation(lines)).replace(" o=", " \\\n o="))
    before, after = (simulate(problem.library, n, vectors)[:, n.outputs] for n in (netlist, read))
    assert sorted(read.cells) == sorted(netlist.cells)
    assert (before == after).all()


def test_an_abc_that_ends_or_hangs_is_an_error_and_leaves_nothing():
    with pytest.raises(JigworkError, match="ABC crashed"):
        AbcProcess()("quit")
    abc = AbcProcess(seconds=0.2)
    os.mkfifo(abc.folder / "never.blif")
    with pytest.raises(JigworkError, match="ABC was stopped after"):
        abc("read_blif never.blif")
    assert not abc.is_running
    assert not abc.folder.exists()
