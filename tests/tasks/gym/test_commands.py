"""`gym:` tasks as users call them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import toy_envs
from safetensors.numpy import load_file

import jigwork
from jigwork.core.config import TrainingConfig
from jigwork.core.runs import Run
from jigwork.learn.dqn_config import DqnConfig


def test_cartpole_is_solved_with_the_defaults_and_beats_random_play(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("train", "gym:CartPole-v1", "--steps", 60_000)[0] == 0
    status, out, _ = cli("eval", "runs/gym-CartPole-v1-1", "--json")
    found = json.loads(out)
    assert (status, found["task"], found["episodes"]) == (0, "gym:CartPole-v1", 100)
    assert found["policy"]["return"] >= 475
    assert 15 < found["baseline"]["return"] < 30
    assert "random" in Path("runs/gym-CartPole-v1-1/reports/gym-CartPole-v1-default.html").read_text()


def test_a_module_in_the_working_folder_is_found_and_an_export_does_not_need_it(tmp_path):
    def run(*words):
        command = [Path(sys.executable).with_name("jigwork"), *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "mine.py").write_text(Path(toy_envs.__file__).read_text() + "\nprint('chatter')\n")
    words = "--options", "takes=box", "--sac.batch-size", 8, "--training.envs", 2, "--steps", 100
    assert run("train", "gym:mine:Matching", *words, "--out", "run").returncode == 0
    config = Run.open(tmp_path / "run").config
    assert (config.learner, config.learner_config.batch_size, config.training.envs) == ("sac", 8, 2)
    assert json.loads(run("eval", "run", "--json", "--episodes", 2, "--no-report").stdout)["episodes"] == 2
    (tmp_path / "mine.py").unlink()
    assert run("export", "run", "--to", "onnx", "--out", "policy.onnx").returncode == 0
    lost = run("eval", "run")
    assert lost.returncode == 2
    assert "Run jigwork in the folder that holds mine" in lost.stderr


def test_a_script_without_a_main_guard_trains_its_own_class_and_its_own_id(tmp_path):
    script = Path(toy_envs.__file__).read_text() + (
        "\nimport jigwork\n"
        "gymnasium.register('Mine-v0', Tradeoff)\n"
        "for task in (Tradeoff, 'gym:Mine-v0'):\n"
        "    print(jigwork.train(task, steps=100, quiet=True).config.task)\n"
    )
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["gym:__main__:Tradeoff", "gym:Mine-v0"], done.stderr


def test_the_same_seed_gives_the_same_weights_with_any_number_of_processes(train):
    first, second = (train("Matching", "ppo", 1000, task={"processes": count}) for count in (1, 3))
    these, those = (load_file(run.checkpoint("last")) for run in (first, second))
    assert all((these[name] == those[name]).all() for name in these)


def test_settings_that_are_not_named_keep_the_defaults_of_the_task_and_learner(tmp_path):
    settings = {"learner_config": DqnConfig(batch_size=8), "training": TrainingConfig(steps=10)}
    config = jigwork.train(toy_envs.Tradeoff, **settings, out=tmp_path, quiet=True).config
    assert (config.learner, config.training.steps) == ("dqn", 10)
    assert config.training.updates == DqnConfig.loop["updates"] != TrainingConfig().updates


def test_a_policy_is_not_judged_in_other_spaces(train):
    run = train("Matching", "ppo", 100)
    with pytest.raises(jigwork.InputError, match=r"its action is .* and the policy was made for"):
        jigwork.evaluate(run, {"options": {"takes": "box"}})


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gym"], "as in gym:CartPole-v1"),
        (["gym:CartPol-v1"], "Did you mean: `CartPole`"),
        (["gym:nowhere:make"], "cannot import 'nowhere:make'"),
        (["gym:builtins:dict"], "gave a dict, not a gymnasium.Env"),
        (["gym:CartPole-v1", "--learner", "sac"], "sac needs continuous actions"),
        (["gym:Pendulum-v1", "--learner", "dqn"], "dqn needs discrete actions"),
        (["gym:CartPole-v1", "--dqn.discount", "0.9"], "add --learner dqn"),
        (["gym:toy_envs:Tradeoff", "--reward-weights", "1"], "has 2 reward(s), not 1"),
        (["docking:hard"], "takes nothing after a colon"),
    ],
)
def test_a_wrong_task_is_refused_and_leaves_nothing(cli, tmp_path, words, cause):
    status, _, error = cli("train", *words, "--out", tmp_path / "run")
    assert status == 2
    assert cause in error
    assert not (tmp_path / "run").exists()
