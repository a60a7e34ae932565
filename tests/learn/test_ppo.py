import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from jigwork.core.contracts import Sizes
from jigwork.learn.chooser import Chooser
from jigwork.learn.ppo import Ppo, advantages, best_level, clipped_loss
from jigwork.learn.ppo_config import PpoConfig
from jigwork.learn.replay import Step

KEY = jax.random.key(0)
compiled_advantages = jax.jit(advantages)


def test_advantages_match_hand_worked_values():
    """One episode of two steps, twice: the first column terminates, and the second meets a time limit."""
    r_t = jnp.array([[1.0, 1.0], [2.0, 2.0], [99.0, 99.0], [3.0, 3.0], [99.0, 99.0]])
    v_t = jnp.array([[4.0, 4.0], [6.0, 6.0], [10.0, 10.0], [1.0, 1.0], [2.0, 2.0]])
    terminated = jnp.zeros((5, 2), bool).at[1, 0].set(True)
    final = jnp.zeros((5, 2), bool).at[jnp.array([2, 4])].set(True)
    found = advantages(r_t, v_t, terminated, final, discount=0.5, trace=0.8)
    # d_0 = 1 + 3 - 4 = 0; d_1 = 2 - 6 = -4, or 2 + 5 - 6 = 1; d_3 = 3 + 1 - 1 = 3, which reaches no earlier.
    assert np.array(found.T) == pytest.approx(np.array([[-1.6, -4, 0, 3, 0], [0.4, 1, 0, 3, 0]]))


@given(st.lists(st.floats(-5, 5, width=32), min_size=12, max_size=12), st.floats(0.125, 1), st.booleans())
def test_with_a_full_trace_an_advantage_is_the_return_less_the_value(numbers, discount, terminates):
    r_t, v_t = np.float32(numbers).reshape(2, 6, 1)
    terminated, final = np.arange(6)[:, None] == (4 if terminates else -1), np.arange(6)[:, None] == 5
    found = compiled_advantages(r_t, v_t, terminated, final, discount, 1.0)
    for t in range(5):
        tail = 0 if terminates else discount ** (5 - t) * v_t[5, 0]
        expected = sum(discount ** (k - t) * r_t[k, 0] for k in range(t, 5)) + tail - v_t[t, 0]
        assert found[t, 0] == pytest.approx(expected, abs=1e-4)


def test_the_level_is_the_value_of_a_reward_that_goes_on_or_stops():
    r_t, v_t, final = jnp.ones((21, 1)), jnp.zeros((21, 1)), jnp.arange(21)[:, None] == 20
    assert best_level(r_t, v_t, final & False, final, 0.9) == pytest.approx(10)
    assert best_level(r_t, v_t + 3, final | True, final, 0.9) == pytest.approx(-2)


def test_the_clip_only_takes_away_gains():
    ratio, advantage = jnp.array([1.5, 1.5, 0.5, 0.5, 1.1]), jnp.array([2.0, -2.0, 2.0, -2.0, 1.0])
    assert clipped_loss(ratio, advantage, 0.2).tolist() == pytest.approx([-2.4, 3, -1, 1.6, -1.1])


def test_the_gaussians_density_and_entropy_are_scipys():
    chooser, mean, action = (
        Chooser(Sizes(1, 0, 2), (), 0.5, KEY),
        jnp.array([0.1, -1.0]),
        jnp.array([0.4, 0.0]),
    )
    expected = scipy.stats.norm(np.array(mean), 0.5)
    log_p, entropy = chooser.assess(mean, None, action)
    assert (log_p, entropy) == pytest.approx((expected.logpdf(action).sum(), expected.entropy().sum()))


def test_masked_choices_have_no_chance_and_the_rest_keep_their_odds():
    chooser = Chooser(Sizes(1, 0, 1, choices=3), (), 1.0, KEY)
    logits, mask = jnp.array([[0.0, 50.0, math.log(3)]]), jnp.array([[True, False, True]])
    drawn = chooser.sample(jnp.broadcast_to(logits, (20_000, 1, 3)), mask, KEY)
    assert np.bincount(drawn[:, 0]) / 20_000 == pytest.approx([0.25, 0, 0.75], abs=0.01)
    assert not (drawn == 1).any()
    log_p, entropy = chooser.assess(logits, mask, jnp.array([2]))
    assert (log_p, entropy) == pytest.approx((math.log(0.75), scipy.stats.entropy([0.25, 0.75])), rel=1e-5)
    gradient = jax.grad(lambda logits: sum(chooser.assess(logits, mask, jnp.array([2]))))(logits)
    assert np.isfinite(gradient).all()
    assert gradient[0, 1] == 0


def test_a_step_from_older_weights_counts_by_its_importance():
    ppo = Ppo(PpoConfig())
    weights, features = ppo.init(KEY, Sizes(1, 0, 1, choices=2)).weights, jnp.zeros((4, 1, 1))
    # With no input both choices have a chance of a half; the old weights gave them 1/2, 1, 1/3 and 1/100.
    note, flags = jnp.log(jnp.array([[1 / 2], [1.0], [1 / 3], [1 / 100]])), jnp.zeros((4, 1), bool)
    rollout = Step(features, None, jnp.zeros((4, 1, 1), int), jnp.ones((4, 1)), flags, flags, note=note)
    samples = ppo.samples(weights, rollout)
    assert samples.importance.tolist() == pytest.approx([1, 0.5, 1.5, 2])
    assert samples.weight.tolist() == [1, 1, 1, 0]
