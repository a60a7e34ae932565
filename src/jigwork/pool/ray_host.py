"""The Ray actor that keeps one `Worker` on its node."""

import functools
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle
import ray

from jigwork.core.errors import JigworkError
from jigwork.pool.child import build_on_node
from jigwork.pool.worker import Worker


# `ping` and `close` have a thread of their own, so that they answer during a call.
@ray.remote(concurrency_groups={"control": 1})  # type: ignore[call-overload]
class Host:
    """Arguments and answers travel pickled, since Ray's own transport makes arrays read-only."""

    def __init__(self, folder: str, import_path: list[str]) -> None:
        self._worker: Any = None
        with suppress(OSError):
            os.chdir(folder)
        sys.path += [entry for entry in import_path if entry not in sys.path]

    def start(self, name: str, build: bytes, timeout: float) -> bytes:
        def hire() -> None:
            self._worker = Worker(name, functools.partial(build_on_node, name, build), timeout)
            self._worker.wait_ready()

        return _outcome(hire)

    def call(self, request: bytes, timeout: float) -> bytes:
        method, args = pickle.loads(request)
        self._worker.timeout = timeout
        return _outcome(lambda: self._worker.call(method, *args))

    @ray.method(concurrency_group="control")
    def ping(self) -> None:
        pass

    @ray.method(concurrency_group="control")
    def close(self) -> None:
        if self._worker:
            self._worker.close()


def _outcome(action: Callable[[], object]) -> bytes:
    """Pickled: (None, the answer), or (the error's type, its message)."""
    try:
        return cloudpickle.dumps((None, action()))
    except JigworkError as error:
        return cloudpickle.dumps((type(error), str(error)))
