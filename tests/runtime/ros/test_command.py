"""`jigwork docking ros` and `sim-ros`, as far as they go without ROS."""

import subprocess
import sys

import pytest

from jigwork.runtime.ros.command import split_ros_args


def test_ros_takes_the_words_from_ros_args_to_two_dashes():
    ours, theirs = split_ros_args(
        ["p.onnx", "--ros-args", "-r", "a:=b", "--", "--stamped", "--ros-args", "-e"]
    )
    assert (ours, theirs) == (["p.onnx", "--stamped"], ["--ros-args", "-r", "a:=b", "--", "--ros-args", "-e"])


@pytest.mark.parametrize(("command", "flag"), [("ros", "--stamped"), ("sim-ros", "--scenario")])
def test_help_loads_nothing_heavy(command, flag):
    words = [sys.executable, "-X", "importtime", "-m", "jigwork", "docking", command, "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert flag in done.stdout and "argparse" in loaded
    assert not loaded & {"numpy", "jax", "rclpy"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ros", "builtin:docking"], "source /opt/ros/"),
        (["sim-ros", "--scenario", "hard"], "source /opt/ros/"),
        (["sim-ros", "--robots", 0], "robots: must be from 1"),
        (["sim-ros", "--seed", -1], "seed"),
        (["sim-ros", "--run", "nowhere"], "not a run folder"),
        (["sim-ros", "--rig", "nothing.toml"], "nothing.toml"),
    ],
)
def test_a_missing_ros_or_a_bad_option_ends_with_one_message(cli, monkeypatch, words, message):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    status, _, error = cli("docking", *words)
    assert status == 2 and message in error
