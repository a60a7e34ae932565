"""A docking policy, the runtime and its ROS 2 node as a package that pip installs on a robot."""

import tempfile
from importlib.metadata import version
from pathlib import Path

import jinja2

from jigwork import runtime
from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.export.folder import digest, require_replaceable, write_folder
from jigwork.export.onnx import export_onnx
from jigwork.learn.policy import Policy

_HERE = Path(__file__).parent
_PACKAGE = "src/jigwork_robot"
_TEMPLATES = {
    "README.md": "README.md",
    "pyproject.toml": "pyproject.toml",
    "backend/METADATA": "METADATA",
    "backend/entry_points.txt": "entry_points.txt",
    f"{_PACKAGE}/__init__.py": "init.py",
    f"{_PACKAGE}/__main__.py": "main.py",
}


def export_robot(policy: Policy, run: Run, out: Path) -> None:
    """`out` is a new or empty folder, or an earlier export that nobody has changed."""
    if run.config.task != "docking":
        raise InputError(f"{run.name}: --to robot is for docking, and this is a run of {run.config.task}")
    require_replaceable(out)
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "policy.onnx"
        export_onnx(policy, run, model)
        files = {f"{_PACKAGE}/policy.onnx": model.read_bytes()}
    # No file is installed where a full jigwork has one. The copy is a namespace package on a path of its own,
    # and Python takes a regular package before that, wherever it lies.
    source = Path(runtime.__file__).parent
    for path in source.rglob("*.py"):
        files[f"{_PACKAGE}/bundle/jigwork/runtime/{path.relative_to(source).as_posix()}"] = path.read_bytes()
    files["src/jigwork_robot.pth"] = b"jigwork_robot/bundle\n"

    facts = {
        "version": f"{version('jigwork').partition('+')[0]}+{digest(files)[:8]}",
        "lidars": len(run.config.task_config.rig.robot.lidars),
    }
    files["backend/robot_backend.py"] = (_HERE / "robot_backend.py").read_bytes()
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates" / "robot"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    for name, template in _TEMPLATES.items():
        files[name] = templates.get_template(f"{template}.jinja").render(facts).encode()
    write_folder(out, files)


export_robot.writes_folder = True  # type: ignore[attr-defined]
