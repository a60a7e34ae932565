import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from jigwork.core.contracts import Inputs, Sizes
from jigwork.learn.networks import PatchConv
from jigwork.learn.replay import Transitions
from jigwork.learn.sac import Sac, actor_loss, critic_loss, squashed_gaussian, temperature_loss
from jigwork.learn.sac_config import SacConfig

KEY = jax.random.key(0)


def test_the_losses_match_hand_worked_values():
    q, q_next = jnp.array([[1.0, 2.0], [3.0, 0.0]]), jnp.array([[4.0, 9.0], [5.0, 7.0]])
    log_p, temperature = jnp.array([-2.0, 1.0]), jnp.array(0.5)
    # y = 1 + 0.9 * (4 + 0.5 * 2) = 5.5, and y = -1 where the episode terminated.
    found = critic_loss(q, jnp.array([1.0, -1.0]), jnp.array([0.9, 0.0]), q_next, log_p, temperature)
    assert found.tolist() == pytest.approx([(4.5**2 + 2.5**2) / 2, (3**2 + 1**2) / 2])
    assert actor_loss(q, log_p, temperature).tolist() == pytest.approx([-1 - 1, 0.5 - 0])
    assert temperature_loss(jnp.array(-3.0), log_p, -2.0).tolist() == pytest.approx(
        [-3 * (2 + 2), -3 * (-1 + 2)]
    )


@given(st.floats(-2, 2), st.floats(-3, 0.5), st.floats(-2, 2))
def test_the_squashed_density_is_the_change_of_variables(mean, log_std, noise):
    u = mean + math.exp(log_std) * noise
    expected = scipy.stats.norm.logpdf(u, mean, math.exp(log_std)) - math.log(1 - math.tanh(u) ** 2)
    action, log_p = squashed_gaussian(*jnp.array([[mean], [log_std], [noise]]))
    assert (action.item(), log_p.item()) == pytest.approx((math.tanh(u), expected), abs=1e-4)


def set_last_layer(network, bias, weight=0.0):
    last = network.layers[-1]
    new = jnp.zeros_like(last.weight) + jnp.array(weight), jnp.array(bias)
    return eqx.tree_at(lambda n: (n.layers[-1].weight, n.layers[-1].bias), network, new)


def test_the_whole_loss_and_its_gradient_match_hand_worked_values():
    """Linear critics Q = a + 1 and a + 2, targets of 3 and 4, and an actor of mean 0 that draws noise 0."""
    sac = Sac(SacConfig(actor_layers=(), critic_layers=(), temperature=0.5, target_entropy=-1.0))
    state = sac.init(KEY, Sizes(1, 1, 1))
    network = state.target.networks[0]
    critics = type(state.target)(
        tuple(set_last_layer(network, [b], [[0.0], [0.0], [1.0]]) for b in (1.0, 2.0)), state.target.senses
    )
    target = type(state.target)(tuple(set_last_layer(network, [b]) for b in (3.0, 4.0)), state.target.senses)
    actor = type(state.weights.actor)(
        set_last_layer(state.weights.actor.network, [0.0, -0.5]), state.weights.actor.senses
    )
    column, one = jnp.ones((1, 1)), jnp.ones(1)
    batch = Transitions(Inputs(column, column), 0.5 * column, 2 * one, 0.5 * one, Inputs(column, column), one)
    weights = state.weights._replace(actor=actor, critics=critics)
    gradient, figures = jax.grad(sac.loss, has_aux=True)(weights, target, batch, jnp.zeros((2, 1, 1)))

    log_p = 2 - math.log(2 * math.pi) / 2  # The deviation is exp(-2).
    y = 2 + 0.5 * (3 - 0.5 * log_p)
    assert figures["critic_loss"] == pytest.approx(((1.5 - y) ** 2 + (2.5 - y) ** 2) / 2, rel=1e-5)
    assert figures["actor_loss"] == pytest.approx(0.5 * log_p - 1, rel=1e-5)
    assert figures["temperature_loss"] == pytest.approx(math.log(0.5) * (1 - log_p), rel=1e-4)
    # No loss leaks into another's weights.
    assert [n.layers[0].bias.item() for n in gradient.critics.networks] == pytest.approx(
        [1.5 - y, 2.5 - y], rel=1e-5
    )
    assert gradient.actor.network.layers[0].bias.tolist() == pytest.approx([-1, -0.5 * 3], rel=1e-5)
    assert gradient.log_temperature == pytest.approx(1 - log_p, rel=1e-4)


def test_it_learns_to_copy_its_input():
    sac = Sac(
        SacConfig(
            actor_layers=(32,),
            critic_layers=(32, 32),
            target_entropy=-2.0,
            noise_memory=(),
            exploration_steps=0,
        )
    )

    def step(state, key):
        keys = jax.random.split(key, 3)
        x = jax.random.uniform(keys[0], (64, 1), minval=-0.8, maxval=0.8)
        _, action, _ = sac.act(sac.actor(state), (), Inputs(x), keys[1], 0)
        batch = Transitions(
            Inputs(x, x), action, -jnp.abs(action - x)[:, 0], jnp.zeros(64), Inputs(x, x), jnp.ones(64)
        )
        return sac.update(state, batch, keys[2], 1.0)

    state, figures = jax.lax.scan(step, sac.init(KEY, Sizes(1, 1, 1)), jax.random.split(KEY, 2500))
    x = jnp.linspace(-0.7, 0.7, 9)[:, None]
    assert np.array(sac.actor(state)(Inputs(x))) == pytest.approx(np.array(x), abs=0.05)
    assert figures["entropy"][-200:].mean() == pytest.approx(-2, abs=0.3)


def test_a_patch_convolution_is_a_strided_convolution():
    layer, image = PatchConv(3, 5, 4, KEY), jax.random.normal(KEY, (8, 12, 3))
    kernel = layer.dense.weight.reshape(4, 4, 3, 5)
    expected = jax.lax.conv_general_dilated(
        image[None], kernel, (4, 4), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    assert np.array(layer(image)) == pytest.approx(np.array(expected[0]), abs=1e-5)
