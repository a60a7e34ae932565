"""A user's environment at its worst, and slow rewards."""

import re

import pytest

import jigwork
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import load_notes
from jigwork.training.history import read_history


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raises", r"raised ValueError at \S*toy_envs.py:\d+: the valve is stuck"),
        ("hangs", r"timed out after 2 s; it hung at \S*toy_envs.py:\d+"),
        ("exits", "crashed: exit status 3"),
        ("nan", "returned an observation that has a NaN"),
        ("shape", r"returned an observation of shape \(1,\), not \(2,\)"),
        ("reward", "returned a reward that has a NaN, an infinity"),
        ("old", r"its step must return \(observation, reward, terminated, truncated, info\)"),
    ],
)
def test_a_fault_is_named_and_the_run_resumes_where_it_was(train, tmp_path, fault, cause):
    (flag := tmp_path / "flag").touch()
    folder = tmp_path / "run"
    with pytest.raises(jigwork.JigworkError, match=f"the environment gym:toy_envs:Faulty.*{cause}") as raised:
        train("Faulty", "ppo", 2000, {"fault": fault, "flag": str(flag)}, {"timeout": 2}, out=folder)
    assert f"jigwork resume {folder}" in str(raised.value)
    saved = load_notes(Run.open(folder).checkpoint("last"))["step"]
    assert 500 < saved < 800
    flag.unlink()
    steps = [row["step"] for row in read_history(jigwork.resume(folder, quiet=True))]
    assert saved in steps
    assert steps == sorted(set(steps))
    assert steps[-1] >= 2000


@pytest.mark.parametrize("learner", ["ppo", "dqn", "es"])
def test_slow_rewards_are_learned_from_and_each_is_measured_once(train, tmp_path, learner):
    log = tmp_path / "log"
    task = {"slow_reward": {"measure": "toy_envs:mark"}}
    run = train("Deferred", learner, 2000, {"log": str(log)}, task, pool={"workers": 2})
    jigwork.resume(run.folder, steps=6000, quiet=True)
    found = jigwork.evaluate(run.folder, episodes=16).summary()["policy"]
    assert (found["return"], found["unscored"]) == (5, 0)
    assert len(lines := log.read_text().splitlines()) == len(set(lines)) == 9


def test_a_job_that_crashes_is_reported_and_left_out_and_too_many_stop_the_run(train, tmp_path, capsys):
    options, task = {"log": str(tmp_path / "log")}, {"slow_reward": {"measure": "toy_envs:mark_or_crash"}}
    run = train("Deferred", "dqn", 3000, options, task, pool={"tolerated": 0.3, "retries": 1})
    assert len(re.findall("Left out a step: .*exit status 9", capsys.readouterr().err)) == 1
    assert (read_history(run)[-1]["pool/failed"], read_history(run)[-1]["pool/retried"]) == (1, 1)
    random = jigwork.evaluate(run, episodes=32).summary()["baseline"]
    assert 0.1 < random["unscored"] < 0.9
    with pytest.raises(jigwork.JigworkError, match=r"more than pool\.tolerated.*exit status 9"):
        train("Deferred", "dqn", 3000, options, task, pool={"tolerated": 0.01, "retries": 0})


def test_jobs_that_nothing_measures_are_an_error(train, tmp_path):
    with pytest.raises(jigwork.InputError, match="returned reward_jobs in its info, and no function"):
        train("Deferred", "ppo", options={"log": ""})


def test_a_failure_in_the_last_validation_loses_nothing_and_resume_makes_up_for_it(train, tmp_path):
    (flag := tmp_path / "flag").touch()
    with pytest.raises(jigwork.JigworkError, match="no licence"):
        train("Unfit", "ppo", 1000, {"flag": str(flag)}, out=tmp_path / "run")
    run = Run.open(tmp_path / "run")
    step, rows = load_notes(run.checkpoint("last"))["step"], len(read_history(run))
    assert step >= 1000
    flag.unlink()
    jigwork.resume(run, quiet=True)
    assert load_notes(run.checkpoint("best"))["step"] == step
    assert len(read_history(run)) == rows
    assert "validation/return" in read_history(run)[-1]


def test_a_derive_that_raises_is_named(train, tmp_path):
    task = {"slow_reward": {"measure": "toy_envs:mark", "derive": "toy_envs:divide"}}
    with pytest.raises(jigwork.InputError, match=r"raised ZeroDivisionError at \S*toy_envs.py"):
        train("Deferred", "ppo", options={"log": str(tmp_path / "log")}, task=task)
