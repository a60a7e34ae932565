"""Seconds from the last scan's stamp until a zero command has reached a subscriber, over ROS 2 in real time.

The simulator and the node are processes of their own. In each trial the lidars go off while the robot drives.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jigwork
from benchmarks.docking import ros_network

QUIET = "--log-level", "warn"


def measure(policy: Path, trials: int) -> list[float]:
    from geometry_msgs.msg import Twist
    from sensor_msgs.msg import LaserScan
    from std_srvs.srv import SetBool

    from benchmarks.docking.ros_probe import probing

    delays = []
    with probing() as probe:
        probe.docking("sim-ros", "--scenario", "standard")
        scans = probe.record(LaserScan, "robot0/scan0")
        commands = probe.record(Twist, "robot0/cmd_vel")
        for _ in range(trials):
            # A new node each time, since the delay depends on how its timer lies against the scans.
            node = probe.docking("ros", policy, "--start", "--ros-args", "-r", "__ns:=/robot0", *QUIET)
            probe.until(lambda: commands and commands[-1].linear.x > 0.3)
            probe.call("robot0/sim/lidars", SetBool, data=False)
            probe.until(lambda: commands[-1].linear.x == commands[-1].angular.z == 0)
            stamp = scans[-1].header.stamp
            delays.append(time.time() - stamp.sec - stamp.nanosec * 1e-9)
            node.terminate()
            node.wait()
            probe.call("robot0/sim/lidars", SetBool, data=True)
            probe.insist("robot0/sim/reset")
    return delays


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.docking.braking", description=__doc__)
    parser.add_argument("--trials", type=int, default=20, metavar="N", help="default: 20")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.trials < 1:
        parser.error("--trials must be 1 or more")
    if options.inside:
        with tempfile.TemporaryDirectory() as folder:
            policy = jigwork.export_run("builtin:docking", "onnx", Path(folder) / "policy.onnx")
            delays = measure(policy, options.trials)
        figures = {"least": min(delays), "median": statistics.median(delays), "most": max(delays)}
        print(json.dumps({"trials": len(delays)} | {name: round(s, 4) for name, s in figures.items()}))
        return
    subprocess.run(["make", "--silent", "ros"], cwd=ros_network.ROOT, check=True, stdout=sys.stderr)
    if missing := ros_network.what_is_missing():
        sys.exit(missing)
    sys.exit(ros_network.run_python("-m", "benchmarks.docking.braking", "--inside", *sys.argv[1:]).returncode)


if __name__ == "__main__":
    main()
