"""`DockingController` as a ROS 2 node. rclpy is the user's own, and is imported only when a node runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from jigwork.runtime.ros.session import RosError, ros_session

if TYPE_CHECKING:
    from jigwork.runtime.controller import DockingController

__all__ = ["RosError", "run_node"]


def run_node(
    controller: "DockingController",
    *,
    stamped: bool = False,
    base_frame: str | None = None,
    start: bool = False,
    ros_args: Sequence[str] = (),
) -> None:
    """Serve `controller` until Ctrl+C, SIGTERM or SIGHUP. Call it from the main thread.

    The options are `DockingNode`'s, and `ros_args` are the words from `--ros-args` on. However it ends, a
    robot that it was driving is told to stop.
    """
    with ros_session(ros_args) as session:
        from jigwork.runtime.ros.node import DockingNode

        node = DockingNode(controller, stamped=stamped, base_frame=base_frame, start=start)
        try:
            session.add(node)
            while session.is_running:
                session.spin()
        finally:
            node.halt()
