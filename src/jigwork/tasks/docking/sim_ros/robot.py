"""One simulated robot's topics: what its drivers, its detector and its base would have, and the verdict."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from jigwork.core.settings import to_table
from jigwork.runtime.mount import Mount
from jigwork.runtime.ros import topics
from jigwork.tasks.docking.config import TICK
from jigwork.tasks.docking.sim_ros.world import Worlds

VERDICT, RESET, LIDARS = "sim/verdict", "sim/reset", "sim/lidars"
HOLD = round(0.5 / TICK)
"""Ticks for which the base keeps to its last command, as ros2_control's diff_drive_controller does."""


class Robot:
    def __init__(self, node: Node, namespace: str, worlds: Worlds, now: Callable[[], Time]) -> None:
        self._node, self.namespace, self._worlds, self._now = node, namespace, worlds, now
        self._episode = worlds.next_episode()
        self._mounts = [Mount.of(lidar) for lidar in to_table(worlds.config.rig)["robot"]["lidars"]]
        self._twist, self._age, self._report, self._has_lidars = (0.0, 0.0), HOLD, "", True
        self._commands: Any = None
        self.is_docking = False
        """Whether its docking node says that it is sending commands."""

        def publisher(kind: type, topic: str, qos: Any = 1) -> Any:
            # Reliable by default, which subscribers of either kind can hear.
            return node.create_publisher(kind, f"{namespace}/{topic}", qos)

        self._scans = [publisher(LaserScan, topic) for topic in topics.scan_topics(len(self._mounts))]
        self._odometry, self._cart = publisher(Odometry, topics.ODOMETRY), publisher(PoseStamped, topics.CART)
        self._verdicts = publisher(DiagnosticStatus, VERDICT, topics.LATCHED_QOS)
        node.create_subscription(
            DiagnosticStatus, f"{namespace}/{topics.STATUS}", self._hear_status, topics.LATCHED_QOS
        )
        node.create_service(Trigger, f"{namespace}/{RESET}", self._reset)
        node.create_service(SetBool, f"{namespace}/{LIDARS}", self._switch_lidars)

    @property
    def has_answered(self) -> bool:
        """Whether a command has come since the last tick."""
        return self._age == 0

    def match_commands(self) -> None:
        """Subscribe to the type of twist that is being published: a process may have only one on a topic."""
        topic = f"{self.namespace}/{topics.COMMAND}"
        publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))
        kinds = [topics.TWISTS[each.topic_type] for each in publishers if each.topic_type in topics.TWISTS]
        if kinds and self._commands is None:
            self._commands = self._node.create_subscription(kinds[0], topic, self._obey, topics.COMMAND_QOS)
        elif self._commands is not None and self._commands.msg_type not in kinds:
            self._node.destroy_subscription(self._commands)
            self._commands, self.is_docking = None, False

    def tick(self) -> None:
        """Drive for one tick, and publish what is sensed after it."""
        figures = self._episode.advance(self._twist if self._age < HOLD else (0.0, 0.0), self._report)
        self._age, self._report = self._age + 1, ""
        if figures:
            self._node.get_logger().info(f"{self.namespace}: {figures}")
            verdict = figures.pop("verdict")
            level = DiagnosticStatus.OK if verdict == "success" else DiagnosticStatus.ERROR
            self._verdicts.publish(topics.diagnostic(self.namespace, level, verdict, **figures))
        self._publish_senses()

    def _obey(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        v, w = twist.linear.x, twist.angular.z
        self._twist, self._age = (v, w) if math.isfinite(v + w) else (0.0, 0.0), 0

    def _hear_status(self, status: DiagnosticStatus) -> None:
        # Only a change counts: a node goes on saying "docked" into the next episode.
        if self.is_docking and status.message not in topics.ACTIVE:
            self._report = status.message
        self.is_docking = status.message in topics.ACTIVE

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self.is_docking:
            response.message = f"the robot is under way; call {self.namespace}/{topics.CANCEL} first"
            return response
        self._episode, self._twist, self._report = self._worlds.next_episode(), (0.0, 0.0), ""
        self._publish_senses()  # Before the answer, so that a start that follows sees the new scene.
        response.success, response.message = True, f"episode {self._episode.number}"
        return response

    def _switch_lidars(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._has_lidars, response.success = request.data, True
        return response

    def _publish_senses(self) -> None:
        seen, stamp = self._episode.observation, self._now().to_msg()
        base = f"{self.namespace}/base_link"
        odometry = Odometry(header=Header(stamp=stamp, frame_id=f"{self.namespace}/odom"))
        odometry.child_frame_id, odometry.pose.pose = base, _pose(self._episode.pose)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = seen.velocity.tolist()
        self._odometry.publish(odometry)
        if seen.cart_seen:
            header = Header(stamp=stamp, frame_id=base)
            self._cart.publish(PoseStamped(header=header, pose=_pose(seen.cart_pose)))
        if self._has_lidars:
            sweeps = np.split(seen.ranges, np.cumsum([mount.beams for mount in self._mounts]))
            for number, mount in enumerate(self._mounts):
                header = Header(stamp=stamp, frame_id=f"{self.namespace}/lidar{number}")
                self._scans[number].publish(_scan(header, mount, sweeps[number]))


def _pose(pose: Any) -> Pose:
    x, y, yaw = pose.tolist()
    return Pose(position=Point(x=x, y=y), orientation=Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2)))


def _scan(header: Header, mount: Mount, ranges: np.ndarray) -> LaserScan:
    scan = LaserScan(
        header=header,
        angle_min=mount.first,
        angle_max=mount.first + mount.spacing * (mount.beams - 1),
        angle_increment=mount.spacing,
        scan_time=TICK,
        range_min=float(mount.nearest),
        range_max=float(mount.farthest),
    )
    # Assigning a list would have rclpy check each range in Python.
    scan.ranges.frombytes(ranges.astype(np.float32).tobytes())
    return scan
