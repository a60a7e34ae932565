import jax
import jax.numpy as jnp
import numpy as np

from jigwork.core.contracts import Outcome
from jigwork.training.episodes import record_episodes, run_episodes
from jigwork.training.keys import stream_key

KEY = stream_key("evaluation", 0)


class Countdown:
    """An episode lasts as many steps as it drew, and each action is its reward."""

    max_steps = 30

    def reset(self, key):
        return jax.random.randint(key, (), 1, self.max_steps + 1)

    def observe(self, state):
        return state

    def step(self, state, action):
        return state - 1, Outcome(action, state == 1, jnp.array(False), {"last_action": action})


class Counter:
    def start(self):
        return jnp.zeros(())

    def __call__(self, memory, observation):
        return memory + 1, memory + 1


def test_every_episode_runs_once_from_a_fresh_memory_whatever_the_count():
    env, counter = Countdown(), Counter()
    lengths = np.array(jax.vmap(lambda n: env.reset(jax.random.fold_in(KEY, n)))(jnp.arange(500)))
    for count in (1, 65, 500):
        episodes = run_episodes(env, counter, KEY, count)
        assert episodes["last_action"].tolist() == lengths[:count].tolist()
        assert episodes["return"].tolist() == (lengths * (lengths + 1) / 2)[:count].tolist()
    numbers = np.array([3, int(lengths.argmax())])
    for number, states in zip(numbers, record_episodes(env, counter, KEY, numbers), strict=True):
        assert states.tolist() == list(range(lengths[number], -1, -1))


def test_streams_share_no_episode():
    streams = [stream_key(name, seed) for name in ("training", "validation", "evaluation") for seed in (0, 1)]
    assert len({tuple(jax.random.key_data(jax.random.fold_in(key, 0)).tolist()) for key in streams}) == 6
