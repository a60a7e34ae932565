"""What the shared parts do for any task that has designs."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from plugins import installed
from searching_task import TASKS, Guessing

import jigwork
from jigwork.core.errors import InputError, JigworkError
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import load_notes
from jigwork.learn.designs import load_designs
from jigwork.training.history import read_history

DQN = {
    "learner": "dqn",
    "steps": 128,
    "learner_config": {"layers": (4,), "batch_size": 4},
    "training": {"envs": 2, "round": 8, "validation_episodes": 2},
}


@pytest.fixture(scope="module", autouse=True)
def elsewhere():
    """The environment in which another process finds the task."""
    with installed(TASKS) as path:
        yield os.environ | {"PYTHONPATH": os.pathsep.join([*path, *sys.path])}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """An unbroken run. Tests must not change it."""
    return train(tmp_path_factory.mktemp("whole"))


def train(out, *arguments, **options):
    return jigwork.train("guessing", *arguments, out=out, quiet=True, **options)


def drawn(run):
    return load_designs(Run.open(run))[0].arrays["drawn"].tolist()


def steps(run):
    return [row["step"] for row in read_history(Run.open(run))]


def test_a_search_runs_to_its_exact_budget_and_logs_its_figures(whole):
    assert steps(whole) == [10, 20, 30, 40, 50, 55]
    assert read_history(whole)[-1]["search/best"] == max(drawn(whole))
    assert [path.name for path in whole.designs.parent.iterdir()] == [whole.designs.name]


@pytest.mark.parametrize("stop", [{"watcher": lambda row, policy: row["step"] == 20}, {"minutes": 1e-9}])
def test_a_stopped_search_has_designs_and_resumes_as_if_unbroken(stop, whole, tmp_path):
    run = train(tmp_path, **stop)
    assert 0 < len(drawn(run)) < 55
    assert "of 55" in jigwork.evaluate(run).subject
    jigwork.resume(run, quiet=True)
    assert (drawn(run), steps(run)) == (drawn(whole), steps(whole))
    assert drawn(jigwork.resume(run, steps=70, quiet=True))[:55] == drawn(whole)
    assert steps(run)[-1] == 70


def test_ctrl_c_saves_first(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, watcher=lambda row, policy: signal.raise_signal(signal.SIGINT))
    assert len(drawn(tmp_path)) == 10


def test_after_a_kill_it_resumes_evaluates_and_reports_without_jax(whole, tmp_path, elsewhere):
    def python(code):
        script = f"import os, sys, jigwork\nfrom jigwork.cli.main import main\nrun = sys.argv[1]\n{code}"
        return subprocess.run([sys.executable, "-c", script, tmp_path], env=elsewhere).returncode

    kill = "lambda row, _: row['step'] == 30 and os.kill(os.getpid(), 9)"
    often = "{'checkpoint_seconds': 1e-9}"
    assert python(f"jigwork.train('guessing', out=run, training={often}, watcher={kill})") == -9
    assert len(drawn(tmp_path)) == 20
    assert python("main(['resume', run]); main(['eval', run]); assert 'jax' not in sys.modules") == 0
    assert (drawn(tmp_path), steps(tmp_path)) == (drawn(whole), steps(whole))
    page = (tmp_path / "reports" / "guessing-default.html").read_text()
    assert "The search" in page and "episodes" not in page and "confidence" not in page


def test_a_failure_says_what_is_kept(tmp_path, cli):
    with pytest.raises(JigworkError, match=r"broke\. There is no checkpoint yet"):
        train(tmp_path / "none", {"fail_at": 0})
    assert (
        f"has no designs yet; run `jigwork resume {tmp_path / 'none'}`" in cli("eval", tmp_path / "none")[2]
    )
    with pytest.raises(JigworkError, match="last good checkpoint is kept"):
        train(tmp_path / "some", {"fail_at": 20}, training={"checkpoint_seconds": 1e-9})
    assert len(drawn(tmp_path / "some")) == 20


def test_eval_prints_the_strongest_rival(whole, cli):
    status, out, _ = cli("eval", whole.folder, "--json", "--no-report")
    expected = {
        "task": "guessing",
        "episodes": 1,
        "policy": {"best": max(drawn(whole))},
        "baseline": {"best": 9},
    }
    assert (status, json.loads(out)) == (0, expected)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train docking --learner anneal --out NEW", "docking has none"),
        ("train guessing --ray local --out NEW", "leave --ray out"),
        ("sweep guessing --ray local --out NEW", "leave --ray out"),
        ("sweep guessing --vary below=5,6 --out NEW", "different problems"),
        ("sweep guessing --episodes 5 --out NEW", "episodes: this task is judged by its designs"),
        ("eval RUN --episodes 5", "episodes: this task is judged by its designs"),
        ("eval RUN --checkpoint last", "checkpoint: "),
        ("eval RUN --seed 1", "seed: "),
        ("eval RUN --onnx NEW", "onnx: "),
        ("eval RUN --below 5", "below differs"),
        ("eval RUN --report DESIGNS", "part of the run itself"),
        ("compare RUN --episodes 5", "episodes: "),
        ("export RUN --to onnx --out NEW", "designs and no policy"),
        ("export RUN --to verilog --out DESIGNS", "part of the run itself"),
        ("export RUN --to verilog --checkpoint best --out NEW", "only one set of designs"),
        ("export RUN --to verilog --out NEW", "is for circuits"),
        ("export builtin:docking --to verilog --out NEW", "a run of docking has none"),
    ],
)
def test_what_makes_no_sense_is_refused_and_leaves_nothing(words, cause, whole, tmp_path, cli):
    places = {"RUN": whole.folder, "NEW": tmp_path / "new", "DESIGNS": whole.designs}
    status, _, said = cli(*(places.get(word, word) for word in words.split()))
    assert status == 2 and cause in said
    assert not any(tmp_path.iterdir())


def test_no_damage_to_the_file_goes_unseen(tmp_path):
    run = train(tmp_path)
    content, expected = run.designs.read_bytes(), drawn(run)

    @given(st.integers(0, len(content) - 1), st.integers(1, 255), st.booleans())
    def check(place, flipped, is_cut):
        damaged = content[:place] + bytes([content[place] ^ flipped]) + content[place + 1 :]
        run.designs.write_bytes(content[:place] if is_cut else damaged)
        try:
            assert drawn(run) == expected  # JSON has more than one kind of space
        except InputError as error:
            assert str(run.designs) in str(error)

    check()


def test_a_newer_file_and_an_edited_config_are_refused(tmp_path):
    run = train(tmp_path)
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace("below = 1000", "below = 9"))
    with pytest.raises(InputError, match=r"config\.toml: below differs"):
        jigwork.resume(tmp_path)
    safetensors.numpy.save_file({"drawn": np.zeros(1)}, run.designs, {"format": "2"})
    with pytest.raises(InputError, match=r"format is 2.*upgrade jigwork"):
        jigwork.evaluate(run)


def test_the_search_witnesses_every_job_of_a_learner_and_keeps_pace(tmp_path, monkeypatch):
    run = train(tmp_path, **DQN, watcher=lambda row, policy: row["step"] > 40)
    stopped = load_notes(run.checkpoint("last"))["step"]
    assert len(drawn(run)) == stopped < 128
    before = len(load_designs(run)[0].notes["seen"])
    assert before == read_history(run)[-1]["pool/evaluated"]

    # A stop in the last stretch leaves the search behind a policy that is finished.
    advance = Guessing.advance

    def interrupted(self, until, hurry):
        if until >= 128 and not hurry():
            signal.raise_signal(signal.SIGINT)
        return advance(self, min(until, 127), hurry)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Guessing, "advance", interrupted)
        jigwork.resume(run, quiet=True)
    assert len(drawn(run)) < 128 <= steps(run)[-1]
    jigwork.resume(run, quiet=True)
    last, seen = read_history(run)[-1], load_designs(run)[0].notes["seen"]
    assert len(drawn(run)) == last["step"] and "validation/return" in last
    assert len(seen) == before + last["pool/evaluated"] + 2 * 4
    assert all(digit == number % 10 for number, digit in seen)


def test_runs_are_compared_and_swept_by_their_designs(whole, tmp_path, elsewhere, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", elsewhere["PYTHONPATH"])
    swept = jigwork.sweep("guessing", steps=5, seeds=2, out=tmp_path / "sweep", quiet=True)
    scores = [max(drawn(folder)) for folder in swept.runs(swept.best)]
    assert list(swept.best.scores.values()) == scores and "designs" in swept.caption

    compared = jigwork.compare(whole, tmp_path / "sweep", quiet=True)
    one, two = compared.summary()["groups"]
    assert one["metrics"]["best"] == {"mean": max(drawn(whole)), "low": None, "high": None}
    assert two["difference"]["best"]["mean"] == np.mean(scores) - max(drawn(whole))
    assert "search best" in compared.write_report(tmp_path / "page.html").read_text()
