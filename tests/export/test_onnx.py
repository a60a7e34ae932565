import json

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
from jax.flatten_util import ravel_pytree

import jigwork
from jigwork.core.settings import from_table
from jigwork.runtime.model import open_model
from jigwork.tasks.docking import DockingConfig, Rig
from jigwork.tasks.docking.env import DockingEnv
from jigwork.tasks.docking.rig import RIGS
from jigwork.training.episodes import run_episodes
from jigwork.training.keys import stream_key

RUN = "builtin:docking"
ENV = DockingEnv(DockingConfig(scenario="hard"))


@pytest.fixture(scope="module")
def exported(mir_policy):
    return mir_policy


def test_the_file_has_named_si_inputs_and_outputs_and_its_rig(exported):
    session = onnxruntime.InferenceSession(exported)
    inputs = {entry.name: entry.shape for entry in session.get_inputs()}
    memory = inputs.pop("memory")
    assert inputs.pop("scan_poses") == [2, 3]
    assert inputs == {"ranges": [1082], "cart_pose": [3], "cart_seen": [], "velocity": [2], "odometry": [3]}
    assert {e.name: e.shape for e in session.get_outputs()} == {
        "profile": [3, 2],
        "docked": [],
        "cart": [3],
        "located": [],
        "next_memory": memory,
    }
    metadata = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert from_table(Rig, metadata["rig"], "metadata") == DockingConfig().rig
    assert (metadata["format"], metadata["control"]["period"]) == (1, 0.1)


def test_it_matches_the_checkpoint_at_every_step_of_whole_episodes(exported):
    def spoilt(state):
        seen = ENV.observe(state)
        seen = seen._replace(ranges=seen.ranges.at[::50].set(jnp.nan).at[1::50].set(0.0))
        return seen._replace(scan_poses=jnp.array([[-0.01, 0.0, 0.002], [0.0, 0.0, 0.0]]))

    # A session with the default options has a thread that spins between calls.
    (session, _), policy = open_model(exported), jigwork.load_policy(RUN)
    act, observe, step, reset = map(jax.jit, (policy.__call__, spoilt, ENV.step, ENV.reset))
    flat = jax.jit(lambda memory: ravel_pytree(memory)[0])
    worst = 0.0
    for episode in range(20):
        state, memory, done = reset(jax.random.key(episode)), policy.start(), False
        assert not flat(memory).any()
        while not done:
            seen = observe(state)
            feed = jax.device_get(seen._asdict() | {"memory": flat(memory)})
            profile, docked, cart, located, next_memory = session.run(None, feed)
            memory, action = jax.device_get(act(memory, seen))
            worst = max(worst, np.abs(profile - action.profile).max())
            # A grid cell turns a micrometre of rounding in a hit's place into more than 1e-5.
            assert np.abs(next_memory - np.asarray(flat(memory))).max() < 2e-4
            assert (docked, located) == (action.docked, action.located)
            assert np.abs(cart - action.cart).max() <= 1e-5
            state, outcome = step(state, action)
            done = outcome.terminated | outcome.truncated
    print(f"largest difference: {worst:.2g}")
    assert worst <= 1e-5


def test_the_same_episodes_succeed_through_onnxruntime(exported):
    key = stream_key("evaluation", 0)
    ours = run_episodes(ENV, jigwork.load_policy(RUN), key, 200)
    theirs = run_episodes(ENV, jigwork.OnnxPolicy(exported, RUN), key, 200)
    assert theirs["success"].tolist() == ours["success"].tolist()
    assert theirs["success"].mean() >= 0.99


def test_a_round_rig_exports_and_is_not_taken_for_another_runs(tiny_config, tmp_path):
    config = DockingConfig(rig=Rig.load(RIGS / "round_rb2_cart.toml"))
    run = jigwork.train("docking", config, config=tiny_config, out=tmp_path / "run", minutes=1e-6, quiet=True)
    path = jigwork.export_run(run, "onnx", tmp_path / "round.onnx")
    env = DockingEnv(config)
    seen = env.observe(env.reset(jax.random.key(0)))
    profiles = [
        p(p.start(), seen)[1].profile for p in (jigwork.load_policy(run), jigwork.OnnxPolicy(path, run))
    ]
    assert np.array(profiles[0]) == pytest.approx(np.array(profiles[1]), abs=1e-5)
    with pytest.raises(jigwork.InputError, match="metadata 'rig'"):
        jigwork.OnnxPolicy(path, RUN)


@pytest.mark.parametrize("field", ["cart_pose", "velocity", "odometry"])
def test_a_nan_input_never_reaches_the_motors_or_the_memory(exported, field):
    policy, seen = jigwork.OnnxPolicy(exported, RUN), ENV.observe(ENV.reset(jax.random.key(0)))
    memory, _ = policy(policy.start(), seen)
    memory, action = policy(memory, seen._replace(**{field: getattr(seen, field).at[0].set(jnp.nan)}))
    assert jnp.isfinite(memory).all()
    assert bool(action.profile.any()) == (field == "cart_pose")
    assert jnp.abs(policy(memory, seen)[1].profile).max() > 0.1
