"""The simulator's ROS 2 node, and its clock: the wall's, or its own in lockstep with the robots."""

import time

from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from jigwork.tasks.docking.config import TICK
from jigwork.tasks.docking.sim_ros.robot import Robot
from jigwork.tasks.docking.sim_ros.world import Worlds

PATIENCE = 20.0
"""Seconds of wall time after which lockstep takes a silent node for dead."""
_TICK_NS = round(TICK * 1e9)


class SimulatorNode(Node):
    """Robot N has its topics under `robotN`."""

    def __init__(self, worlds: Worlds, robots: int, lockstep: bool) -> None:
        # The source of /clock cannot wait for it.
        own_time = [Parameter("use_sim_time", value=False)] if lockstep else []
        super().__init__("docking_sim", parameter_overrides=own_time)
        self._ticks, self._ticked_at = 1, time.monotonic()
        self._clock_topic = self.create_publisher(Clock, "/clock", 1) if lockstep else None
        self._robots = [Robot(self, f"robot{number}", worlds, self._stamp) for number in range(robots)]
        if lockstep:
            self.create_timer(0.002, self._tick_when_answered)
        else:
            self.create_timer(TICK, self._tick)
        self.create_timer(0.2, self._look_around)
        self.get_logger().info(f"Publishing {', '.join(robot.namespace for robot in self._robots)}")

    def _stamp(self) -> Time:
        return Time(nanoseconds=self._ticks * _TICK_NS) if self._clock_topic else self.get_clock().now()

    def _tick(self) -> None:
        self._ticks += 1
        for robot in self._robots:
            robot.tick()
        self._publish_clock()
        self._ticked_at = time.monotonic()

    def _publish_clock(self) -> None:
        if self._clock_topic:
            self._clock_topic.publish(Clock(clock=self._stamp().to_msg()))

    def _tick_when_answered(self) -> None:
        """As fast as the robots that are docking answer, and in real time while none is."""
        waited, docking = time.monotonic() - self._ticked_at, [r for r in self._robots if r.is_docking]
        late = [robot for robot in docking if not robot.has_answered]
        if late and waited > PATIENCE:
            for robot in late:
                self.get_logger().warning(f"{robot.namespace} sends no commands; going on without it")
                robot.is_docking = False
        elif not late and (docking or waited >= TICK):
            self._tick()

    def _look_around(self) -> None:
        for robot in self._robots:
            robot.match_commands()
        # /clock is best effort, and a node that has missed a tick would never answer it.
        self._publish_clock()
