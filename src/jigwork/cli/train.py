"""`jigwork train TASK`."""

from pathlib import Path
from typing import Any

import jigwork
from jigwork.cli.flags import command_parser, parse_own, parse_settings
from jigwork.core import registry
from jigwork.core.config import SHARED, RunConfig, read_task_config
from jigwork.core.errors import InputError


def main(argv: list[str]) -> None:
    parser = command_parser("train", "task")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags win over it")
    parser.add_argument("--learner", metavar="NAME", help="default: the task's own")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--steps", type=int, metavar="N", help="the budget; short for --training.steps")
    parser.add_argument("--minutes", type=float, metavar="M", help="stop after this long, resumably")
    parser.add_argument("--out", type=Path, metavar="RUN", help="a new or empty folder; default: runs/TASK-N")
    options, rest = parse_own(parser, "task", argv)
    given = _settings(parser.prog, options.task, options.config, options.learner, rest) if rest else {}
    jigwork.train(
        options.task,
        config=options.config,
        seed=options.seed,
        steps=options.steps,
        minutes=options.minutes,
        out=options.out,
        **{"learner": options.learner} | given,
    )


def _settings(
    prog: str, task: str, path: Path | None, learner: str | None, words: list[str]
) -> dict[str, Any]:
    """Arguments for `train`. The task's flags are read first, since they decide the learner's defaults."""
    prog, sections, own, is_own = f"{prog} {task}", (*registry.names("learner"), *SHARED), [], True
    for word in words:
        if word.startswith("--"):
            is_own = word != "--help" and not word.startswith(tuple(f"--{name}." for name in sections))
        own += [word] * is_own
    task_config = parse_settings(prog, own, read_task_config(path, task))["task"]
    base = RunConfig.read(path, task, learner, registry.make_task(task, task_config))
    for name in registry.names("learner"):
        if name != base.learner and any(word.startswith(f"--{name}.") for word in words):
            raise InputError(
                f"the learner is {base.learner}; to use the settings of {name}, add --learner {name}"
            )
    chosen = dict(parse_settings(prog, words, task_config, **base.sections))
    return {
        "task_config": chosen.pop("task"),
        "learner": base.learner,
        "learner_config": chosen.pop(base.learner),
    } | chosen
