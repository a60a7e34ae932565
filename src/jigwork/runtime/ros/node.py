"""The ROS 2 node: it has cmd_vel from a start until the docking ends, and is silent on it otherwise."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Trigger

from jigwork.runtime.controller import OLDEST_DETECTION, DockingController
from jigwork.runtime.ros import topics
from jigwork.runtime.ros.senses import Senses
from jigwork.runtime.ros.session import RosError

PERIOD = 0.025
"""Seconds between commands, and so the most that a stale scan goes unnoticed."""
ZEROS = 3
"""The commands that end a docking; a best-effort subscriber could lose a single one."""
MOVED = 0.05
"""Metres, or about as many radians, after which the robot is no longer where the controller left it."""


class DockingNode(Node):
    """Spin it in a single-threaded executor, and call `halt` before rclpy shuts down."""

    def __init__(
        self,
        controller: DockingController,
        *,
        stamped: bool = False,
        base_frame: str | None = None,
        start: bool = False,
    ) -> None:
        """`stamped` publishes TwistStamped. `base_frame` names the robot's frame besides odometry's
        `child_frame_id`. `start` docks once, as soon as a call of docking/start would be accepted.
        """
        super().__init__("docking")
        self._controller, self._stamped, self._wants_start = controller, stamped, start
        self._status, self._reason, self._reported = "idle", "", ("", "", "")
        self._zeros_left = 0
        self._left_at: Any = None

        mounts = controller.guard.mounts
        inputs = dict.fromkeys(topics.scan_topics(len(mounts)), LaserScan)
        inputs |= {topics.ODOMETRY: Odometry, topics.CART: PoseStamped}
        names = [self.resolve_topic_name(name) for name in inputs]
        if len(set(names)) < len(names):
            raise RosError(f"each of {', '.join(inputs)} needs its own topic, not {', '.join(names)}")
        self._senses = Senses(mounts, names, base_frame)
        for (name, kind), resolved in zip(inputs.items(), names, strict=True):
            self.create_subscription(kind, name, self._listener(resolved), topics.SENSOR_QOS)
        self._twist = TwistStamped if stamped else Twist
        self._commands = self.create_publisher(self._twist, topics.COMMAND, topics.COMMAND_QOS)
        self._statuses = self.create_publisher(DiagnosticStatus, topics.STATUS, topics.LATCHED_QOS)
        services = {topics.START: self._start, topics.UNDOCK: self._undock, topics.CANCEL: self._cancel}
        for name, action in services.items():
            self.create_service(Trigger, name, partial(_answer, action))
        self.create_timer(PERIOD, self._tick)
        self.get_logger().info(f"{', '.join(names)} -> {self._commands.topic_name} ({self._twist.__name__})")
        self._report()

    def halt(self) -> None:
        """Stop a robot that this node is driving, and wait until the base has the command."""
        if self._is_active or self._zeros_left:
            for _ in range(ZEROS):
                self._send(0.0, 0.0)
            self._commands.wait_for_all_acked(Duration(seconds=1))
        if self._is_active:
            self._status, self._reason = "failed", "the node was shut down"
            self._publish_status("")
            self._statuses.wait_for_all_acked(Duration(seconds=1))

    @property
    def _is_active(self) -> bool:
        return self._status in topics.ACTIVE

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def _listener(self, topic: str) -> Callable[[Any], None]:
        # Newer rclpy counts a callback's parameters, and hands a second one the message's info.
        return lambda message: self._senses.hear(topic, self._now(), message)

    def _tick(self) -> None:
        if self._is_active:
            self._drive()
        elif self._zeros_left:
            self._zeros_left -= 1
            self._send(0.0, 0.0)
        elif self._wants_start:
            self._start()
        self._report()

    def _drive(self) -> None:
        command = self._controller.step(**self._senses.arguments(self._now()))
        if command.status in ("docked", "failed"):
            self._finish(command.status, command.reason)
        elif self._controller.is_over:
            self._finish("undocked", "")
        else:
            self._status, self._reason = command.status, command.reason
            self._send(command.v, command.w)

    def _finish(self, status: str, reason: str) -> None:
        self._send(0.0, 0.0)
        self._status, self._reason, self._zeros_left = status, reason, ZEROS - 1
        self._left_at = self._senses.odometry

    def _send(self, v: float, w: float) -> None:
        twist = Twist()
        twist.linear.x, twist.angular.z = v, w
        if self._stamped:
            twist = TwistStamped(twist=twist)
            twist.header.stamp = self.get_clock().now().to_msg()
            twist.header.frame_id = self._senses.robot_frame
        self._commands.publish(twist)

    def _start(self) -> str:
        """Like each service, it returns why it refuses, or nothing."""
        refusal = self._refusal()
        # An old fault must not bar a detector that only runs while the robot docks.
        if abs(self._now() - self._senses.placed_at) <= OLDEST_DETECTION:
            refusal = refusal or self._senses.cart_fault
        if not refusal:
            self._controller.reset()
            self._take_over()
        return refusal

    def _undock(self) -> str:
        refusal = self._refusal()
        if not refusal:
            # A robot that has driven since may have taken the cart along.
            if self._left_at is None or _has_moved(self._left_at, self._senses.odometry):
                self._controller.reset()
            self._controller.undock()
            self._take_over()
        return refusal

    def _cancel(self) -> str:
        self._wants_start = False
        if self._is_active:
            self._finish("cancelled", "")
            self._controller.cancel()
            self._report()
        return ""

    def _take_over(self) -> None:
        self._wants_start = False
        self._drive()
        self._report()

    def _refusal(self) -> str:
        if self._is_active:
            return f"it is already under way; call {topics.CANCEL} first"
        return "; ".join(self._faults())

    def _faults(self) -> list[str]:
        """All that keeps the node from driving."""
        now = self._now()
        if not now:
            return ["use_sim_time is set, and nothing has come on /clock"]
        self._senses.place_cart(now)
        faults = self._senses.faults(now, self._controller.guard.stale_after)
        if self._commands.get_subscription_count():
            return faults
        topic = self._commands.topic_name
        taken = {topics.TWISTS.get(base.topic_type) for base in self.get_subscriptions_info_by_topic(topic)}
        if taken == {Twist if self._stamped else TwistStamped}:
            mend = "Twist; leave out --stamped" if self._stamped else "TwistStamped; add --stamped"
            return [*faults, f"the subscriber of {topic} takes {mend}"]
        return [*faults, f"nothing subscribes to {topic}"]

    def _report(self) -> None:
        """Publish and log the status if it has changed."""
        fault = "; ".join(filter(None, [*self._faults(), self._senses.cart_fault]))
        if (self._status, self._reason, fault) != self._reported:
            self._reported = self._status, self._reason, fault
            self._publish_status(fault)
            self.get_logger().info(": ".join(filter(None, self._reported)))

    def _publish_status(self, fault: str) -> None:
        level = DiagnosticStatus.WARN if fault or self._status == "stopped" else DiagnosticStatus.OK
        level = DiagnosticStatus.ERROR if self._status == "failed" else level
        name = self.get_fully_qualified_name()
        self._statuses.publish(topics.diagnostic(name, level, self._status, reason=self._reason, fault=fault))


def _answer(action: Callable[[], str], _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
    response.message = action()
    response.success = not response.message
    return response


def _has_moved(before: Odometry, now: Odometry) -> bool:
    a, b = (
        (pose.position.x, pose.position.y, 2 * pose.orientation.z, 2 * pose.orientation.w)
        for pose in (before.pose.pose, now.pose.pose)
    )
    return not math.dist(a, b) < MOVED
