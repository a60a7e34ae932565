"""The node's command line, which `jigwork docking ros` and an exported package share."""

import argparse
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from jigwork.runtime.ros import run_node
from jigwork.runtime.ros.session import require_ros

if TYPE_CHECKING:
    from jigwork.runtime.controller import DockingController

_EPILOG = "Words from --ros-args on go to ROS 2: -r scan:=/front/scan -r __ns:=/robot0 -p use_sim_time:=true"


def split_ros_args(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """Our words and ROS's, which run from each `--ros-args` to a `--` or the end."""
    ours: list[str] = []
    theirs: list[str] = []
    is_theirs = False
    for word in argv:
        is_theirs = is_theirs or word == "--ros-args"
        (theirs if is_theirs else ours).append(word)
        is_theirs = is_theirs and word != "--"
    return ours, theirs


def run_command(
    parser: argparse.ArgumentParser, argv: Sequence[str], open_controller: Callable[..., "DockingController"]
) -> None:
    """Add the node's flags to a parser that has a `policy`, read `argv`, and run the node."""
    parser.epilog = _EPILOG
    add = parser.add_argument
    add("--stamped", action="store_true", help="publish TwistStamped on cmd_vel; default: Twist")
    add("--base-frame", metavar="NAME", help="a name of the robot's frame besides odometry's child_frame_id")
    add("--start", action="store_true", help="dock once as soon as it can, with no call of docking/start")
    add("--retries", type=int, metavar="N", help="tries after a miss; default: 3")
    add("--stale-after", type=float, metavar="S", help="older scans or odometry stop it; default: 0.25")
    add("--max-delay", type=float, metavar="S", help="from a command to the motors; default: as in training")
    ours, theirs = split_ros_args(argv)
    options = parser.parse_args(ours)
    require_ros()  # Before the policy, which may take a while to export.
    given = {name: getattr(options, name) for name in ("retries", "stale_after", "max_delay")}
    controller = open_controller(options.policy, **{k: v for k, v in given.items() if v is not None})
    run_node(
        controller,
        stamped=options.stamped,
        base_frame=options.base_frame,
        start=options.start,
        ros_args=theirs,
    )
