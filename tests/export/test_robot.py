"""The robot's package, as pip installs it."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import jigwork
from jigwork.export import folder as export_folder
from jigwork.export import robot

ROOT = Path(__file__).parents[2]
STEP = """
import importlib.util, json, math
from jigwork.runtime import DockingController, Scan
from jigwork_robot import POLICY

controller = DockingController(POLICY)
for t in (0.0, 0.1, 0.2):
    scans = [Scan([math.inf] * 360, -math.pi, math.tau / 360, stamp=t)] * 2
    command = controller.step(time=t, scans=scans, cart_pose=(3.0, 0.5, 0.0), velocity=(0.0, 0.0))
import jigwork.runtime
print(json.dumps([command, jigwork.runtime.__file__, importlib.util.find_spec("jax") is not None]))
"""


def run(*words):
    done = subprocess.run(list(map(str, words)), cwd=Path(sys.prefix), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(python, *words):
    return run(sys.executable, "-m", "pip", "--python", python, *words)


def step(python):
    return json.loads(run(python, "-I", "-c", STEP))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return jigwork.export_run("builtin:docking", "robot", tmp_path_factory.mktemp("export") / "robot")


@pytest.fixture(scope="module")
def python(package, tmp_path_factory):
    """A new environment with the package, and NumPy 1 as on a robot if this Python has a build of it."""
    folder = tmp_path_factory.mktemp("robot")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    numpy = "numpy<2" if sys.version_info < (3, 13) else "numpy"
    pip(folder / "bin" / "python", "install", "--no-compile", package, numpy)
    return folder / "bin" / "python"


@pytest.fixture
def quick(monkeypatch):
    """Leaves out the slow part of an export."""
    monkeypatch.setattr(robot, "export_onnx", lambda policy, run, out: out.write_bytes(b"another policy"))


def test_it_drives_without_jax_as_the_full_jigwork_does(python, package):
    (v, w, status, _), home, has_jax = step(python)
    assert status == "driving" and v > 0 and "jigwork_robot" in home and not has_jax
    here = run(sys.executable, "-c", f"import sys; sys.path.append({str(package / 'src')!r})\n{STEP}")
    assert [v, w] == pytest.approx(json.loads(here)[0][:2], abs=1e-4)
    assert "jigwork_robot" not in json.loads(here)[1]


def test_its_command_has_help_and_says_how_to_get_ros(python):
    command = python.with_name("jigwork-dock")
    assert "--stamped" in run(command, "--help")
    assert run(command, "--version").startswith(version("jigwork") + "+")
    done = subprocess.run([command], env={}, capture_output=True, text=True)
    assert done.returncode == 2 and "source /opt/ros/" in done.stderr and "Traceback" not in done.stderr


def test_it_and_a_full_jigwork_come_and_go_without_harming_each_other(python, package):
    full = ROOT / "src" / "jigwork" / "runtime" / "__init__.py"
    pip(python, "install", "--no-deps", "--editable", ROOT)
    assert step(python)[1] == str(full)
    pip(python, "install", "--no-deps", ROOT)
    assert "jigwork_robot" not in step(python)[1]
    pip(python, "uninstall", "--yes", "jigwork-robot")
    run(python, "-I", "-c", "from jigwork.runtime import DockingController; import jigwork.cli.main")
    pip(python, "install", "--no-index", package)
    pip(python, "uninstall", "--yes", "jigwork")
    assert "jigwork_robot" in step(python)[1]


def test_an_untouched_export_is_replaced_also_after_pip_has_built_it(python, package, tmp_path, quick):
    out = shutil.copytree(package, tmp_path / "robot")
    jigwork.export_run("builtin:docking", "robot", out)
    assert (out / "src" / "jigwork_robot" / "policy.onnx").read_bytes() == b"another policy"
    assert (out / "backend" / "METADATA").read_text() != (package / "backend" / "METADATA").read_text()
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("mine", ["notes.txt", "README.md", "src/jigwork_robot/__pycache__/notes.txt"])
def test_a_folder_with_anything_of_the_users_is_left_alone(cli, package, tmp_path, mine):
    out = shutil.copytree(package, tmp_path / "robot")
    (out / mine).parent.mkdir(exist_ok=True)
    (out / mine).write_text("mine")
    before = contents(tmp_path)
    for target in (out, out / mine, tmp_path):
        status, _, error = cli("export", "builtin:docking", "--to", "robot", "--out", target)
        assert status == 2 and str(target) in error
    assert contents(tmp_path) == before


def test_an_empty_folder_will_do_unless_it_is_the_working_directory(cli, tmp_path, monkeypatch, quick):
    monkeypatch.chdir(tmp_path)
    assert "working directory" in cli("export", "builtin:docking", "--to", "robot", "--out", ".")[2]
    Path("empty").mkdir()
    assert cli("export", "builtin:docking", "--to", "robot", "--out", "empty")[0] == 0
    assert Path("empty/pyproject.toml").exists()


@pytest.mark.parametrize("failing", ["write", "rename"])
def test_a_failed_export_leaves_the_old_one_and_nothing_else(package, tmp_path, monkeypatch, quick, failing):
    out = shutil.copytree(package, tmp_path / "robot")
    before, write, rename = contents(tmp_path), export_folder.write_file, Path.rename

    def unless(is_failing, function, *arguments):
        if is_failing:
            raise OSError(28, "No space left on device")
        return function(*arguments)

    if failing == "write":
        monkeypatch.setattr(export_folder, "write_file", lambda p, c: unless(p.suffix == ".md", write, p, c))
    else:
        monkeypatch.setattr(Path, "rename", lambda p, to: unless(p.name == "new", rename, p, to))
    with pytest.raises(jigwork.JigworkError, match="No space left"):
        jigwork.export_run("builtin:docking", "robot", out)
    assert contents(tmp_path) == before and list(tmp_path.iterdir()) == [out]
