import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from jigwork.core.contracts import Sizes
from jigwork.learn.es import Es, ascent, centred_ranks
from jigwork.learn.es_config import EsConfig

KEY = jax.random.key(0)


def test_ranks_and_the_ascent_match_hand_worked_values():
    returns = jnp.array([7.0, -100.0, 3.0, 3.0])
    assert centred_ranks(returns).tolist() == [0.5, -0.5, 0, 0]
    assert ascent(returns, jnp.array([[2.0, -4.0], [100.0, 100.0]])).tolist() == [1, -2]


def test_a_pair_with_an_unscored_episode_moves_nothing():
    assert ascent(jnp.array([2.0, 1.0, jnp.nan, 9.0]), jnp.eye(2)).tolist() == pytest.approx([1 / 6, 0])


def test_members_mirror_each_other_and_do_not_depend_on_who_else_is_asked_for():
    es = Es(EsConfig(layers=()))
    actor = es.actor(es.init(KEY, Sizes(3, 0, 1)))
    flat = jax.vmap(lambda member: ravel_pytree(member)[0])
    members = np.array(flat(es.members(actor, KEY, jnp.arange(6))))
    assert (members[0] + members[1]) / 2 == pytest.approx(np.array(ravel_pytree(actor)[0]), abs=1e-6)
    assert (members[0] != members[2]).all()
    assert (members[3:5] == flat(es.members(actor, KEY, jnp.arange(3, 5)))).all()
