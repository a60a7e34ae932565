"""`jigwork COMMAND`. A command's module is imported only when it runs, which keeps `--help` quick."""

import argparse
import os
import sys
from importlib import import_module
from typing import Any

from jigwork.core.errors import JigworkError

COMMANDS = {
    "train": "train a policy or find designs for a task, in a new run folder",
    "resume": "continue a run from its last checkpoint, or a sweep",
    "eval": "judge a policy or designs beside what they replace, and write a report",
    "sweep": "train over several seeds and settings, and find the best",
    "compare": "judge runs side by side, with learning curves and confidence intervals",
    "export": "write a policy or designs in a form that needs no jigwork",
    "docking": "take a docking policy to a robot: replay its logs, or drive it over ROS 2",
    "inlining": "make one project smaller still, by a search for its own inlining decisions",
    "assembly": "watch a Franka take a nut from a vibrating feeder and tighten it",
    "parts": "list nuts, bolts, pegs, gears and connectors, or export one for a simulator",
    "physics": "watch the contact engine run nuts down bolts, fit pegs, pile bowls and feed parts",
}


def dispatch(package: str, commands: dict[str, str], argv: list[str], **about: Any) -> None:
    """Hand the rest of `argv` to the module of `package` that its first word names."""
    parser = argparse.ArgumentParser(**about)
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in commands.items():
        choices.add_parser(name, help=summary)
    command = parser.parse_args(argv[:1] or ["--help"]).command
    import_module(f"{package}.{command.replace('-', '_')}").main(argv[1:])


def main(argv: list[str] | None = None) -> None:
    """Run one command. An expected failure ends with one message and no traceback."""
    try:
        dispatch(
            "jigwork.cli",
            COMMANDS,
            sys.argv[1:] if argv is None else argv,
            prog="jigwork",
            description="Replace a hand-written heuristic with a learned policy, prove it, and ship it.",
            epilog="Start with: jigwork train docking",
        )
    except JigworkError as error:
        print(f"jigwork: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushed on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
