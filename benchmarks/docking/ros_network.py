"""Runs a command of `.venv-ros` where DDS can reach nothing but that command's own processes.

DDS finds its peers by multicast and through /dev/shm, so a test on a robot's network could drive the robot.
"""

import os
import subprocess
from pathlib import Path
from typing import Any

from benchmarks import network

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".venv-ros" / "bin" / "python"


def what_is_missing() -> str:
    """Why `run_python` cannot work here, or nothing."""
    if not (PYTHON.parents[1] / "installed").exists():
        return "rclpy is not installed; run `make ros`"
    return network.what_is_missing()


def run_python(*words: object, **options: Any) -> subprocess.CompletedProcess:
    """`options` are `subprocess.run`'s."""
    # A ROS that the user has sourced must not mix with this one.
    foreign = ("ROS_", "RMW_", "AMENT_", "FASTRTPS_", "FASTDDS_", "PYTHONPATH", "LD_LIBRARY_PATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    environment |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_HOME": "/dev/shm/ros"}
    return subprocess.run(network.isolated(PYTHON, *words), cwd=ROOT, env=environment, **options)


def require_isolation() -> None:
    """Call this before starting DDS."""
    if not network.is_isolated():
        raise RuntimeError("this starts DDS, so it runs only through benchmarks.docking.ros_network")
