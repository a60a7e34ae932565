"""The Ray actor that keeps `Worker`s on its node."""

import functools
import os
import sys
from collections.abc import Callable
from contextlib import suppress

import cloudpickle
import ray

from jigwork.core.errors import JigworkError
from jigwork.pool.child import NODE_ADDRESS, Relay
from jigwork.pool.worker import Worker


# `ping` has a thread of its own, so that it answers during calls.
@ray.remote(concurrency_groups={"control": 1})  # type: ignore[call-overload]
class Host:
    """Arguments and answers pass through it pickled, so it imports nothing that they need."""

    def __init__(self, folder: str, import_path: list[str]) -> None:
        self._workers: dict[int, Worker] = {}
        self._closed: set[int] = set()
        with suppress(OSError):
            os.chdir(folder)
        sys.path += [entry for entry in import_path if entry not in sys.path]
        os.environ[NODE_ADDRESS] = ray.util.get_node_ip_address()

    def start(self, number: int, name: str, build: bytes, timeout: float) -> bytes:
        def hire() -> None:
            worker = self._workers[number] = Worker(name, functools.partial(Relay, name, build), timeout)
            if number in self._closed:  # calls may overtake each other
                self.close(number)
            worker.wait_ready()

        return _outcome(hire)

    def call(self, number: int, timeout: float, method: str, *args: bytes) -> bytes:
        worker = self._workers[number]
        worker.timeout = timeout
        return _outcome(lambda: worker.call("call", method, *args))

    def close(self, number: int) -> None:
        self._closed.add(number)
        if worker := self._workers.pop(number, None):
            worker.close()

    @ray.method(concurrency_group="control")
    def ping(self) -> None:
        pass


def _outcome(action: Callable[[], object]) -> bytes:
    """Pickled: (None, the answer), or (the error's type, its message)."""
    try:
        return cloudpickle.dumps((None, action()))
    except JigworkError as error:
        return cloudpickle.dumps((type(error), str(error)))
