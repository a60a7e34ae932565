import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from jigwork.core.contracts import Metric
from jigwork.report.page import render_page
from jigwork.report.statistics import estimate


@given(st.integers(0, 50), st.integers(0, 50))
def test_a_rates_interval_is_the_exact_binomial_one(hits, misses):
    found = estimate(np.array([1.0] * hits + [0.0] * misses), is_rate=True)
    if hits + misses:
        test = scipy.stats.binomtest(hits, hits + misses)
        assert found == pytest.approx((test.statistic, *test.proportion_ci()), abs=1e-9)
    else:
        assert found == (None, None, None)


def test_a_means_interval_is_students_and_skips_nan():
    assert estimate(np.array([1, 2, np.nan, 3]), is_rate=False) == pytest.approx(
        (2, -0.4841, 4.4841), abs=1e-4
    )


def test_a_runs_name_stays_text():
    estimates = {"policy": {"success": estimate(np.ones(3), True)}}
    page = render_page("t", "<script>x</script>", [Metric("success", "", True)], estimates, [], [])
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
