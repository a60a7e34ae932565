"""`jigwork COMMAND`. A command's module is imported only when it runs, which keeps `--help` quick."""

import argparse
import sys
from importlib import import_module

from jigwork.core.errors import JigworkError

COMMANDS = {
    "train": "train a policy for a task, in a new run folder",
    "resume": "continue a run from its last checkpoint",
    "eval": "judge a policy beside the heuristic it replaces, and write a report",
    "export": "write a policy in a form that runs without jigwork",
}


def main(argv: list[str] | None = None) -> None:
    """Run one command. An expected failure ends with one message and no traceback."""
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="jigwork",
        description="Replace a hand-written heuristic with a learned policy, prove it better, and ship it.",
        epilog="Start with: jigwork train docking",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(argv[:1] or ["--help"]).command
    try:
        import_module(f"jigwork.cli.{command}").main(argv[1:])
    except JigworkError as error:
        print(f"jigwork: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
