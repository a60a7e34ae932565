"""Whole runs with the cluster's workers, as plain processes."""

import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from ray_cluster import wait_until

import jigwork
from jigwork.core.errors import EnvError, InputError
from jigwork.core.runs import Run
from jigwork.pool.worker import CrashedError, RaisedError, TimedOutError
from jigwork.training.history import read_history

GUESS = "gym:training.cluster.toys:Guess"
SMALL = {"envs": 8, "round": 16, "validation_episodes": 8}


def train(folder, steps, training=SMALL, **options):
    task = {"options": {"folder": str(folder)}, "timeout": options.pop("timeout", 60)}
    options = {"ray": "plain", "out": folder / "run", "quiet": True} | options
    return jigwork.train(GUESS, task, steps=steps, training=training, **options)


def assert_same_weights(run, other):
    ours, theirs = (safetensors.numpy.load_file(each.checkpoint("last")) for each in (run, other))
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-5, err_msg=name)


def test_a_server_batches_for_actors_without_jax_and_is_replaced(nodes, tmp_path):
    def watch(row, policy):
        batched.append(row.get("cluster/batch", 0) > 1)
        if batched.count(True) == 1 and batched[-1]:
            assert not any("jaxlib" in maps(actor) for actor in nodes.named("an actor"))
            (server,) = nodes.named("an inference server")
            assert "jaxlib" in maps(server)
            os.kill(server.pid, signal.SIGKILL)
        return row["cluster/lost"] and batched[-1] and row.get("train/return", 0) > 3.8

    def maps(worker):
        return Path(f"/proc/{worker.pid}/maps").read_text()

    batched = []
    last = read_history(train(tmp_path, 200_000, cluster={"actors": 2, "servers": 1}, watcher=watch))[-1]
    assert last["step"] < 200_000
    assert (last["cluster/lost"], last["cluster/servers"], last["cluster/actors"]) == (1, 1, 2)
    assert len(nodes.named("an actor")) == 2


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ("raise", RaisedError, r"raised ValueError at .*toys.py:\d+: a broken gear"),
        ("hang", TimedOutError, r"timed out after 2 s; it hung at .*toys.py"),
        ("crash", CrashedError, "crashed: exit status 3"),
        ("nan", EnvError, "returned a reward that has a NaN"),
    ],
)
def test_a_faulty_environment_is_named_and_the_run_resumes_without_a_cluster(
    nodes, tmp_path, fault, kind, words
):
    with pytest.raises(kind, match=f"^the environment {GUESS} {words}.*checkpoint is kept"):
        train(tmp_path, 1000, timeout=2, watcher=lambda *_: not (tmp_path / "fault").write_text(fault))
    assert len(nodes.named("an actor")) == 1
    (tmp_path / "fault").unlink()
    assert read_history(jigwork.resume(tmp_path / "run", quiet=True))[-1]["step"] >= 1000


def test_evolution_replays_a_lost_actors_members_and_learns_as_on_one_machine(nodes, tmp_path):
    def watch(row, policy):
        if len(actors := nodes.named("an actor")) == 2 and row["cluster/actors"] == 2:
            os.kill(actors[0].pid, signal.SIGKILL)
            actors[0]._process.wait()
        return bool(row["cluster/lost"])

    options = {"learner": "es", "learner_config": {"population": 16}, "training": {"normalise": False}}
    options["training"] |= {"envs": 8, "validate_every": 10**6}
    run = train(tmp_path, 10**6, cluster={"actors": 2}, watcher=watch, **options)
    last = read_history(run)[-1]
    assert last["cluster/lost"] == 1
    assert last["train/length"] == 4
    # Stretches end by the clock, so the other run is cut into single generations to stop at the same step.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jigwork.training.generations.STRETCH_SECONDS", 0)
        options |= {"ray": None, "out": tmp_path / "alone"}
        alone = train(tmp_path, 10**6, watcher=lambda row, _: row["step"] >= last["step"], **options)
    assert_same_weights(run, alone)


def test_a_compiled_task_learns_the_same_weights_though_its_worker_is_killed(
    nodes, tiny_config, tiny_run, tmp_path
):
    def watch(row, policy):
        if row["step"] > 2000 and len(nodes.workers) == 1:
            os.kill(nodes.workers[0].pid, signal.SIGKILL)

    run = jigwork.train("docking", config=tiny_config, ray="plain", out=tmp_path, watcher=watch, quiet=True)
    assert [worker.name for worker in nodes.workers] == ["the learner"] * 2
    assert [row["step"] for row in read_history(run)] == [row["step"] for row in read_history(tiny_run)]
    assert_same_weights(run, tiny_run)


def test_a_stop_does_not_wait_for_a_generations_rewards(nodes, tmp_path):
    def interrupt():
        wait_until((tmp_path / "asked").exists)
        os.kill(os.getpid(), signal.SIGINT)

    task = {"options": {"folder": str(tmp_path)}, "slow_reward": {"measure": "training.cluster.toys:never"}}
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        jigwork.train(
            "gym:training.cluster.toys:SlowGuess", task, learner="es", ray="plain", out=tmp_path / "run"
        )


def test_a_stop_does_not_wait_for_the_learner_to_start(nodes, tmp_path):
    run = train(tmp_path, 1000, minutes=1e-6, cluster={"staleness": 7})
    assert not run.checkpoint("last").exists()
    assert Run.open(run.folder).config.cluster.staleness == 7
    assert "plain" not in (run.folder / "config.toml").read_text()


@pytest.mark.parametrize(
    ("options", "mend"),
    [
        ({"cluster": {"actors": 9}}, "raise training.envs"),
        ({"cluster": {"actors": 1, "servers": 2}}, "cluster.servers"),
        ({"cluster": {"learner_gpus": 1.5}}, "learner_gpus: must be 0 to 1, or a whole number"),
        ({"ray": True}, "ray: must be 'local'"),
    ],
)
def test_bad_settings_leave_no_folder(nodes, tmp_path, options, mend):
    with pytest.raises(InputError, match=mend):
        train(tmp_path, 1000, **options)
    assert not (tmp_path / "run").exists()
