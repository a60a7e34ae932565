"""A recipe on a host environment that has lanes, metrics and a truth, under a dotted name."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby

import gymnasium
import jax
import numpy as np
import pytest
from plugins import installed
from reaching_env import Reaching
from reaching_task import ENTRY, NAME, ReachingConfig, ReachingTask

import jigwork
import jigwork.envs
from jigwork.core.config import RunConfig
from jigwork.core.errors import EnvError, InputError
from jigwork.learn.checkpoints import load_arrays
from jigwork.training.history import read_history
from jigwork.training.host.simulators import Simulators
from jigwork.training.host.waves import play_wave
from jigwork.training.sweeps.space import read_space, with_values


@pytest.fixture(scope="module", autouse=True)
def plugin():
    with installed(ENTRY):
        yield


@pytest.fixture(scope="module")
def policies():
    """Each row's."""
    return {}


@pytest.fixture(scope="module")
def run(plugin, policies, tmp_path_factory):
    """It is stopped within each stage, and between the two."""
    folder, stops = tmp_path_factory.mktemp("reach") / "run", []

    def watch(row, policy):
        policies[row["step"]] = jax.device_get(policy)
        due = [row["step"] > 1500, "validation/success" in row, row["step"] > 6000, False][len(stops)]
        stops.extend([row["stage"]] * due)
        return due

    made = jigwork.train(NAME, out=folder, watcher=watch, quiet=True)
    for _ in range(3):
        jigwork.resume(made, watcher=watch, quiet=True)
    assert stops == ["clone", "clone", "ppo"]
    return made


@pytest.fixture(scope="module")
def evaluation(run):
    return jigwork.evaluate(run)


def test_cloning_matches_the_teacher_and_ppo_then_beats_it(run, evaluation):
    rows = read_history(run)
    assert [stage for stage, _ in groupby(row["stage"] for row in rows)] == ["clone", "ppo"]
    cloned, improved = (row for row in rows if "validation/success" in row)
    assert (cloned["stage"], improved) == ("clone", rows[-1]) and 3000 <= cloned["step"] < 3600
    teacher = evaluation.estimates["slow"]["success"].mean
    assert cloned["validation/success"] == pytest.approx(teacher, abs=0.25) and 0.2 < teacher < 0.7
    assert evaluation.estimates["policy"]["success"].mean > 0.9


def test_ppo_keeps_the_normaliser_and_at_first_the_actor(run, policies):
    rows = read_history(run)
    clone = policies[max(row["step"] for row in rows if row["stage"] == "clone")]
    first, *_, last = (policies[row["step"]] for row in rows if row["stage"] == "ppo")
    jax.tree.map(np.testing.assert_array_equal, first.actor.network, clone.actor.network)
    np.testing.assert_allclose(np.exp(first.actor.log_std), 0.2)
    np.testing.assert_array_equal(last.normaliser[1:], clone.normaliser[1:])
    critic = load_arrays(run.checkpoint("last"), "state.learner.weights.critic.")
    assert len(critic["layers.0.weight"]) == 3 + 2  # the features and the truth


def test_metrics_reach_the_history_and_arrays_only_the_trials(run, evaluation, tmp_path):
    last, episodes = read_history(run)[-1], evaluation.trials["slow"].episodes
    assert (last["train/once"], last["validation/once"]) == (0, 1)
    assert last["train/success"] > 0.8 and 0.1 <= last["train/seconds"] <= 0.8
    assert not any("start" in name for name in last) and episodes["start"].shape == (48, 2)
    arrived = episodes["success"] == 1
    np.testing.assert_allclose(episodes["seconds"], np.where(arrived, episodes["length"] / 10, np.nan))
    assert "data:video/mp4;base64,ZmlsbQ==" in evaluation.write_report(tmp_path / "a.html").read_text()


def test_an_export_plays_the_same_episodes_on_other_lanes(run, evaluation, tmp_path):
    exported = jigwork.OnnxPolicy(jigwork.export_run(run, "onnx", tmp_path / "policy.onnx"), run)
    again = jigwork.evaluate(run, {"lanes": 3}, episodes=7, controller=exported)
    for name, values in again.trials["policy"].episodes.items():
        np.testing.assert_allclose(values, evaluation.trials["policy"].episodes[name][:7], atol=1e-4)


def test_a_recording_plays_again_in_the_registered_environment(evaluation):
    jigwork.envs._register()
    trial, numbers = evaluation.trials["policy"], np.array([0, 30])
    try:
        env = gymnasium.make("jigwork/PointReach-v0", lanes=2)
        vector = gymnasium.make_vec("jigwork/PointReach-v0", num_envs=5)
    finally:
        del gymnasium.registry["jigwork/PointReach-v0"]
    assert isinstance(vector, Reaching) and vector.num_envs == 5
    for number, (seed, actions) in zip(numbers, trial.replay(numbers), strict=True):
        np.testing.assert_array_equal(env.reset(seed=seed)[0]["offset"], trial.episodes["start"][number])
        _, rewards, arrived, late, infos = zip(*map(env.step, actions), strict=True)
        assert sum(rewards) == pytest.approx(trial.episodes["return"][number], abs=1e-5)
        assert (arrived[-1] or late[-1]) and ["seconds" in info for info in infos] == list(arrived)


def test_a_dotted_name_is_one_section_in_files_and_sweeps(run, tmp_path):
    assert "\n[point.reach]\n" in (run.folder / "config.toml").read_text()
    for heading in ("point.reach", '"point.reach"'):
        (path := tmp_path / "config.toml").write_text(f"[{heading}]\npace = 0.5")
        assert RunConfig.read(path, NAME).task_config.pace == 0.5
    path.write_text("[point.raech]\npace = 0.5")
    with pytest.raises(InputError, match=r"point\.raech: unknown key; .*point\.reach"):
        RunConfig.read(path, NAME)
    space = read_space(run.config, {"pace": [1], "point.reach.lanes": [2], "recipe.ppo.trace": [0.5]})
    varied = with_values(run.config, {name: axis[0] for name, axis in space.items()})
    assert (varied.task_config, varied.learner_config.ppo.trace) == (ReachingConfig(pace=1, lanes=2), 0.5)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--recipe.stages clone imitate", "imitate is for episodic tasks"),
        ("--recipe.clone.replay-size 3", "raise recipe.clone.replay_size"),
    ],
)
def test_a_stage_that_cannot_run_is_refused_before_any_work(cli, tmp_path, flags, words):
    status, _, message = cli("train", NAME, "--pace", 0.5, *flags.split(), "--out", tmp_path / "run")
    assert status and words in message and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"make": partial(Reaching, fault={"start": np.ones((2, 3))})}, r"info\['start'\] of shape \(3,\)"),
        ({"make": partial(Reaching, fault={"success": 1.0})}, "needs an entry for each environment"),
        ({"truth": 2}, "its observation needs that key"),
    ],
)
def test_an_environment_that_breaks_its_word_is_named(change, words):
    env = replace(ReachingTask(ReachingConfig()).env(), **change)
    with pytest.raises(EnvError, match=words), closing(Simulators(env, 2)) as simulators:
        play_wave(simulators, lambda *_: np.zeros((2, 2)), [1, 2])
