"""The commands as processes of their own, in lockstep so that no machine is too slow.

test_over_dds.py runs them.
"""

import os
import signal
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry

from benchmarks.docking.ros_probe import probing, values

PACKAGE = Path(os.environ["JIGWORK_TEST_PACKAGE"])
POLICY = PACKAGE / "jigwork_robot" / "policy.onnx"

EXPORTED = f"""
import sys
sys.path.append({str(PACKAGE)!r})
from jigwork_robot.__main__ import main
main()
assert sys.modules["jigwork.runtime.ros.node"].__file__.startswith({str(PACKAGE)!r})
"""
BREAKING = """
import sys
from jigwork.runtime import DockingController
from jigwork.runtime.ros import run_node

class Breaking(DockingController):
    speed = 0.0

    def step(self, **senses):
        if self.speed > 0.1:
            raise ZeroDivisionError
        command = super().step(**senses)
        self.speed = command.v
        return command

run_node(Breaking(sys.argv[1]), ros_args=sys.argv[2:])
"""


def under(robot):
    return "--ros-args", "-r", f"__ns:=/{robot}", "-p", "use_sim_time:=true"


def forget(probe, process):
    """Returns its exit status."""
    probe.processes.remove(process)
    probe.until(lambda: process.poll() is not None)
    return process.returncode


@pytest.fixture(scope="module")
def probe():
    with probing() as probe:
        simulator = probe.docking("sim-ros", "--robots", 7, "--scenario", "hard", "--lockstep")
        yield probe
        simulator.terminate()
        assert forget(probe, simulator) == 0


def test_two_robots_dock_by_ground_truth_undock_and_dock_again(probe):
    nodes = [
        probe.docking("ros", POLICY, "--start", *under("robot0")),
        probe.python("-c", EXPORTED, "--stamped", "--start", *under("robot1")),
    ]
    verdicts = [probe.record(DiagnosticStatus, f"robot{n}/sim/verdict") for n in range(2)]
    probe.until(lambda: all(verdicts))
    for number, (verdict,) in enumerate(verdicts):
        assert verdict.message == "success" and values(verdict)["episode"] == str(number)
        assert float(values(verdict)["position_error"]) <= 0.03

    statuses = probe.record(DiagnosticStatus, "robot0/docking/status")
    odometry = probe.record(Odometry, "robot0/odom")
    probe.until(lambda: statuses and odometry)
    assert statuses[-1].message == "docked"
    probe.insist("robot0/docking/undock")
    probe.until(lambda: len(statuses) > 1 and statuses[-1].message in ("undocked", "failed"))
    assert statuses[-1].message == "undocked"
    probe.until(lambda: abs(odometry[-1].pose.pose.position.x - odometry[0].pose.pose.position.x) > 0.7)

    probe.insist("robot0/sim/reset")
    probe.insist("robot0/docking/start")
    probe.until(lambda: len(verdicts[0]) > 1)
    assert (verdicts[0][1].message, values(verdicts[0][1])["episode"]) == ("success", "7")
    for node in nodes:
        node.terminate()
        assert forget(probe, node) == 0


@pytest.mark.parametrize(
    ("robot", "ending"), [(2, "SIGINT"), (3, "SIGTERM"), (4, "SIGHUP"), (5, "exception")]
)
def test_however_the_node_ends_its_last_command_is_zero(probe, robot, ending):
    # The simulator hears no command and no status, so the docking cannot be over before the signal comes.
    robot, elsewhere = f"robot{robot}", ("-r", "cmd_vel:=wheels", "-r", "docking/status:=status")
    if ending == "exception":
        node = probe.python("-c", BREAKING, POLICY, *under(robot), *elsewhere)
    else:
        hang_up = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may be running under nohup.
        node = probe.docking("ros", POLICY, *under(robot), *elsewhere)
        signal.signal(signal.SIGHUP, hang_up)
    commands = probe.record(Twist, f"{robot}/wheels")
    statuses = probe.record(DiagnosticStatus, f"{robot}/status")
    probe.until(lambda: statuses)
    probe.processes.remove(node)
    probe.insist(f"{robot}/docking/start")
    probe.until(lambda: any(command.linear.x > 0.1 for command in commands))
    if ending != "exception":
        node.send_signal(getattr(signal, ending))
    probe.until(lambda: node.poll() is not None and statuses[-1].message == "failed")
    assert node.returncode == (ending == "exception")
    assert values(statuses[-1])["reason"] == "the node was shut down"
    probe.until(lambda: commands[-1] == Twist())


def test_the_simulator_takes_one_twist_after_the_other(probe):
    odometry = probe.record(Odometry, "robot6/odom")
    for flags in ([], ["--stamped"]):
        probe.insist("robot6/sim/reset")
        probe.until(lambda: odometry and abs(odometry[-1].pose.pose.position.x) < 0.05)
        node = probe.docking("ros", POLICY, "--start", *flags, *under("robot6"))
        probe.until(lambda: odometry[-1].pose.pose.position.x > 0.3)
        node.terminate()
        assert forget(probe, node) == 0


def test_a_base_that_takes_the_other_twist_is_named(probe):
    probe.record(TwistStamped, "other/cmd_vel")
    statuses = probe.record(DiagnosticStatus, "other/docking/status")
    probe.docking("ros", POLICY, *under("other"))
    probe.until(lambda: statuses and "add --stamped" in values(statuses[-1])["fault"])
