"""`jigwork resume RUN`."""

import argparse

import jigwork
from jigwork.cli.main import COMMANDS
from jigwork.training.sweeps.folder import Sweep


def main(argv: list[str]) -> None:
    if any(map(Sweep.is_at, argv)):
        from jigwork.cli import sweep

        return sweep.resume(argv)
    parser = argparse.ArgumentParser(prog="jigwork resume", description=COMMANDS["resume"])
    parser.add_argument("run", metavar="RUN", help="a run folder, or a sweep's")
    parser.add_argument("--steps", type=int, metavar="N", help="raise the run's budget to this")
    parser.add_argument("--minutes", type=float, metavar="M", help="stop after this long, resumably")
    parser.add_argument("--ray", metavar="ADDRESS", help="train on a Ray cluster: local, auto or HOST:PORT")
    options = parser.parse_args(argv)
    jigwork.resume(options.run, ray=options.ray, steps=options.steps, minutes=options.minutes)
