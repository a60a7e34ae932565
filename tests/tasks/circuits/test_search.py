from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.designs import Design, pareto, restore
from jigwork.tasks.circuits.front import STEP, thinned
from jigwork.tasks.circuits.judging import area_at, savings
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.timing import time_netlist
from jigwork.training.runs import resolve


def searched(steps, settings, stops=(), **learner):
    """The front and the classics. At each of `stops` it is saved, and a new search goes on from that."""
    config, task = resolve("circuits", settings, None, "anneal", learner, 0, steps)
    saved = None
    for until in (*stops, steps):
        with closing(task.search(config, None)) as search:
            search.start(saved)
            while search.advance(until, lambda: False)[0] < until:
                pass
            saved = search.save()
    return [restore(saved, name, task.problem.library) for name in ("front", "classics")]


def figures(designs):
    return [(design.area, design.delay, design.origin) for design in designs]


def test_annealing_beats_the_classic_graphs_and_is_never_worse():
    front, classics = searched(1500, {"width": 16})
    saved = savings(front, pareto(classics))
    assert saved.least >= 0
    assert saved.mean > 0.02
    for design in classics:
        assert (design.graph == graphs.CLASSICS[design.origin](16)).all()


@pytest.mark.parametrize("moves", ["all", "actions"])
def test_the_designs_depend_on_neither_threads_nor_stops(moves):
    whole = searched(1100, {"width": 6}, moves=moves, threads=1)
    broken = searched(1100, {"width": 6}, stops=(500,), moves=moves, threads=3)
    assert list(map(figures, whole)) == list(map(figures, broken))


def test_a_walk_takes_no_design_from_the_classics():
    front, classics = searched(300, {"width": 8}, moves="actions")
    assert {design.origin for design in front} == {"anneal"}
    assert {design.origin for design in classics} == set(graphs.CLASSICS)


@pytest.mark.parametrize(
    "times", [{"arrival_ns": [0.0] * 8 + [0.08] + [0.0] * 7}, {"required_ns": [1.0] * 16 + [0.92]}]
)
def test_the_search_fits_its_designs_to_the_times(times):
    problem = Problem.of(CircuitsConfig(width=16, **times))
    fitted, plain = (searched(1000, {"width": 16} | extra)[0] for extra in (times, {}))
    assert fitted[0].delay < 0.97 * min(time_netlist(problem, design.netlist).delay for design in plain)


def test_an_outside_evaluator_gives_the_figures_and_the_netlists():
    settings = {"width": 6, "evaluator": "abc"}
    front, classics = searched(90, settings, stops=(30,))
    problem = Problem.of(CircuitsConfig(**settings))
    assert {design.origin for design in classics} == set(graphs.CLASSICS)
    assert savings(front, pareto(classics)).least >= 0
    for design in front:
        assert design.labels is None
        assert design.delay == pytest.approx(time_netlist(problem, design.netlist).delay)


points = st.lists(st.tuples(st.integers(1000, 1100), st.integers(1, 60)), min_size=1, max_size=40)


@given(points, points)
def test_thinning_loses_little_area_and_no_contest(ours, theirs):
    front, rival = (pareto(Design(None, area, delay, "") for area, delay in each) for each in (ours, theirs))
    kept, delays = thinned(front, [rival]), np.arange(1, 62)
    whole, thin, other = (area_at(designs, delays) for designs in (front, kept, rival))
    assert (kept[0], kept[-1]) == (front[0], front[-1])
    assert (thin * (1 - STEP) <= whole).all()
    assert (thin <= other)[whole <= other].all()
