"""`jigwork train TASK`."""

from pathlib import Path

import jigwork
from jigwork.cli.flags import command_parser, parse_own, training_settings


def main(argv: list[str]) -> None:
    parser = command_parser("train", "task")
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; flags win over it")
    parser.add_argument("--learner", metavar="NAME", help="default: the task's own")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--steps", type=int, metavar="N", help="the budget; short for --training.steps")
    parser.add_argument("--minutes", type=float, metavar="M", help="stop after this long, resumably")
    parser.add_argument("--out", type=Path, metavar="RUN", help="a new or empty folder; default: runs/TASK-N")
    parser.add_argument("--ray", metavar="ADDRESS", help="train on a Ray cluster: local, auto or HOST:PORT")
    options, rest = parse_own(parser, "task", argv)
    given = (
        training_settings(parser.prog, options.task, options.config, options.learner, rest) if rest else {}
    )
    jigwork.train(
        options.task,
        config=options.config,
        seed=options.seed,
        steps=options.steps,
        minutes=options.minutes,
        out=options.out,
        ray=options.ray,
        **{"learner": options.learner} | given,
    )
