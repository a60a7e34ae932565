import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jigwork
from jigwork.core.config import RunConfig
from jigwork.core.errors import InputError, NotFiniteError
from jigwork.core.runs import Run, sole_writer
from jigwork.pool.worker import CrashedError
from jigwork.training.history import read_history
from jigwork.training.sweeps import schedule, start
from jigwork.training.sweeps.space import Range, read_axis, read_space, with_values

ENV = '''
import os
import gymnasium as gym
import numpy as np

class Streams(gym.Env):
    """It pays the number of the stream that its seed is from."""
    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)
    def __init__(self, bonus=0.0):
        self.bonus, self.stream = bonus, 0
    def reset(self, *, seed=None, options=None):
        self.stream = self.stream if seed is None else seed >> 28
        return np.zeros(1, np.float32), {}
    def step(self, action):
        if self.bonus < 0:
            os._exit(3)
        return np.zeros(1, np.float32), self.stream + self.bonus, True, False, {}
'''
TINY = (
    *("--learner", "ppo", "--episodes", "4", "--training.envs", "2", "--training.round", "8"),
    *("--ppo.batch_size", "16", "--ppo.epochs", "1"),
)
DISCOUNT = "sac.discount"
finite = st.floats(allow_nan=False, allow_infinity=False)


@given(st.one_of(st.tuples(finite, finite), st.tuples(st.integers(), st.integers())), st.booleans())
def test_a_range_is_read_back_or_refused(ends, is_log):
    written = Range(*ends, is_log)
    if ends[0] < ends[1] and (ends[0] > 0 or not is_log):
        assert (read := read_axis("x", str(written))) == written and read.is_whole == written.is_whole
    else:
        with pytest.raises(InputError, match="range"):
            read_axis("x", str(written))


@given(
    st.lists(
        st.recursive(st.integers() | finite | st.booleans() | st.text(), st.lists, max_leaves=5), min_size=1
    )
)
def test_choices_are_read_back(choices):
    assert read_axis("x", ", ".join(map(repr, choices))) == choices


@given(st.text("019.,:e-_[]{}'\"\\ log") | st.text())
def test_any_text_is_read_or_refused_by_name(text):
    try:
        assert read_axis("x", text)
    except InputError as error:
        assert str(error).startswith("vary: x: ")


def test_values_take_the_type_of_their_setting():
    base = RunConfig.default("docking")
    vary = {
        DISCOUNT: "0..1",
        "training.envs": "4..64:log",
        "sac.critic-layers": "[8,8],[16]",
        "scenario": "hard",
    }
    space = read_space(base, vary | {"rig": "round_rb2_cart"})
    assert not space[DISCOUNT].is_whole and space["training.envs"].is_whole
    assert space["sac.critic_layers"] == [[8, 8], [16]] and space["docking.scenario"] == ["hard"]
    assert space["docking.rig"] == ["round_rb2_cart"]
    changed = with_values(base, {"docking.goal.seconds": 20, DISCOUNT: 0.5})
    assert (changed.task_config.goal.seconds, changed.learner_config.discount) == (20, 0.5)
    assert changed.training == base.training


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vary sac.discont=0.5,0.6", "did you mean 'discount'"),
        ("--vary discount=0.5,0.6", "did you mean 'sac.discount'"),
        ("--vary sac.discount=0.5..1.5", "sac.discount: should be less than"),
        ("--vary sac.discount=0.5..0.9:lin", "cannot read the range"),
        ("--vary sac.discount=0.5,0.50", "listed twice"),
        ("--vary sac.discount=0.5 --vary sac.discount=0.6", "given twice"),
        ("--vary sac.discount.x=1", "no settings inside"),
        ("--vary sac.discount", "NAME=VALUES"),
        ("--vary training.envs=1.5..8", "integer"),
        (
            "--rig round_rb2_cart --vary hard.distance=[2,4],[0.9,4] --vary rig=round_rb2_cart,mir100_dolly",
            "may touch",
        ),
        ("--vary pool.workers=1,None", "None cannot"),
        ("--vary ppo.clip=0.1,0.2", "--learner ppo"),
        ("--vary seed=1,2", "--seeds"),
        ("--seeds 0", "seeds"),
        ("--jobs 0", "jobs"),
    ],
)
def test_bad_input_leaves_nothing_behind(cli, tmp_path, words, message):
    status, _, err = cli("sweep", "docking", *words.split(), "--out", tmp_path / "sweep")
    assert status == 2 and message in err and not (tmp_path / "sweep").exists()


@pytest.fixture
def pretend(monkeypatch, tmp_path):
    """Sweeps docking with `score(settings, seed)` in the place of training. `calls` lists the runs."""

    class Pretence:
        def __init__(self, name, build, timeout):
            self.job = build()

        def call(self, method):
            run.calls.append(self.job.folder)
            return run.score(tomllib.loads(self.job.settings.read_text()), self.job.seed)

        def close(self):
            pass

    def run(score, out="sweep", **arguments):
        run.score = score
        return jigwork.sweep("docking", out=tmp_path / out, quiet=True, **arguments)

    run.calls = []
    monkeypatch.setattr(schedule, "Worker", Pretence)
    monkeypatch.setattr(start, "_check", lambda *_: None)
    monkeypatch.setattr("jigwork.training.sweeps.result.SweepResult._plots", lambda _: [])
    return run


def peak(settings, seed):
    return 1 - abs(settings["sac"]["discount"] - 0.7)


def test_a_grid_is_whole_and_needs_no_optuna(pretend, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    vary = {DISCOUNT: [0.1, 0.5, 0.3], "training.envs": "8,16"}
    result = pretend(
        lambda s, seed: s["sac"]["discount"] + s["training"]["envs"] / 800 + seed / 100, vary=vary, jobs=3
    )
    assert len(set(pretend.calls)) == len(pretend.calls) == 18
    assert result.best.values == {DISCOUNT: 0.5, "training.envs": 16}
    half = 4.302653 * 0.01 / math.sqrt(3)
    assert result.score(result.best) == pytest.approx((0.53, 0.53 - half, 0.53 + half))
    best = RunConfig.read(result.best_config, "docking")
    assert (best.learner_config.discount, best.training.envs) == (0.5, 16)
    with pytest.raises(InputError, match=r'pip install "\.\[sweep\]"'):
        pretend(peak, "search", vary={DISCOUNT: "0.1..0.9"})


def test_a_search_closes_in_prunes_and_goes_on_as_if_unbroken(pretend):
    whole = pretend(peak, vary={DISCOUNT: "0.01..0.99"}, trials=20, seeds=2)
    assert whole.best.values[DISCOUNT] == pytest.approx(0.7, abs=0.03)
    pruned = [trial for trial in whole.trials if trial.is_pruned]
    assert pruned and all(len(trial.scores) == 1 and trial.mean < whole.best.mean for trial in pruned)
    assert len(pretend.calls) == 40 - len(pruned)
    for trials in (8, 12):
        parts = pretend(peak, "parts", vary={DISCOUNT: "0.01..0.99"}, trials=trials, seeds=2)
    assert parts.trials == [trial for trial in whole.trials if trial.number <= 12]
    assert len(set(pretend.calls)) == len(pretend.calls)


def test_a_search_repeats_no_values(pretend):
    result = pretend(peak, vary={"training.envs": "2..4"}, seeds=1, jobs=2)
    assert result.is_finished and sorted(trial.values["training.envs"] for trial in result.trials) == [
        2,
        3,
        4,
    ]


def test_a_failed_trial_has_no_score_and_only_a_crash_is_tried_again(pretend):
    def score(settings, seed):
        failure = {0.7: NotFiniteError("a NaN <b>"), 0.6: CrashedError("crashed")}.get(
            settings["sac"]["discount"]
        )
        if failure and seed == 1:
            raise failure
        return peak(settings, seed)

    result = pretend(score, vary={DISCOUNT: [0.7, 0.6, 0.1]}, seeds=2)
    states = [(trial["trial"], trial["state"], trial["mean"]) for trial in result.summary()["trials"]]
    assert states == [(3, "complete", pytest.approx(0.4)), (1, "failed", None), (2, "failed", None)]
    assert "a NaN &lt;b&gt;" in result.report.read_text()
    assert (
        pretend(peak, vary={DISCOUNT: [0.7, 0.6, 0.1]}, seeds=2).best.number == 2 and len(pretend.calls) == 7
    )


def test_a_file_can_hold_the_sweep_and_arguments_win(pretend, tmp_path):
    path = tmp_path / "plan.toml"
    path.write_text(
        'seed = 5\n[sweep]\nseeds = 2\n[sweep.vary]\nsac.discount = [0.1, 0.7]\n"training.envs" = "4,8"'
    )
    result = pretend(peak, config=path, vary={"training.envs": [2]})
    assert result.best.values == {DISCOUNT: 0.7, "training.envs": 2} and list(result.best.scores) == [5, 6]
    assert pretend(peak, "again", config=tmp_path / "sweep/sweep.toml").trials == result.trials


def test_a_sweep_is_never_overwritten_and_has_one_writer(pretend, tmp_path):
    folder = pretend(peak, vary={DISCOUNT: [0.1]}, seeds=1).sweep.folder
    with pytest.raises(InputError, match=r"differs in training\.steps, vary\.sac\.discount"):
        pretend(peak, vary={DISCOUNT: [0.2]}, seeds=1, steps=100)
    with pytest.raises(InputError, match="not empty"):
        pretend(peak, ".")
    with (
        sole_writer(folder),
        ThreadPoolExecutor() as other,
        pytest.raises(InputError, match="another process"),
    ):
        other.submit(jigwork.resume_sweep, folder).result()
    plan = (folder / "sweep.toml").read_text()
    for old, new, message in (("format = 1", "format = 2", "upgrade"), ("    0.1,\n", "0.3", "does not fit")):
        (folder / "sweep.toml").write_text(plan.replace(old, new, 1))
        with pytest.raises(InputError, match=message):
            jigwork.resume_sweep(folder)
    assert len(pretend.calls) == 1


@pytest.fixture
def streams(tmp_path, monkeypatch):
    (tmp_path / "streams.py").write_text(ENV)
    monkeypatch.chdir(tmp_path)
    return "gym:streams:Streams"


def test_real_runs_are_scored_on_the_tuning_stream_and_the_same_cases(cli, streams):
    words = "sweep", streams, *TINY, "--steps", 32, "--seeds", 1, "--vary", "options.bonus=10,-1", "--jobs", 2
    status, out, err = cli(*words, "--json", "--out", "sweep")
    good, bad = json.loads(out)["trials"]
    assert status == 0 and good["mean"] == 4  # neither evaluation's 3, nor with its own bonus
    assert bad["mean"] is None and "exit status 3" in bad["failures"]["0"] and "seed 0 failed" in err
    assert Run.open("sweep/trial-001/seed-0").config == RunConfig.read(Path("sweep/best.toml"), streams)
    assert "Learning curves" in Path("sweep/report.html").read_text()
    status, out, _ = cli("compare", "sweep", "--episodes", 2, "--json", "--no-report")
    compared = json.loads(out)
    assert compared["groups"][0]["metrics"]["return"]["mean"] == 3 and "1 trial(s)" in compared["notes"][0]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_a_sweep_survives_ctrl_c_and_kill_9(cli, streams):
    words = "sweep", streams, *TINY, "--steps", "100000000", "--seeds", "1", "--out", "sweep"
    command = sys.executable, "-m", "jigwork", *words, "--training.checkpoint_seconds", "0.01"
    folder, reached = Path("sweep/trial-001/seed-0"), [0]

    def step():
        return read_history(Run.open(folder))[-1]["step"] if (folder / "metrics.jsonl").exists() else 0

    for stop, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                while step() <= reached[-1] or not Run.open(folder).checkpoint("last").exists():
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.1)
                os.kill(process.pid, stop)
                err = process.communicate(timeout=120)[1]  # its pipe ends once the run's process has too
            finally:
                process.kill()
        assert process.returncode == status and "Traceback" not in err
        reached.append(step())
    assert "jigwork resume sweep" in err and reached[2] > reached[1]
    shutil.move("sweep", "moved")
    status, out, _ = cli("resume", "moved", "--minutes", "1e-9", "--json")
    summary = json.loads(out)
    assert status == 0 and not summary["finished"] and summary["trials"][0]["state"] == "unfinished"


def test_an_environment_of_the_running_script_reaches_the_runs(streams):
    script = f"{ENV}import jigwork\nprint(jigwork.sweep(Streams, seeds=1, steps=32, episodes=2).best.mean)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "4.0\n", done.stderr
    assert Path("runs/gym-__main__-Streams-sweep-1/best.toml").exists()
