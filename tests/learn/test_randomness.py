import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

from jigwork.learn.randomness import hashed_key

COUNT = 20_000
KEY = hashed_key(jnp.array([1, 0], jnp.uint32))
FAMILIES = {
    "seeds": lambda: jax.vmap(lambda n: hashed_key(jnp.stack([jnp.uint32(1), n])))(
        jnp.arange(COUNT, dtype=jnp.uint32)
    ),
    "folds": lambda: jax.vmap(lambda n: jax.random.fold_in(KEY, n))(jnp.arange(COUNT)),
    "splits": lambda: jax.random.split(KEY, COUNT),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_neighbouring_keys_draw_independent_uniform_numbers(family):
    numbers = np.array(jax.vmap(lambda key: jax.random.uniform(key, (4,)))(FAMILIES[family]()))
    pairs = [
        (numbers[:, 0], numbers[:, 1]),
        (numbers[:, 2], numbers[:, 3]),
        (numbers[::2, 0], numbers[1::2, 0]),
    ]
    for pair in pairs:
        counts = np.histogram2d(*pair, bins=16, range=[(0, 1)] * 2)[0]
        assert scipy.stats.chisquare(counts.ravel()).pvalue > 1e-3


def test_normal_draws_are_normal():
    assert scipy.stats.kstest(np.array(jax.random.normal(KEY, (COUNT,))), "norm").pvalue > 1e-3
