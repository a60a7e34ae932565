import dataclasses

import pytest

from benchmarks.circuits.timing import disagreements
from jigwork.core.errors import InputError, JigworkError
from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits import opensta as sta
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.synthesis import map_graph
from jigwork.tasks.circuits.timing import time_netlist


def test_our_delays_are_within_two_percent_on_200_random_netlists(real_liberty, opensta):
    percents = disagreements(real_liberty)
    assert len(percents) == 200
    assert percents.max() < 2


def test_an_error_that_opensta_goes_on_from_is_shown_and_leaves_no_file(opensta, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    problem = Problem.of(CircuitsConfig(width=4))
    netlist = map_graph(problem, graphs.ripple(4))
    name = problem.library.cells[netlist.cells[0]].name
    library = dataclasses.replace(problem.library, text=problem.library.text.replace(name, "gone"))
    with pytest.raises(JigworkError, match=f"(?s)OpenSTA could not time.*{name}"):
        sta.delays(dataclasses.replace(problem, library=library), [netlist])
    assert not list(tmp_path.iterdir())


def test_without_opensta_the_install_line_is_given(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    problem = Problem.of(CircuitsConfig(width=4))
    with pytest.raises(InputError, match="apt install opensta"):
        sta.delays(problem, [map_graph(problem, graphs.ripple(4))])


def test_a_library_in_picoseconds_and_femtofarads(osu018, opensta, tmp_path):
    text = osu018.read_text().replace('"1ns"', '"1ps"').replace("(1,pf)", "(1,ff)")
    (tmp_path / "small units.lib").write_text(text)
    config = CircuitsConfig(width=4, liberty=tmp_path / "small units.lib", arrival_ns=(0, 1e-4, 0, 3e-4))
    problem = Problem.of(dataclasses.replace(config, wire_load_ff=0.01))
    assert (problem.library.time_unit, problem.library.load_unit) == pytest.approx((1e-3, 1e-3))
    netlist = map_graph(problem, graphs.ripple(4))
    assert sta.delays(problem, [netlist]) == pytest.approx([time_netlist(problem, netlist).delay], rel=2e-3)
