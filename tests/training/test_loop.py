"""Determinism, and surviving whatever stops a run."""

import resource
import shutil
import signal
import subprocess
import sys
import time

import jax.numpy as jnp
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import jigwork
from jigwork.core.config import RunConfig
from jigwork.core.errors import NotFiniteError
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import named_leaves
from jigwork.tasks.docking import parts
from jigwork.training.history import read_history


def arrays(run, checkpoint):
    from safetensors.numpy import load_file

    return {name: array.tobytes() for name, array in load_file(run.checkpoint(checkpoint)).items()}


def curves(run):
    events = EventAccumulator(str(run.tensorboard)).Reload()
    return {tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def assert_same(folder, unbroken):
    run = Run.open(folder)
    for checkpoint in ("best", "last"):
        assert arrays(run, checkpoint) == arrays(unbroken, checkpoint)
    rows = [[row | {"seconds": 0, "time": 0} for row in read_history(r)] for r in (run, unbroken)]
    assert rows[0] == rows[1]
    assert curves(run) == curves(unbroken)
    assert not list(folder.rglob("*.partial"))


def launch(*words, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "jigwork", *map(str, words)], stderr=subprocess.PIPE, text=True, **options
    )


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.0005)


@pytest.fixture(scope="module")
def stopped(tiny_config, tmp_path_factory):
    """A run that was stopped after its first stretch."""
    return jigwork.train(
        "docking", config=tiny_config, out=tmp_path_factory.mktemp("stopped"), minutes=1e-6, quiet=True
    )


def test_a_run_has_curves_for_tensorboard(tiny_run):
    found = curves(tiny_run)
    assert [step for step, _ in found["learner/critic_loss"]] == [1600, 3200, 4800, 6400, 8000]
    assert [step for step, _ in found["validation/success"]] == [3200, 6400, 8000]


def test_the_same_seed_gives_the_same_weights_and_another_does_not(tiny_config, tiny_run, tmp_path):
    jigwork.train("docking", config=tiny_config, out=tmp_path / "same", quiet=True)
    assert_same(tmp_path / "same", tiny_run)
    other = jigwork.train("docking", config=tiny_config, seed=1, out=tmp_path / "other", quiet=True)
    assert arrays(other, "best") != arrays(tiny_run, "best")


def test_after_ctrl_c_the_result_equals_an_unbroken_runs(tiny_config, tiny_run, tmp_path):
    process = launch("train", "docking", "--config", tiny_config, "--out", tmp_path)
    wait_for(process, (tmp_path / "metrics.jsonl").exists)
    process.send_signal(signal.SIGINT)
    error = process.communicate()[1]
    assert process.returncode == 130
    assert f"jigwork resume {tmp_path}" in error
    assert "Traceback" not in error
    jigwork.resume(tmp_path, quiet=True)
    assert_same(tmp_path, tiny_run)


def test_a_run_survives_being_killed_again_and_again(tiny_config, tiny_run, tmp_path):
    moments = [
        (tmp_path / "config.toml").exists,
        (tmp_path / "metrics.jsonl").exists,
        (tmp_path / "checkpoints" / "best.safetensors").exists,
        lambda: any(tmp_path.glob("checkpoints/.*.partial")) or len(read_history(Run.open(tmp_path))) > 3,
    ]
    words = "train", "docking", "--config", tiny_config, "--out", tmp_path
    for moment in moments:
        process = launch(*words)
        wait_for(process, moment)
        process.kill()
        process.communicate()
        words = "resume", tmp_path
    jigwork.resume(tmp_path, quiet=True)
    assert_same(tmp_path, tiny_run)


def test_a_write_that_runs_out_of_room_keeps_the_last_checkpoint(stopped, tiny_run, tmp_path):
    shutil.copytree(stopped.folder, tmp_path, dirs_exist_ok=True)
    room = stopped.checkpoint("last").stat().st_size // 2
    process = launch("resume", tmp_path)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
    error = process.communicate()[1]
    assert process.returncode == 1
    assert "cannot write" in error
    assert "last good checkpoint is kept" in error
    assert "Traceback" not in error
    assert arrays(Run.open(tmp_path), "last") == arrays(stopped, "last")
    jigwork.resume(tmp_path, quiet=True)
    assert_same(tmp_path, tiny_run)


def nan_reward(move, verdict, config):
    return jnp.where(move.seconds > 1, jnp.nan, parts.reward(move, verdict, config))


def nan_birth(key, config):
    scene = parts.birth(key, config)
    return scene._replace(robot=scene.robot * jnp.nan)


@pytest.mark.parametrize(
    ("part", "source"), [("reward", "the reward"), ("birth", "the simulator's step or reset")]
)
def test_a_nan_stops_training_and_names_its_source(stopped, tiny_run, tmp_path, part, source):
    shutil.copytree(stopped.folder, tmp_path, dirs_exist_ok=True)
    config = tmp_path / "config.toml"
    sound = config.read_text()
    config.write_text(sound.replace(f"jigwork.tasks.docking.parts:{part}", f"{__name__}:nan_{part}"))
    with pytest.raises(
        NotFiniteError, match=rf"in {source} at step [\d,]+\. The last good checkpoint is kept"
    ):
        jigwork.resume(tmp_path, quiet=True)
    assert arrays(Run.open(tmp_path), "last") == arrays(stopped, "last")
    config.write_text(sound)
    jigwork.resume(tmp_path, quiet=True)
    assert_same(tmp_path, tiny_run)


def test_a_run_stopped_before_any_validation_still_has_a_policy(stopped):
    assert not stopped.checkpoint("best").exists()
    assert all(jnp.isfinite(leaf).all() for leaf in named_leaves(jigwork.load_policy(stopped)).values())


def test_resume_can_raise_the_budget_but_not_lower_it(tiny_run, tmp_path):
    shutil.copytree(tiny_run.folder, tmp_path, dirs_exist_ok=True)
    with pytest.raises(jigwork.InputError, match="can only grow"):
        jigwork.resume(tmp_path, steps=100)
    run = jigwork.resume(tmp_path, steps=9600, quiet=True)
    assert read_history(run)[-1]["step"] == RunConfig.read(tmp_path / "config.toml").training.steps == 9600


def test_a_damaged_checkpoint_is_named_and_left_alone(stopped, tmp_path):
    shutil.copytree(stopped.folder, tmp_path, dirs_exist_ok=True)
    last = Run.open(tmp_path).checkpoint("last")
    last.write_bytes(last.read_bytes()[:5000])
    with pytest.raises(jigwork.InputError, match=r"last\.safetensors: damaged"):
        jigwork.resume(tmp_path, quiet=True)
    assert last.stat().st_size == 5000


def test_a_restart_does_not_replace_a_better_policy(tiny_run, tmp_path):
    shutil.copytree(tiny_run.folder, tmp_path, dirs_exist_ok=True)
    run = Run.open(tmp_path)
    shutil.copy(Run.open("builtin:docking").checkpoint("best"), run.checkpoint("best"))
    run.checkpoint("last").unlink()
    jigwork.resume(run, quiet=True)
    assert arrays(run, "best") == arrays(Run.open("builtin:docking"), "best")
