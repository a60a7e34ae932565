"""`jigwork assembly COMMAND`."""

from collections.abc import Sequence

from jigwork.cli.main import COMMANDS as OUTER
from jigwork.cli.main import dispatch

COMMANDS = {"demo": "take a nut from the vibrating feeder and tighten it, and write a video"}


def main(argv: Sequence[str]) -> None:
    dispatch(__name__, COMMANDS, [*argv], prog="jigwork assembly", description=OUTER["assembly"])
