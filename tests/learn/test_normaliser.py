import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jigwork.core.contracts import Inputs
from jigwork.learn.normaliser import Moments, measured, normalise

measure = jax.jit(measured)


@given(st.integers(0, 1000), st.sampled_from([0.0, 1e3]), st.sampled_from([1e-1, 1.0, 1e6]))
def test_moments_taken_in_parts_are_those_of_the_rows_that_count(seed, offset, spread):
    random = np.random.default_rng(seed)
    rows, counts = np.float32(offset + spread * random.normal(size=(5, 8, 2))), random.random((5, 8)) < 0.7
    counts[seed % 5] = False
    moments = Moments.empty(2)
    for part, weights in zip(rows, np.float32(counts), strict=True):
        moments = measure(moments, part, weights)
    kept = np.float64(rows[counts])
    assert np.array(moments.mean) == pytest.approx(kept.mean(axis=0), abs=spread / 100)
    assert np.array(moments.variance) == pytest.approx(kept.var(axis=0), rel=0.01)


def test_a_constant_stays_near_zero_an_outlier_is_clipped_and_flags_are_left_alone():
    rows = np.float32([[1234.567, 0, 1], [1234.567, 2, 1], [1234.567, 1, 1]] * 33)
    moments = measured(Moments.empty(2), rows, np.ones(99, np.float32))
    found = normalise(moments, Inputs(np.float32([1234.567, 1e9, 1]))).features
    assert found.tolist() == pytest.approx([0, 10, 1], abs=0.1)
