import copy
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from jigwork.core.errors import InputError
from jigwork.pool.keys import digest

# Few values, so that near misses are common.
LEAVES = st.sampled_from([None, True, False, 0, 1, 0.0, -0.0, 1.0, "", "1", "11", b"", b"1"]) | arrays(
    st.sampled_from(["u1", "i1", "f4"]), array_shapes(min_dims=0, min_side=0, max_side=2), elements=st.just(0)
)
CONTENTS = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["", "1", 1]), inner),
    max_leaves=5,
)


def spelt(value):
    if isinstance(value, dict):
        return sorted((repr(key), spelt(item)) for key, item in value.items()), "dict"
    if isinstance(value, list):
        return [spelt(item) for item in value], "list"
    return repr(value), getattr(value, "dtype", None), getattr(value, "shape", None)


@given(st.lists(CONTENTS, min_size=2, max_size=12))
def test_keys_are_equal_exactly_when_contents_are(contents):
    for a, b in itertools.product(contents, copy.deepcopy(contents)):
        assert (digest(a) == digest(b)) == (repr(spelt(a)) == repr(spelt(b)))


def test_lookalikes_differ():
    contents = [1, "1", b"1", 1.0, True, [1], (1,), [[1]], np.int64(1), np.array(1), np.array([1])]
    contents += [["a", "b"], ["ab"], ["ab", ""], {"a": "b"}, {1: 0}, {"1": 0}, 1 << 70, "\udc80"]
    contents += [np.zeros(shape, kind) for shape in [4, (2, 2), (4, 1)] for kind in ["<i4", ">i4", "f4"]]
    assert len(set(map(digest, contents))) == len(contents)


def test_order_of_keys_and_memory_layout_do_not_matter():
    grid = np.arange(6).reshape(2, 3)
    assert digest({"a": grid, "b": 1}) == digest({"b": 1, "a": np.asfortranarray(grid)})


@pytest.mark.parametrize("content", [object(), {1}, np.array([None]), np.ma.array([1], mask=[True])])
def test_what_has_no_sure_key_is_refused(content):
    with pytest.raises(InputError, match="cannot hold"):
        digest([content])
