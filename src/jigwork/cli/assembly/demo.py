"""`jigwork assembly demo [RUN]`."""

import argparse
from functools import partial

from jigwork.cli.assembly import COMMANDS
from jigwork.cli.demos import add_demo_options, show_demo


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="jigwork assembly demo", description=COMMANDS["demo"])
    parser.add_argument(
        "run", nargs="?", default="builtin:assembly.nutbolt", metavar="RUN", help="default: %(default)s"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="lays out the nuts; default: 0")
    add_demo_options(parser, "assembly")
    options = parser.parse_args(argv)

    from jigwork.tasks.assembly.feeding import feed_and_tighten

    show_demo(options, "assembly", partial(feed_and_tighten, options.run, seed=options.seed))
