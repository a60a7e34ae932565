import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jigwork.core.contracts import Inputs, Sizes
from jigwork.learn.dqn_config import DqnConfig
from jigwork.learn.grid_network import GridNetwork
from jigwork.learn.replay import Transitions

KEY = jax.random.key(0)


def shown(image, mask=None):
    return Inputs(None, images=(image,), mask=mask)


@pytest.mark.parametrize("kernel", [1, 3])
def test_moving_a_pattern_moves_its_outputs(kernel):
    network, images = GridNetwork(2, 8, 1, kernel, 3, KEY), np.zeros((2, 20, 22, 2), np.uint8)
    images[0, 7:10, 7:10] = images[1, 9:12, 10:13] = np.random.default_rng(0).integers(256, size=(3, 3, 2))
    here, there = np.array(jax.jit(network.__call__)(shown(images)))
    assert here.shape == (20, 22, 3)
    assert here[4:13, 4:13].std(axis=(0, 1)).min() > 1e-3
    assert there[6:15, 7:16] == pytest.approx(here[4:13, 4:13], abs=1e-6)


def test_the_papers_network_can_be_asked_for():
    sizes = Sizes(0, 0, 1, 2 * 64 * 64, ((64, 64, 4),), reward_weights=(1.0, 1.0), is_grid=True)
    learner = DqnConfig(blocks=32, channels=256, kernel=5).build()
    online = jax.eval_shape(lambda: learner.init(KEY, sizes).online)
    shapes = [weight.shape for weight in jax.tree.leaves(online)]
    assert shapes.count((5 * 5 * 256, 256)) == 2 * 32
    one = shown(jax.ShapeDtypeStruct((64, 64, 4), np.uint8))
    assert jax.eval_shape(lambda q, x: q.values(x), online, one).shape == (2, 1, 2 * 64 * 64)


def test_it_learns_the_cell_where_a_marked_row_meets_a_marked_column():
    """There, move 0 pays the first reward and move 1 twice as much of the second. The marks are far off."""
    rows, columns, count, rng = 4, 5, 64, np.random.default_rng(0)
    sizes = Sizes(0, 0, 1, 2 * rows * columns, ((rows, columns, 2),), reward_weights=(1.0, 1.0), is_grid=True)
    learner = DqnConfig(learning_rate=1e-2).build()
    state, update = jax.jit(learner.init, static_argnums=1)(KEY, sizes), jax.jit(learner.update)
    for _ in range(600):
        row, column, each = (
            rng.integers(1, rows, size=count),
            rng.integers(1, columns, size=count),
            range(count),
        )
        images = np.zeros((count, rows, columns, 2), np.uint8)
        images[each, row, 0, 0] = images[each, 0, column, 1] = 255
        goal = row * columns + column
        cell = np.where(rng.random(count) < 0.2, goal, rng.integers(rows * columns, size=count))
        move = rng.integers(2, size=count)
        reward = (cell == goal)[:, None] * np.diag([0.5, 1.0])[move]
        seen, action = shown(images), (2 * cell + move)[:, None]
        batch = Transitions(seen, action, reward, np.zeros(count), seen, np.ones(count))
        state, _ = update(state, batch, KEY, 1.0)
    choose = jax.jit(lambda q, inputs: q(inputs)[:, 0])
    assert choose(state.online, seen).tolist() == (2 * goal + 1).tolist()
    only_first = jnp.broadcast_to(jnp.arange(sizes.choices) % 2 == 0, (count, 1, sizes.choices))
    assert choose(state.online, shown(images, only_first)).tolist() == (2 * goal).tolist()
    values = np.array(jax.jit(lambda q: q.values(seen))(state.online))[each, :, 0, 2 * goal + 1]
    assert values.mean(axis=0) == pytest.approx([0, 1], abs=0.2)
