"""`jigwork docking replay POLICY LOG`."""

import argparse
import json
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from jigwork.cli.docking import COMMANDS

if TYPE_CHECKING:
    from jigwork.tasks.docking.replay import Replay

_STYLES = {"warning": "bold red", "note": "dim"}


def main(argv: list[str]) -> None:
    given = vars(_parser().parse_args(argv))
    policy, log, report = given.pop("policy"), given.pop("log"), given.pop("report", None)
    as_json, writes_report = given.pop("json", False), not given.pop("no_report", False)

    from jigwork.tasks.docking.replay import ReplayOptions, replay_log, report_path

    path = report_path(log, report)
    messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with messages.status("Replaying"):
        replay = replay_log(policy, log, ReplayOptions(**given))
    if as_json:
        print(json.dumps(replay.summary()), flush=True)
    else:
        _show(replay)
    if writes_report:
        with messages.status("Writing the report"):
            replay.write_report(path)
        messages.print(f"Report: {path}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="jigwork docking replay",
        description=COMMANDS["replay"],
        epilog="Whatever the log lacks is assumed, and the output says what was.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("policy", metavar="POLICY", help="an ONNX file, a run folder, or builtin:docking")
    add(
        "log",
        metavar="LOG",
        help="a ROS 1 bag, a ROS 2 bag's folder or file, or a CARMEN log (also .bz2, .gz)",
    )
    add("--start", type=float, metavar="S", help="seconds into the log; default: 0")
    add("--seconds", type=float, metavar="S", help="how much to replay; default: all")
    add(
        "--stale-after", type=float, metavar="S", help="the age of a scan that stops the robot; default: 0.25"
    )
    add("--json", action="store_true", help="print one JSON object in place of the summary")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--report", metavar="FILE", help="default: the log's name and .replay.html, in the working folder")
    add("--no-report", action="store_true", help="write no report")

    add, pose = parser.add_argument_group("lidars").add_argument, ("X", "Y", "YAW_DEG")
    add(
        "--scan",
        dest="scans",
        action="append",
        metavar="TOPIC",
        help="once for each lidar, in the rig's order; or none",
    )
    add(
        "--mount",
        dest="mounts",
        action="append",
        nargs=3,
        type=float,
        metavar=pose,
        help="where a topic's lidar sits on the log's robot, once for each; default: by tf, or else as in "
        "the rig",
    )
    add(
        "--raw-scans",
        action="store_true",
        help="do not redraw the scans of a lidar that is mounted otherwise",
    )
    add("--base-frame", metavar="FRAME", help="the robot's frame in tf; default: base_link")
    add(
        "--flaser-fov",
        dest="flaser_fov_deg",
        type=float,
        metavar="DEG",
        help="of a CARMEN log's FLASER and RLASER lines; default: 180",
    )

    add = parser.add_argument_group("odometry and cart").add_argument
    add("--odometry", metavar="TOPIC", help="of nav_msgs/Odometry; or none")
    add("--velocity", nargs=2, type=float, metavar=("V", "W_DEG"), help="a steady velocity in its place")
    add("--cart-topic", metavar="TOPIC", help="of geometry_msgs/PoseStamped; or none")
    add(
        "--cart",
        nargs=3,
        type=float,
        metavar=pose,
        help="in its place, the cart as seen from the robot at the start",
    )
    return parser


def _show(replay: "Replay") -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(replay.headline)
    differences = [finding for level in _STYLES for finding in replay.findings if finding.level == level]
    parts = {
        "Assumptions": [(Text("-"), Text(assumption)) for assumption in replay.wiring.assumptions],
        "Differences from the rig": [
            (
                Text(f.level, _STYLES[f.level]),
                Text.assemble((f"{f.source}, {f.subject}: {f.log}", "bold"), f" (rig: {f.rig}). {f.meaning}"),
            )
            for f in differences
        ],
        "What it did": [
            (Text(f"{seconds:,.1f} s", justify="right"), Text(f"{status}: {reason}" if reason else status))
            for status, reason, seconds in replay.states
        ],
    }
    for title, rows in parts.items():
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for row in rows:
            grid.add_row(*row)
        console.print(Text(f"\n{title}", "bold"), grid if rows else "None.", sep="\n")
