"""`jigwork docking COMMAND`: from a trained policy to a real robot."""

from jigwork.cli.main import COMMANDS as OUTER
from jigwork.cli.main import dispatch

COMMANDS = {
    "replay": "run a log of real scans through a policy, and report what it saw and did",
    "ros": "run a policy as a ROS 2 node",
    "sim-ros": "publish the simulator on the ROS 2 node's topics",
}


def main(argv: list[str]) -> None:
    dispatch(__name__, COMMANDS, argv, prog="jigwork docking", description=OUTER["docking"])
