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


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_trains_and_has_its_builtin(source, tiny_config, tmp_path):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", cwd=ROOT)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        requirement = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs git and a checkout")
    # The dependencies are this environment's; PYTHONPATH puts the installed copy before the checkout.
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, requirement, cwd=tmp_path)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert run(sys.executable, "-c", "import jigwork; print(jigwork.__file__)", **options).startswith(
        str(site)
    )
    command = site / "bin" / "jigwork"
    run(command, "train", "docking", "--config", tiny_config, **options)
    assert (tmp_path / "runs" / "docking-1" / "checkpoints" / "best.safetensors").exists()
    found = run(
        command, "eval", "builtin:docking", "--scenario", "hard", "--episodes", 100, "--json", **options
    )
    assert json.loads(found)["policy"]["success"] > 0.95


def test_the_example_of_custom_parts_runs_and_records_them(tmp_path):
    assert "success" in run(sys.executable, ROOT / "examples" / "custom_parts.py", 640, cwd=tmp_path)
    assert (
        'reward = "__main__:gentle_reward"' in (tmp_path / "runs" / "docking-1" / "config.toml").read_text()
    )
