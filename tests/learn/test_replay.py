import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jigwork.learn.replay import Step, add, replay_shapes, sample
from jigwork.training.agent import zeros

LENGTH, N_STEP, DISCOUNT = 12, 3, 0.5
write, draw = jax.jit(add), jax.jit(lambda replay: sample(replay, jax.random.key(0), 256, N_STEP, DISCOUNT))


@given(st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=8))
def test_transitions_stop_at_an_episodes_end_and_bootstrap_only_past_a_time_limit(episodes):
    column, flag = jnp.zeros((1, 1)), jnp.zeros(1, bool)
    replay = zeros(replay_shapes(LENGTH, Step(column, column, column, column[0], flag, flag)))
    expected, t = {}, 0
    for length, terminates in episodes:
        for i in range(length + 1):
            now = jnp.full((1, 1, 1), float(t))
            flags = jnp.array([[[terminates and i == length - 1]], [[i == length]]])
            replay = write(replay, Step(now, -now, now, now[0] + 1, *flags))
            if i < length:
                taken = min(N_STEP, length - i)
                reward = sum(DISCOUNT**k * (t + k + 1) for k in range(taken))
                expected[t] = reward, 0 if terminates and i + taken == length else DISCOUNT**taken, t + taken
            t += 1
    batch = jax.device_get(draw(replay))
    real = np.flatnonzero(batch.weight)
    assert {batch.now.features[row, 0] for row in real} == {
        s for s in expected if t - LENGTH <= s < t - N_STEP
    }
    for row in real:
        found = batch.reward[row], batch.discount[row], batch.next.features[row, 0]
        assert found == pytest.approx(expected[batch.now.features[row, 0]])
        assert (batch.action[row], batch.next.truth[row]) == (
            batch.now.features[row],
            -batch.next.features[row],
        )
