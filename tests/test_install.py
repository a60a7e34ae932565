"""The package as users get it, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*words, cwd, **options):
    done = subprocess.run([str(word) for word in words], cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(requirement, folder):
    """The installed copy's folder, and the options that `run` needs to use it."""
    # The dependencies are this environment's; PYTHONPATH puts the installed copy before the checkout.
    site = folder / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, requirement, cwd=folder)
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(site)}}
    home = run(sys.executable, "-c", "import jigwork; print(jigwork.__file__)", **options)
    assert home.startswith(str(site))
    return site, options


def test_an_installed_wheel_trains_and_has_its_builtin(tiny_config, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", cwd=ROOT)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    site, options = install(wheel, tmp_path)
    command = site / "bin" / "jigwork"
    run(command, "train", "docking", "--config", tiny_config, **options)
    assert (tmp_path / "runs" / "docking-1" / "checkpoints" / "best.safetensors").exists()
    found = run(
        command, "eval", "builtin:docking", "--scenario", "hard", "--episodes", 128, "--json", **options
    )
    assert json.loads(found)["policy"]["success"] > 0.95


def test_an_install_from_git_has_every_file_and_trains(tiny_config, tmp_path):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs git and a checkout")
    site, options = install(f"git+{ROOT.as_uri()}", tmp_path)
    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD:src", cwd=ROOT).splitlines()
    assert "jigwork/tasks/docking/builtin/checkpoints/best.safetensors" in committed
    assert [name for name in committed if not (site / name).is_file()] == []
    run(site / "bin" / "jigwork", "train", "docking", "--config", tiny_config, "--minutes", 1e-6, **options)
    assert (tmp_path / "runs" / "docking-1" / "checkpoints" / "last.safetensors").exists()


def test_the_example_of_custom_parts_runs_and_records_them(tmp_path):
    """An untrained policy uses all the time of each episode, so the example is given few.

    No other test compiles its programs, so this is the one that has XLA's default flags, as a user does.
    Only the policy's figures are printed, so one baseline will do.
    """
    script = f"""
import functools, runpy, jigwork
from jigwork.tasks.docking.baseline import baselines
from jigwork.tasks.docking.task import DockingTask
DockingTask.baselines = lambda task: dict(nav2=baselines(task.config)["nav2"])
jigwork.train = functools.partial(jigwork.train, training={{"validation_episodes": 8}})
jigwork.evaluate = lambda run, episodes, whole=jigwork.evaluate: whole(run, episodes=min(episodes, 4))
runpy.run_path({str(ROOT / "examples" / "custom_parts.py")!r}, run_name="__main__")
"""
    as_a_user = os.environ | {"XLA_FLAGS": ""}
    assert "success" in run(sys.executable, "-c", script, 640, cwd=tmp_path, env=as_a_user)
    assert (
        'reward = "__main__:gentle_reward"' in (tmp_path / "runs" / "docking-1" / "config.toml").read_text()
    )
