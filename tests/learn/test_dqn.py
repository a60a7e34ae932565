import jax.numpy as jnp
import numpy as np
import pytest

from jigwork.learn.dqn import double_q_target, greedy

# [batch, rewards, action, choices]
ONLINE = jnp.array([[[[1.0, 5.0, 9.0]], [[8.0, 5.0, 0.0]]]])
TARGET = jnp.array([[[[10.0, 20.0, 30.0]], [[400.0, 50.0, 60.0]]]])


@pytest.mark.parametrize(("weights", "choice"), [((1.0, 0.0), 2), ((0.0, 1.0), 0), ((0.5, 0.5), 1)])
def test_the_weights_choose_one_action_for_all_the_rewards(weights, choice):
    assert greedy(ONLINE, weights, None).tolist() == [[choice]]
    found = double_q_target(jnp.array([[1.0, -1.0]]), jnp.array([0.5]), ONLINE, TARGET, weights, None)
    assert np.array(found[0]) == pytest.approx(np.array([1, -1]) + 0.5 * np.array(TARGET[0, :, 0, choice]))


def test_a_masked_action_is_not_bootstrapped_from():
    mask = jnp.array([[[True, True, False]]])
    found = double_q_target(jnp.zeros((1, 2)), jnp.ones(1), ONLINE, TARGET, (1.0, 0.0), mask)
    assert found.tolist() == [[20, 50]]
