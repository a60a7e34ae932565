"""`jigwork docking ros POLICY`."""

import argparse
from typing import TYPE_CHECKING, Any

from jigwork.cli.docking import COMMANDS
from jigwork.core.errors import InputError
from jigwork.runtime.ros import RosError
from jigwork.runtime.ros.command import run_command

if TYPE_CHECKING:
    from jigwork.runtime import DockingController


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="jigwork docking ros", description=COMMANDS["ros"])
    parser.add_argument("policy", metavar="POLICY", help="an ONNX file, a run folder, or builtin:docking")
    try:
        run_command(parser, argv, _open)
    except RosError as error:
        raise InputError(str(error)) from None


def _open(policy: str, **options: Any) -> "DockingController":
    """Imported late, so that `--help` loads no NumPy."""
    from jigwork.tasks.docking.controllers import open_controller

    return open_controller(policy, **options)
