"""A worker on a node of a Ray cluster, with the interface and the failures of a local one."""

import itertools
import pickle
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from jigwork.core.errors import InputError, JigworkError
from jigwork.pool.ray_team import Team
from jigwork.pool.worker import CLOSE_SECONDS, VanishedError, WorkerError, pickle_build

PING_SECONDS = 2.0
SILENT_SECONDS = 10.0
"""An actor that answers no ping for this long is taken for lost. Ray's own verdict takes far longer."""
NOTICE_SECONDS = 15.0
UNFIT_SECONDS = 600.0
"""How long an autoscaler has to bring a node that fits a request."""

_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Shared:
    """A value in Ray's object store. Given this as an argument, a worker gets the value."""

    reference: Any


class RayWorker:
    """A `Worker` kept by a Ray actor. Its node times the calls, so a wait for room is not counted."""

    def __init__(self, team: Team, name: str, build: Callable[[], object], timeout: float) -> None:
        self.name = name
        self.timeout = timeout
        self._team, self._cluster, self._number = team, team.cluster, next(_NUMBERS)
        # One call is out at a time, since an actor with threads keeps no order.
        self._unsent: deque[list[Any]] = deque()
        self._out: Future[bytes] | None = None
        self._closing: Future[None] = Future()
        self._failure: JigworkError | None = None
        self._ready = False
        self._start = self._number, name, pickle_build(name, build), timeout
        with self._cluster.lock:
            self._berth = team.lodge(self)
            self._started = self._berth.ask("start", *self._start)

    def wait_ready(self) -> None:
        """Wait for a place on a node, then for `build`."""
        if self._failure:
            raise self._failure
        if not self._ready:
            try:
                self._wait_for_place()
                self._answer(self._started)
            except JigworkError as error:
                self._failure = error
                raise
            self._ready = True

    def send(self, method: str, *args: Any) -> None:
        self._unsent.append([method, *map(_packed, args)])
        with suppress(WorkerError):  # it is closed, and `receive` says so
            self._send_next()

    def receive(self) -> Any:
        self.wait_ready()
        self._send_next()
        out, self._out = self._out, None
        assert out, "no call was sent"
        packed = self._answer(out)
        with suppress(WorkerError):
            self._send_next()
        return pickle.loads(packed)

    def call(self, method: str, *args: Any) -> Any:
        self.send(method, *args)
        return self.receive()

    def close(self) -> None:
        with self._cluster.lock:
            if self._closing.done():
                return
            berth = self._berth
            self._failure = WorkerError(f"{self.name} was closed")
            self._closing.set_result(None)
        with suppress(WorkerError):
            if not berth.is_lost and (berth.placed.done() or berth.places > 1):
                closed = berth.ask("close", self._number)
                wait([closed], CLOSE_SECONDS + 1 if berth.placed.done() else 0)
            self._team.leave(self)

    def _send_next(self) -> None:
        if self._ready and self._unsent and self._out is None:
            self._out = self._berth.ask("call", self._number, self.timeout, *self._unsent.popleft())

    def _arrives(self, seconds: float, *futures: Future[Any]) -> bool:
        """Wait for any of `futures`."""
        done, _ = wait([*futures, self._closing], seconds, FIRST_COMPLETED)
        if self._closing.done():
            raise WorkerError(f"{self.name} was closed")
        return bool(done)

    def _wait_for_place(self) -> None:
        cluster, team, last_fit = self._cluster, self._team, time.monotonic()
        needs = f"{team.cpus:g} CPUs and {team.gpus:g} GPUs"
        while not self._arrives(NOTICE_SECONDS, self._berth.placed):
            if cluster.fits(team.cpus, team.gpus):
                last_fit = time.monotonic()
                if self._squeeze_in():
                    cluster.notify(f"{self.name} found no free CPUs, and shares those of other workers")
                elif team.cpus or team.gpus:
                    cluster.notify(f"{self.name} is waiting for {needs} to be free on the cluster")
            elif time.monotonic() - last_fit < UNFIT_SECONDS:
                cluster.notify(f"{self.name} needs {needs}, which no node has; waiting for one to join")
            else:
                raise InputError(f"{self.name} needs {needs}, which no node has; ask for less, or add a node")

    def _squeeze_in(self) -> bool:
        with self._cluster.lock:
            if self._closing.done() or not (berth := self._team.squeeze_in(self)):
                return False
            self._berth, self._started = berth, berth.ask("start", *self._start)
            return True

    def _answer(self, future: Future[bytes]) -> Any:
        from ray.exceptions import RayError, RayTaskError

        while not self._arrives(PING_SECONDS, future):
            if not self._cluster.local and not self._arrives(SILENT_SECONDS, future, self._berth.ask("ping")):
                raise self._vanish(": its node stopped answering")
        try:
            kind, value = pickle.loads(future.result())
        except RayError as error:
            cause = f"{str(error).strip().splitlines()[-1].strip():.200}"
            if isinstance(error, RayTaskError) or getattr(error, "actor_init_failed", False):
                raise WorkerError(
                    f"{self.name} failed on its node ({cause}); each node needs jigwork and your modules"
                ) from error
            raise self._vanish(f" with its node or actor ({cause})") from error
        if kind:
            raise kind.__new__(kind, value)
        return value

    def _vanish(self, how: str) -> JigworkError:
        self._berth.is_lost, self._failure = True, VanishedError(f"{self.name} vanished{how}")
        return self._failure


def _packed(argument: Any) -> Any:
    if isinstance(argument, Shared):
        return argument.reference
    return pickle.dumps(argument, pickle.HIGHEST_PROTOCOL)
