"""Each learner, on environments whose right answers are known."""

import numpy as np
import onnxruntime
import pytest
import toy_envs
from gymnasium.vector import AutoresetMode

import jigwork

MODES = [mode.value for mode in AutoresetMode]


def mean_return(run):
    return jigwork.evaluate(run, episodes=24).summary()["policy"]["return"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("learner", ["ppo", "dqn", "sac"])
def test_it_bootstraps_at_a_time_limit_and_not_at_a_termination(train, learner, mode):
    run = train("forks", learner, 6000, {"mode": mode, "continuous": learner == "sac"})
    assert np.sum(jigwork.load_policy(run)((), np.float32([0]))[1]) < 0.5


@pytest.mark.parametrize(
    ("learner", "shows", "takes", "mask"),
    [
        ("ppo", "box", "box", ""),
        ("ppo", "dict", "several", "info"),
        ("ppo", "image", "discrete", "method"),
        ("dqn", "discrete", "discrete", "observation"),
        ("dqn", "table", "several", "tuple"),
        ("dqn", "image", "several", ""),
        ("sac", "box", "box", ""),
        ("sac", "image", "box", ""),
        ("es", "box", "discrete", "info"),
        ("es", "discrete", "box", ""),
    ],
)
def test_it_learns_obeys_masks_and_exports_with_its_normaliser(train, tmp_path, learner, shows, takes, mask):
    """The box lies within 0.02 of 1000, so only a normalised policy can read it. A masked action raises."""
    options = {"shows": shows, "takes": takes, "mask": mask}
    run = train("Matching", learner, 3000 if learner in ("sac", "dqn") else 10_000, options)
    path = jigwork.export_run(run, "onnx", tmp_path / "policy.onnx")
    found = jigwork.evaluate(run, episodes=24, controller=jigwork.OnnxPolicy(path, run)).summary()
    assert found["policy"]["return"] > 4.2
    assert found["baseline"]["return"] < 3.2

    env, policy = toy_envs.Matching(**options), jigwork.load_policy(run)
    seen, info = env.reset(seed=2)
    if mask != "method":
        seen = {"observation": seen} | info if info else seen
        assert env.step(np.asarray(policy((), seen)[1], env.action_space.dtype)[()])[1] > 0.7
    if shows != "dict" and not mask:
        session, observation = onnxruntime.InferenceSession(path), env.reset(seed=1)[0]
        kind = {"box": np.float32, "discrete": np.int32, "image": np.uint8}[shows]
        (action,) = session.run(["action"], {"observation": np.asarray(observation, kind)})
        assert action == pytest.approx(np.array(policy((), observation)[1]), abs=1e-3)
        assert env.step(action.astype(env.action_space.dtype))[1] > 0.7


@pytest.mark.parametrize(("mode", "mask"), [*((mode, "info") for mode in MODES), ("SameStep", "method")])
def test_a_vector_environments_masks_are_obeyed(train, mode, mask):
    assert mean_return(train("masked_vector", "dqn", 3000, {"mode": mode, "mask": mask})) == 5


@pytest.mark.parametrize(
    ("learner", "weights", "earned"),
    [("dqn", (0.9, 0.1), (1, 0)), ("dqn", (), (0.6, 0.6)), ("ppo", (0.1, 0.9), (0, 1))],
)
def test_the_weights_trade_one_reward_for_another(train, learner, weights, earned):
    run = train("Tradeoff", learner, 3000, task={"reward_weights": weights})
    found = jigwork.evaluate(run, episodes=2).summary()["policy"]
    assert (found["reward_0"], found["reward_1"]) == pytest.approx(earned)
    assert found["return"] == pytest.approx(np.dot(earned, weights or (1, 1)))


def test_cloning_copies_a_heuristic_and_then_a_run(train):
    first = train("Matching", "cloning", 2000, {"mask": "info"}, {"heuristic": toy_envs.name_it})
    evaluation = jigwork.evaluate(first, episodes=16)
    assert evaluation.strongest_baseline == "heuristic"
    assert evaluation.summary()["policy"]["return"] == evaluation.summary()["baseline"]["return"] == 5
    second = train("Matching", "cloning", 2000, {"mask": "info"}, learner_config={"teacher": first.folder})
    assert mean_return(second) == 5
    with pytest.raises(jigwork.InputError, match="whose observations or actions are not those"):
        train("Matching", "cloning", learner_config={"teacher": first.folder})
    with pytest.raises(jigwork.InputError, match="cloning needs a teacher"):
        train("Matching", "cloning")


def test_cloning_copies_recorded_steps_and_keeps_the_file(train, tmp_path):
    env, path = toy_envs.Matching(), tmp_path / "steps.npz"
    seen = [env.reset(seed=seed)[0] for seed in range(30)]
    np.savez(path, observations=seen, actions=[[toy_envs.name_it(observation)] for observation in seen])
    run = train("Matching", "cloning", 1000, task={"demonstrations": path})
    path.unlink()
    assert mean_return(jigwork.resume(run.folder, steps=2000, quiet=True)) == 5


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"observation": np.ones((3, 2))}, "no array 'action', only observation"),
        ({"observation": np.ones((3, 2)), "action": [0, 1]}, "one row for each step"),
        ({"observation": np.ones((2, 3)), "action": [0, 1]}, r"shape \(3,\), not \(2,\)"),
        ({"observation": np.ones((2, 2)), "action": [0, 2]}, "outside its space"),
        ({"observation": np.full((2, 2), np.nan), "action": [0, 1]}, "NaN"),
        ({"observation": np.array([{}, {}]), "action": [0, 1]}, "not arrays of numbers"),
    ],
)
def test_bad_demonstrations_are_refused_before_a_run_is_made(train, tmp_path, arrays, cause):
    np.savez(tmp_path / "steps.npz", **arrays)
    with pytest.raises(jigwork.InputError, match=rf"steps\.npz.*{cause}"):
        train("Matching", "cloning", task={"demonstrations": tmp_path / "steps.npz"})
    assert not (tmp_path / "run-0").exists()
