"""A robot's controller from whatever a command is given as its POLICY."""

import tempfile
from pathlib import Path
from typing import Any

from jigwork.core.errors import InputError
from jigwork.core.runs import BUILTIN
from jigwork.export import export_run
from jigwork.runtime import DockingController


def open_controller(policy: str | Path, **options: Any) -> DockingController:
    """`policy` is an ONNX file, a run folder or `builtin:docking`; `options` are `DockingController`'s."""
    with tempfile.TemporaryDirectory() as folder:
        if str(policy).startswith(BUILTIN) or Path(policy).is_dir():
            policy = export_run(policy, "onnx", Path(folder) / "policy.onnx")
        try:
            return DockingController(policy, **options)
        except ValueError as error:
            raise InputError(str(error)) from None
