"""A user's side of ROS 2: it starts jigwork's commands, calls their services and records their topics."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_srvs.srv import Trigger

from benchmarks.docking.ros_network import require_isolation
from jigwork.runtime.ros.session import Session, ros_session
from jigwork.runtime.ros.topics import LATCHED_QOS

PATIENCE = 300.0
"""Seconds after which a wait is taken for a hang."""


class Probe:
    def __init__(self, session: Session) -> None:
        self.session, self.node = session, Node("probe")
        self.processes: list[subprocess.Popen] = []
        self._clients: dict[str, Any] = {}
        session.add(self.node)

    def python(self, *words: object) -> subprocess.Popen:
        """Start a process, which ends with the probe."""
        self.processes.append(subprocess.Popen([sys.executable, *map(str, words)], stdout=sys.stderr))
        return self.processes[-1]

    def docking(self, *words: object) -> subprocess.Popen:
        """Start `jigwork docking ...`."""
        return self.python("-m", "jigwork", "docking", *words)

    def record(self, kind: type, topic: str) -> list[Any]:
        """A list that grows by each message."""
        heard: list[Any] = []
        qos = LATCHED_QOS if kind is DiagnosticStatus else 1000
        self.node.create_subscription(kind, topic, lambda message: heard.append(message), qos)
        return heard

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            for process in self.processes:
                if process.poll():
                    raise ChildProcessError(f"{process.args} ended with {process.returncode}")
            if time.monotonic() > deadline or not self.session.is_running:
                raise TimeoutError("what the probe waited for has not happened")
            self.session.spin()

    def call(self, service: str, kind: Any = Trigger, **request: Any) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        self.until(self._clients[service].service_is_ready)
        future = self._clients[service].call_async(kind.Request(**request))
        self.until(future.done)
        return future.result()

    def insist(self, service: str) -> None:
        """Call until it is accepted."""
        self.until(lambda: self.call(service).success)


@contextmanager
def probing(*ros_args: str) -> Iterator[Probe]:
    require_isolation()
    with ros_session(ros_args) as session:
        probe = Probe(session)
        try:
            yield probe
        finally:
            for process in probe.processes:
                process.kill()
                process.wait()


def values(status: DiagnosticStatus) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values}
