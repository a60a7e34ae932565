"""The topics and services of one robot, their QoS, and the messages that node and simulator both write."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

ODOMETRY, CART, COMMAND = "odom", "cart_pose", "cmd_vel"
START, CANCEL, UNDOCK, STATUS = "docking/start", "docking/cancel", "docking/undock", "docking/status"

ACTIVE = ("driving", "stopped")
"""The statuses in which the node has the robot, and publishes a command at every tick."""
TWISTS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}

SENSOR_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""ROS's sensor profile, which hears reliable publishers too, but with no queue of old readings."""
COMMAND_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
LATCHED_QOS = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)


def scan_topics(lidars: int) -> list[str]:
    """In the rig's order."""
    return ["scan"] if lidars == 1 else [f"scan{number}" for number in range(lidars)]


def diagnostic(name: str, level: bytes, message: str, **values: Any) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(level=level, name=name, message=message, values=pairs)
