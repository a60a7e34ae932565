import math

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore


class Recorder:
    """Collects ROS messages, and writes them as a bag. Times are seconds after `EPOCH`."""

    EPOCH = 1_700_000_000

    def __init__(self, is_ros1=False):
        self.is_ros1, self.messages = is_ros1, []
        self.store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
        if is_ros1:
            self.store.register(
                get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf/msg/tfMessage")
            )

    def make(self, name, *fields):
        return self.store.types[name.replace("/", "/msg/")](*fields)

    def header(self, time, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(self.EPOCH * 10**9 + round(time * 1e9), 10**9))
        return self.make("std_msgs/Header", *([0] if self.is_ros1 else []), stamp, frame)

    def pose(self, x, y, yaw):
        turn = self.make("geometry_msgs/Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        return self.make("geometry_msgs/Pose", self.make("geometry_msgs/Point", x, y, 0), turn)

    def scan(
        self, time, ranges, first=-2.0, step=None, *, topic="/scan", frame="laser", reach=(0.05, 29), lag=0
    ):
        step = -2 * first / (len(ranges) - 1) if step is None else step
        angles, ranges = (first, first + step * (len(ranges) - 1), step), np.asarray(ranges, np.float32)
        fields = self.header(time - lag, frame), *angles, 0, 0, *reach, ranges, ranges[:0]
        self.messages.append((time, topic, self.make("sensor_msgs/LaserScan", *fields)))

    def odometry(self, time, v, w, pose=(0, 0, 0), topic="/odom"):
        vectors = (self.make("geometry_msgs/Vector3", *xyz) for xyz in ((v, 0, 0), (0, 0, w)))
        twist = self.make(
            "geometry_msgs/TwistWithCovariance", self.make("geometry_msgs/Twist", *vectors), np.zeros(36)
        )
        pose = self.make("geometry_msgs/PoseWithCovariance", self.pose(*pose), np.zeros(36))
        self.messages.append(
            (time, topic, self.make("nav_msgs/Odometry", self.header(time, "odom"), "base_link", pose, twist))
        )

    def cart(self, time, pose, topic="/cart_pose", frame="base_link"):
        self.messages.append(
            (time, topic, self.make("geometry_msgs/PoseStamped", self.header(time, frame), self.pose(*pose)))
        )

    def link(self, child, x, y, yaw, upside_down=False):
        cos, sin = math.cos(yaw / 2), math.sin(yaw / 2)
        turn = self.make("geometry_msgs/Quaternion", *((cos, sin, 0, 0) if upside_down else (0, 0, sin, cos)))
        transform = self.make("geometry_msgs/Transform", self.make("geometry_msgs/Vector3", x, y, 0.2), turn)
        stamped = self.make("geometry_msgs/TransformStamped", self.header(0, "/base_link"), child, transform)
        self.messages.append(
            (0, "/tf_static", self.make("tf/tfMessage" if self.is_ros1 else "tf2_msgs/TFMessage", [stamped]))
        )

    def write(self, path, storage="SQLITE3"):
        if self.is_ros1:
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
            serialize = self.store.serialize_cdr
        connections = {}
        with writer:
            for time, topic, message in sorted(self.messages, key=lambda entry: entry[0]):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(
                    connections[topic], self.EPOCH * 10**9 + round(time * 1e9), serialize(message, kind)
                )
        return path


@pytest.fixture(scope="session")
def recorder():
    return Recorder


@pytest.fixture(scope="session")
def policy(mir_policy):
    return mir_policy


@pytest.fixture
def logs(shared_data):
    return shared_data / "docking" / "logs"
