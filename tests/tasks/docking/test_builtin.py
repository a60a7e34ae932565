import jax
import jax.numpy as jnp

import jigwork
from jigwork.core.runs import Run
from jigwork.tasks.docking import DockingConfig
from jigwork.tasks.docking.env import DockingEnv
from jigwork.training.episodes import run_episodes
from jigwork.training.keys import stream_key


def test_it_is_small_and_was_trained_with_the_defaults():
    run = Run.open("builtin:docking")
    assert sum(path.stat().st_size for path in run.folder.rglob("*")) < 2_000_000
    assert run.config == run.config.default("docking")


def test_it_docks():
    policy = jigwork.load_policy("builtin:docking")
    episodes = run_episodes(
        DockingEnv(DockingConfig(scenario="hard")), policy, stream_key("evaluation", 7), 1000
    )
    assert episodes["success"].mean() >= 0.99


def test_it_waits_until_it_is_shown_the_cart():
    policy, env = jigwork.load_policy("builtin:docking"), DockingEnv(DockingConfig())
    blind = env.observe(env.reset(jax.random.key(0)))._replace(cart_seen=jnp.array(False))
    memory = policy.start()
    for _ in range(5):
        memory, action = policy(memory, blind)
        assert not action.profile.any()
        assert not action.docked
