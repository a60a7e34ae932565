"""`jigwork docking sim-ros`."""

import argparse

from jigwork.cli.docking import COMMANDS
from jigwork.cli.flags import parse_settings
from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.runtime.ros.command import split_ros_args
from jigwork.tasks.docking import DockingConfig
from jigwork.tasks.docking.sim_ros import publish_simulator


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="jigwork docking sim-ros",
        description=COMMANDS["sim-ros"],
        epilog="Words from --ros-args on go to ROS 2.",
        add_help=False,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-h", "--help", action="store_true", help="show these options and the task's settings")
    add("--robots", type=int, default=1, metavar="N", help="under robot0, robot1 and so on; default: 1")
    add("--seed", type=int, default=0, metavar="N", help="picks the episodes, as in eval; default: 0")
    add("--run", metavar="RUN", help="start from this run's settings; default: the task's")
    add("--lockstep", action="store_true", help="publish /clock, and wait at each tick for the commands")
    ours, theirs = split_ros_args(argv)
    options, rest = parser.parse_known_args(ours)
    if options.help:
        parser.print_help()
        rest.append("--help")
    base = Run.open(options.run).config.task_config if options.run else DockingConfig()
    if not isinstance(base, DockingConfig):
        raise InputError(f"{options.run}: not a run of docking")
    config = parse_settings(parser.prog, rest, base)["task"]
    publish_simulator(
        config, robots=options.robots, seed=options.seed, lockstep=options.lockstep, ros_args=theirs
    )
