"""The search for the fewest nodes, against published counts and Snir's bound."""

import json
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jigwork.core.contracts import Saved
from jigwork.tasks.circuits import designs, fewest, graphs
from jigwork.tasks.circuits.fewest_moves import Leg, Walk, anneal


def searched(columns, depth, until, seed=0, threads=1, saved=None):
    with closing(fewest.SizeSearch(columns, depth, seed, threads)) as search:
        search.start(saved)
        step = 0
        while step < until:
            step, _ = search.advance(until, bool)
        arrays, notes = search.save()
    return Saved(arrays, json.loads(json.dumps(notes)))


def best(saved):
    (design,) = designs.restore(saved, "front", None)
    assert graphs.is_legal(design.graph)
    assert design[1:4] == (graphs.nodes(design.graph), graphs.depth(design.graph), "anneal")
    return design


@pytest.mark.parametrize(
    ("columns", "depth", "published"),
    [
        *[(32, 5, 74), (32, 6, 56)],
        *[(64, 6, 167), (64, 7, 126), (64, 8, 118), (64, 9, 117), (64, 10, 116)],
        *[(128, 7, 364), (128, 8, 273), (128, 9, 248), (128, 10, 244)],
    ],
)
def test_the_published_counts_are_matched_within_a_tenth_of_the_default_budget(columns, depth, published):
    design = best(searched(columns, depth, fewest.steps(columns) // 10))
    assert len(design.graph) == columns
    assert design.area <= published
    assert design.delay <= depth


@pytest.mark.parametrize(("columns", "depth", "nodes"), [(4, 2, 4), (4, 1000, 3), (33, 6, 58), (50, 30, 68)])
def test_it_ends_at_snirs_bound_whatever_the_budget(columns, depth, nodes):
    saved = searched(columns, depth, 10**15)
    assert best(saved).area == nodes


def test_the_first_save_has_a_design_within_the_depth_and_the_classics():
    saved = searched(129, 8, 0)
    assert best(saved).delay <= 8
    classics = designs.restore(saved, "classics", None)
    assert [design.origin for design in classics] == list(graphs.CLASSICS)
    assert classics[0][1:3] == (128, 128)


def test_the_result_depends_on_the_seed_but_not_on_threads_or_on_a_pause():
    whole = searched(40, 6, 8000)
    resumed = searched(40, 6, 8000, threads=3, saved=searched(40, 6, 3000, threads=2))
    assert resumed.notes == whole.notes
    np.testing.assert_equal(resumed.arrays, whole.arrays)
    assert searched(40, 6, 8000, seed=1).notes != whole.notes
    midway = searched(40, 6, 8000, saved=searched(40, 6, 6000))
    np.testing.assert_equal(midway.arrays, whole.arrays)


def test_in_a_hurry_it_returns_after_one_round():
    with closing(fewest.SizeSearch(64, 6, 0, None)) as search:
        search.start(None)
        step, figures = search.advance(10**9, lambda: True)
        assert (step, figures) == (fewest.ROUND_STEPS, {"train/nodes": best(search.save()).area})


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(4, 129), st.sampled_from(list(graphs.CLASSICS)), st.integers(0, 8), st.floats(0.1, 5))
def test_any_walk_stays_legal_and_within_the_depth_with_no_idle_node(columns, start, spare, temperature):
    walk = Walk(graphs.CLASSICS[start](columns))
    leg = Leg(columns, graphs.depth(walk.graph), spare, temperature, 20_000, columns**2)
    for seed in np.random.SeedSequence(columns).spawn(3):
        walk, found = anneal(walk, leg, seed)
        assert columns - spare <= len(walk.graph) <= columns
        for graph in [walk.graph] if found is None else [walk.graph, found]:
            assert graphs.is_legal(graph)
            assert graphs.depth(graph) <= leg.depth
            assert graphs.fanouts(graph)[:, 1:][graph[:, 1:] != 0].all()
        if len(walk.graph) == columns:
            assert graphs.nodes(found) <= graphs.nodes(walk.graph)
