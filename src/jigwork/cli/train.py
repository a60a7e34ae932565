"""`jigwork train TASK`."""

from pathlib import Path

import jigwork
from jigwork.cli.flags import command_parser, parse_own, parse_settings
from jigwork.core.config import RunConfig


def main(argv: list[str]) -> None:
    parser = command_parser("train", "task")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags win over it")
    parser.add_argument("--learner", metavar="NAME", help="default: the task's own")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--steps", type=int, metavar="N", help="the budget; short for --training.steps")
    parser.add_argument("--minutes", type=float, metavar="M", help="stop after this long, resumably")
    parser.add_argument("--out", type=Path, metavar="RUN", help="a new or empty folder; default: runs/TASK-N")
    options, rest = parse_own(parser, "task", argv)
    if options.config:
        base = RunConfig.read(options.config, options.task, options.learner)
    else:
        base = RunConfig.default(options.task, options.learner)
    others = {"training": base.training, base.learner: base.learner_config}
    chosen = parse_settings(f"{parser.prog} {base.task}", rest, base.task_config, **others)
    jigwork.train(
        base.task,
        chosen["task"],
        learner=base.learner,
        learner_config=chosen[base.learner],
        training=chosen["training"],
        seed=base.seed if options.seed is None else options.seed,
        steps=options.steps,
        minutes=options.minutes,
        out=options.out,
    )
