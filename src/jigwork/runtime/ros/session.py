"""rclpy from start to shutdown, arranged so that a node can still publish after Ctrl+C."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

_PACKAGES = (
    "rclpy",
    "diagnostic_msgs.msg",
    "geometry_msgs.msg",
    "nav_msgs.msg",
    "sensor_msgs.msg",
    "std_srvs.srv",
)


class RosError(Exception):
    """ROS 2 is missing, or was given arguments that it cannot use."""


def require_ros() -> None:
    """Say how to get ROS 2 if it cannot be imported."""
    for name in _PACKAGES:
        try:
            import_module(name)
        except ImportError as error:
            cause, python = str(error).partition("\n")[0], ".".join(map(str, sys.version_info[:2]))
            raise RosError(
                f"cannot import {name} ({cause}). It comes with ROS 2, not from pip: install ros-base, "
                "Humble or newer (https://docs.ros.org), and run `source /opt/ros/DISTRO/setup.bash`. Use "
                f"the Python that it was built for: 3.10 for Humble and 3.12 for Jazzy; this is {python}. "
                "`jigwork export RUN --to robot` writes the node as a package for any of them"
            ) from None


class Session:
    """Runs nodes' callbacks in this thread."""

    def __init__(self, executor: Any, cleanup: ExitStack) -> None:
        self.is_running = True
        """False once a signal has asked the process to end."""
        self._executor, self._cleanup = executor, cleanup

    def add(self, node: Any) -> None:
        """Serve `node`, and destroy it when the session ends."""
        self._cleanup.callback(node.destroy_node)
        self._executor.add_node(node)

    def spin(self) -> None:
        """Run one callback, or wait a moment for one."""
        # Python handles a signal only between waits. rclpy serves every topic in turn only while the
        # timeout stays the same.
        self._executor.spin_once(timeout_sec=0.02)

    def end(self, *_: object) -> None:
        self.is_running = False


@contextmanager
def ros_session(ros_args: Sequence[str]) -> Iterator[Session]:
    """Start rclpy with the words of a command line from `--ros-args` on."""
    require_ros()
    import rclpy
    from rclpy.exceptions import ParameterException
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    try:
        # rclpy's own handlers shut the context down at once, and then no last command can be sent.
        rclpy.init(args=["jigwork", *ros_args], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise RosError(f"ROS 2 did not start with `{' '.join(ros_args)}`: {error}") from None
    with ExitStack() as cleanup:
        cleanup.callback(rclpy.shutdown)
        executor = SingleThreadedExecutor()
        cleanup.callback(executor.shutdown)
        session = Session(executor, cleanup)
        for number in _ending_signals():
            cleanup.callback(signal.signal, number, signal.signal(number, session.end) or signal.SIG_DFL)
        try:
            yield session
        except ParameterException as error:
            raise RosError(str(error)) from None


def _ending_signals() -> list[signal.Signals]:
    """With SIGHUP, which a dropped SSH session sends, unless `nohup` has asked for it to be ignored."""
    hangs_up = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hangs_up else [])]
