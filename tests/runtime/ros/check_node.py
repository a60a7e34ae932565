"""The node over real rclpy, on a clock that these checks move by hand. test_over_dds.py runs them."""

import math
import os
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import ListParameters
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

from benchmarks.docking.ros_probe import probing, values
from jigwork.runtime import DockingController
from jigwork.runtime.ros import RosError
from jigwork.runtime.ros.node import DockingNode
from jigwork.runtime.ros.topics import SENSOR_QOS

POLICY = Path(os.environ["JIGWORK_TEST_PACKAGE"]) / "jigwork_robot" / "policy.onnx"
ARGS = "--ros-args", "-p", "use_sim_time:=true", "-r", "docking:scan1:=/rear"


class Bench:
    """A robot on blocks in an empty hall, with best-effort drivers. The cart is said to be 3 m ahead."""

    def __init__(self, probe, twist=Twist, **options):
        self.probe, self.node = probe, DockingNode(DockingController(POLICY), **options)
        probe.session.add(self.node)
        self.commands = probe.record(twist, "cmd_vel") if twist else []
        self.statuses = probe.record(DiagnosticStatus, "docking/status")
        self.millis, self.x, self.cart_frame = 1_800_000_000_000, 0.0, "base_link"
        kinds = {"scan0": LaserScan, "rear": LaserScan, "odom": Odometry, "cart_pose": PoseStamped}
        self.drivers = {
            topic: probe.node.create_publisher(kind, topic, SENSOR_QOS)
            for topic, kind in (kinds | {"clock": Clock}).items()
        }
        probe.until(lambda: all(driver.get_subscription_count() for driver in self.drivers.values()))

    def run(self, millis, step=25, silent=()):
        for _ in range(millis // step):
            self.millis += step
            stamp = Time(nanoseconds=self.millis * 10**6).to_msg()
            scan = LaserScan(angle_min=-math.pi, angle_increment=math.tau / 360, ranges=[math.inf] * 360)
            odometry, cart = Odometry(child_frame_id="base_link"), PoseStamped()
            odometry.header.frame_id, odometry.pose.pose.position.x = "odom", self.x
            cart.header.frame_id, cart.pose.position.x = self.cart_frame, 3.0
            for topic, message in {"scan0": scan, "rear": scan, "odom": odometry, "cart_pose": cart}.items():
                message.header.stamp = stamp
                if topic not in silent:
                    self.drivers[topic].publish(message)
            self.drivers["clock"].publish(Clock(clock=stamp))
            self.probe.until(lambda: self.node.get_clock().now().nanoseconds == self.millis * 10**6)
            self.settle()

    def settle(self):
        """Within a process messages arrive at once, so two calls in turn outlast all that was pending."""
        for _ in range(2):
            self.probe.call("docking/list_parameters", ListParameters)

    def call(self, service):
        answer = self.probe.call(f"docking/{service}")
        self.settle()
        return answer

    @property
    def status(self):
        return self.statuses[-1].message


@pytest.fixture
def probe():
    with probing(*ARGS) as probe:
        yield probe


@pytest.fixture
def driving(probe):
    bench = Bench(probe)
    bench.run(50)
    assert bench.call("start").success
    bench.run(300)
    assert bench.status == "driving" and bench.commands[-1].linear.x > 0.1
    return bench


def test_an_idle_node_sends_nothing_even_when_it_is_cancelled_or_ends(probe):
    bench = Bench(probe)
    bench.run(300)
    assert bench.call("cancel").success
    bench.node.halt()
    bench.run(100)
    assert bench.commands == []
    assert (bench.status, values(bench.statuses[-1])["fault"]) == ("idle", "")


def test_a_refused_start_names_what_is_missing_as_it_was_remapped(probe):
    bench = Bench(probe, twist=None)
    assert "/clock" in bench.call("start").message
    bench.run(50, silent=["rear"])
    answer = bench.call("start")
    assert not answer.success
    assert answer.message == "nothing has come on /rear; nothing subscribes to /cmd_vel"


def test_a_cart_pose_in_a_strange_frame_is_named_and_never_driven_to(probe):
    bench = Bench(probe)
    bench.cart_frame = "camera"
    bench.run(50)
    answer = bench.call("start")
    assert not answer.success and "'camera'" in answer.message
    bench.run(2200, step=100, silent=["cart_pose"])
    assert bench.call("start").success
    bench.run(300)
    assert bench.commands and all(command == Twist() for command in bench.commands)
    assert bench.statuses[-1].level == DiagnosticStatus.WARN
    assert "'camera'" in values(bench.statuses[-1])["fault"]


@pytest.mark.parametrize("topic", ["rear", "odom"])
@pytest.mark.parametrize("phase", [0, 20])
def test_it_brakes_within_300_ms_of_the_last_reading_and_goes_on_after_the_next(driving, topic, phase):
    driving.run(phase, step=5)
    last = driving.millis
    while driving.commands[-1] != Twist() and driving.millis - last < 1000:
        driving.run(5, step=5, silent=[topic])
    assert 250 <= driving.millis - last <= 280
    assert driving.status == "stopped" and topic in values(driving.statuses[-1])["fault"]
    driving.run(600)
    assert driving.status == "driving" and driving.commands[-1].linear.x > 0


def test_cancel_sends_zero_at_once_and_then_lets_go_of_cmd_vel(driving):
    assert "already" in driving.call("start").message
    assert driving.call("cancel").success
    assert driving.commands[-1] == Twist() and driving.status == "cancelled"
    driving.run(100)
    sent = len(driving.commands)
    driving.run(300)
    assert len(driving.commands) == sent and driving.commands[-1] == Twist()


def test_undocking_works_after_a_wait_longer_than_its_time_limit(probe):
    bench = Bench(probe, start=True)
    bench.run(100, silent=["cart_pose"])
    bench.call("cancel")
    assert bench.status == "cancelled"
    bench.run(600_000, step=300_000, silent=["cart_pose"])
    assert bench.call("undock").success
    bench.run(300, silent=["cart_pose"])
    assert bench.status == "driving" and bench.commands[-1].linear.x < 0


def test_undocking_forgets_the_carts_place_only_if_the_robot_has_been_moved(driving):
    driving.call("cancel")
    driving.run(3000, step=1000, silent=["cart_pose"])
    driving.call("undock")
    assert driving.status == "undocked"  # It knows that the cart is 3 m away.
    driving.x = 20.0
    driving.run(100, silent=["cart_pose"])
    driving.call("undock")
    driving.run(300, silent=["cart_pose"])
    assert driving.status == "driving" and driving.commands[-1].linear.x < 0


def test_stamped_commands_carry_the_time_and_the_robots_frame(probe):
    bench = Bench(probe, twist=TwistStamped, stamped=True, start=True)
    bench.run(300)
    command = bench.commands[-1]
    assert command.twist.linear.x > 0 and command.header.frame_id == "base_link"
    assert Time.from_msg(command.header.stamp).nanoseconds == bench.millis * 10**6


def test_two_lidars_on_one_topic_are_refused():
    with probing("--ros-args", "-r", "scan1:=scan0"), pytest.raises(RosError, match="its own topic"):
        DockingNode(DockingController(POLICY))


@pytest.mark.parametrize("words", [["--nonsense"], ["-p", "use_sim_time:=1"]])
def test_bad_ros_arguments_are_named(words):
    with pytest.raises(RosError, match=words[-1].partition(":")[0]), probing("--ros-args", *words):
        pass
