"""`jigwork sweep TASK`, and `jigwork resume SWEEP`."""

import argparse
import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jigwork
from jigwork.cli.flags import command_parser, parse_own, training_settings
from jigwork.cli.tables import print_table
from jigwork.core.errors import InputError, JigworkError
from jigwork.core.values import printable

if TYPE_CHECKING:
    from jigwork.training.sweeps.result import SweepResult


def main(argv: list[str]) -> None:
    parser = command_parser("sweep", "task")
    add = parser.add_argument
    add(
        "--vary",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="choices (training.envs=8,16) or a range (ppo.clip=0.1..0.3, ppo.learning_rate=1e-4..1e-2:log); "
        "once for each setting",
    )
    add("--seeds", type=int, metavar="N", help="runs in each trial; default: 3")
    add("--episodes", type=int, metavar="N", help="that score a run; default: 1000, and for gym 100")
    add(
        "--prune", action=argparse.BooleanOptionalAction, help="give up on a search's bad trials; default: on"
    )
    add("--out", type=Path, metavar="SWEEP", help="a new folder, or this sweep's; default: runs/TASK-sweep-N")
    _add_session_options(parser)
    add("--config", type=Path, metavar="FILE", help="settings and [sweep] in TOML; flags win over it")
    add("--learner", metavar="NAME", help="default: the task's own")
    add("--seed", type=int, metavar="N", help="the first; default: 0")
    add("--steps", type=int, metavar="N", help="the budget of each run; short for --training.steps")
    options, rest = parse_own(parser, "task", argv)
    given = (
        training_settings(parser.prog, options.task, options.config, options.learner, rest) if rest else {}
    )
    arguments: dict[str, Any] = vars(options) | {"vary": _vary(options.vary)} | given
    del arguments["help"], arguments["json"]
    _show(jigwork.sweep(**arguments), options.json)


def resume(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="jigwork resume", description="continue a sweep")
    parser.add_argument("folder", metavar="SWEEP", help="a sweep folder")
    _add_session_options(parser)
    arguments = vars(parser.parse_args(argv))
    as_json = arguments.pop("json")
    _show(jigwork.resume_sweep(**arguments), as_json)


def _add_session_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--trials", type=int, metavar="N", help="in all; default: the whole grid, or 20 with a range")
    add("--jobs", type=int, default=1, metavar="J", help="runs at a time; default: 1")
    add("--minutes", type=float, metavar="M", help="stop the sweep after this long, resumably")
    add("--ray", metavar="ADDRESS", help="train each run on this Ray cluster")
    add("--json", action="store_true", help="print one JSON object in place of the table")


def _vary(words: list[str]) -> dict[str, str]:
    vary = {}
    for word in words:
        name, equals, values = word.partition("=")
        if not equals:
            raise InputError(f"vary: '{word}' must be NAME=VALUES, as in training.envs=8,16")
        if name in vary:
            raise InputError(f"vary: {name} is given twice; give all its values at once")
        vary[name] = values
    return vary


def _show(result: "SweepResult", as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.summary()), flush=True)
    else:
        print_table(result.table())
        print(result.caption, flush=True)
    lines = [*result.failures, f"Report: {result.report}"]
    if result.best:
        train = shlex.join(["jigwork", "train", result.sweep.base.task, "--config", str(result.best_config)])
        lines.append(f"Best: trial {result.best.number}. Train with its settings: {train}")
    print(*map(printable, lines), sep="\n", file=sys.stderr)
    if result.is_finished and not result.best:
        raise JigworkError(
            f"every trial failed; once the cause is mended, run: jigwork resume {result.sweep.folder}"
        )
