import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.designs import Design, pareto
from jigwork.tasks.circuits.judging import credited, savings


def front(*points):
    return pareto(Design(None, area, delay, "") for delay, area in points)


RIVAL = front((1, 100), (2, 50), (8, 40))


def test_savings_worked_by_hand():
    # From 1 to 2 a fifth is saved, from 2 to 4 a tenth, from 4 to 8 two fifths, and at 8 a quarter.
    found = savings(front((0.5, 80), (2, 45), (4, 30), (9, 1)), RIVAL)
    assert found == pytest.approx((0.4, 0.1, (0.2 + 0.1 + 0.4) / 3, (0.2 + 2 * 0.1 + 4 * 0.4) / 7, 0.25))


def test_a_wide_step_of_the_rival_is_no_matched_saving():
    assert savings(front((1, 100), (1.99, 50), (8, 40)), RIVAL).matched == 0


def test_being_too_slow_saves_nothing_and_shows_in_the_least():
    assert savings(front((2, 25)), RIVAL) == pytest.approx((0.5, -1, 2 * 0.5 / 3, 6 * 0.5 / 7, 0.5))
    assert savings(front((9, 1)), RIVAL) == (-1, -1, 0, 0, -1)


def test_being_larger_is_a_negative_saving():
    assert savings(front((1, 110), (2, 20)), RIVAL).least == pytest.approx(-0.1)


def test_a_rival_of_one_design_is_met_at_its_delay():
    assert savings(front((1, 30), (3, 10)), front((2, 40))) == (0.25,) * 5


def test_our_sizing_of_a_classic_graph_counts_for_the_classics():
    ripple, other = graphs.CLASSICS["ripple"](8), graphs.add(graphs.CLASSICS["ripple"](8), 5, 4)
    ours = [Design(other, 95, 1, "anneal"), Design(ripple, 90, 2, "anneal")]
    classics = credited([Design(ripple, 100, 2, "ripple")], ours)
    assert [(design.area, design.origin) for design in classics] == [(90, "ripple")]


FRONTS = st.lists(st.tuples(st.integers(1, 30), st.integers(1, 99)), min_size=1).map(lambda p: front(*p))


@given(FRONTS, FRONTS)
def test_savings_agree_with_looking_at_every_whole_delay(ours, rival):
    def share(delay):
        mine, theirs = (min((d.area for d in f if d.delay <= delay), default=None) for f in (ours, rival))
        return None if mine is None else 1 - mine / theirs

    found, delays = savings(ours, rival), range(rival[0].delay, rival[-1].delay)
    assert found.least == min(-1 if share(d) is None else share(d) for d in [*delays, rival[-1].delay])
    if delays:
        shares = [share(delay) or 0 for delay in delays]
        assert found.linear_mean == pytest.approx(np.mean(shares))
        assert found.mean == pytest.approx(np.average(shares, weights=[math.log(1 + 1 / d) for d in delays]))
    assert savings(rival, rival) == (0,) * 5
