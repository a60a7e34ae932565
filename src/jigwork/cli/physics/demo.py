"""`jigwork physics demo NAME`."""

import argparse

from jigwork.cli.demos import add_demo_options, show_demo
from jigwork.cli.physics import COMMANDS
from jigwork.parts.demos import DEMOS, run_demo


def main(argv: list[str]) -> None:
    counts = "; ".join(f"{name}: {demo.default} {demo.counted}" for name, demo in DEMOS.items())
    parser = argparse.ArgumentParser(prog="jigwork physics demo", description=COMMANDS["demo"])
    parser.add_argument("name", metavar="NAME", help=", ".join(DEMOS))
    parser.add_argument("--count", type=int, metavar="N", help=f"default for {counts}")
    parser.add_argument("--seconds", type=float, metavar="S", help="to simulate; default: the scene's own")
    parser.add_argument("--threads", type=int, metavar="N", help="default: one for each core")
    add_demo_options(parser, "NAME")
    options = parser.parse_args(argv)
    own = {"count": options.count, "seconds": options.seconds, "threads": options.threads}
    show_demo(options, options.name, lambda **shared: run_demo(options.name, **own, **shared).summary())
