"""Workers on the nodes of a Ray cluster, with the interface and the failures of local ones."""

import logging
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jigwork.core.errors import InputError, JigworkError
from jigwork.pool.ray_session import session
from jigwork.pool.worker import CLOSE_SECONDS, Hire, VanishedError, WorkerError, pickle_build

PING_SECONDS = 2.0
SILENT_SECONDS = 10.0
"""An actor that answers no ping for this long is taken for lost. Ray's own verdict takes far longer."""
NOTICE_SECONDS = 15.0
UNFIT_SECONDS = 600.0
"""How long an autoscaler has to bring a node that fits a request."""

_log = logging.getLogger(__name__)


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """Join the cluster at HOST:PORT or "auto", or with "local" start a private one on loopback."""
    with session(address):
        cluster = Cluster(local=address == "local")
        try:
            yield cluster
        finally:
            cluster._close()


class Cluster:
    """What `connect` gives. While it is open, Ray's own functions may be used too."""

    def __init__(self, local: bool) -> None:
        self.local = local
        self._workers: set[RayWorker] = set()
        self._notices: set[str] = set()
        self._closed = False
        self._lock = threading.RLock()

    def hire(self, cpus: float = 1.0, gpus: float = 0.0) -> Hire:
        """Makes workers that each reserve this much."""
        options = self.actor_options(cpus, gpus)
        return lambda name, build, timeout: RayWorker(self, options, name, build, timeout)

    def actor_options(self, cpus: float = 1.0, gpus: float = 0.0) -> dict[str, Any]:
        """For an actor's `.options`. A local cluster reserves no CPUs: its system shares them out."""
        for amount, unit in ((cpus, "CPUs"), (gpus, "GPUs")):
            if not amount >= 0 or (amount > 1 and amount % 1):
                raise InputError(f"cannot reserve {amount:g} {unit}; give 0 to 1, or a whole number")
        if self.local and not self.fits(0, gpus):
            raise InputError(f"cannot reserve {gpus:g} GPUs, since Ray finds fewer on this machine")
        return {"num_cpus": 0 if self.local else cpus, "num_gpus": gpus, "scheduling_strategy": "SPREAD"}

    def fits(self, cpus: float, gpus: float) -> bool:
        """Whether a live node has this much, in use or not."""
        with self._ray() as ray:
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return any(node.get("CPU", 0) >= cpus and node.get("GPU", 0) >= gpus for node in nodes)

    @contextmanager
    def _ray(self) -> Iterator[Any]:
        """Guards every use of Ray: after its shutdown, one would start a cluster with its defaults."""
        import ray

        with self._lock:
            if self._closed:
                raise WorkerError("the connection to Ray is closed")
            yield ray

    def _notify(self, message: str) -> None:
        if message not in self._notices:
            self._notices.add(message)
            _log.warning(message)

    def _close(self) -> None:
        closers = [threading.Thread(target=worker.close, daemon=True) for worker in list(self._workers)]
        for thread in closers:
            thread.start()
        for thread in closers:
            thread.join()
        with self._lock:
            self._closed = True


class RayWorker:
    """A `Worker` kept by a Ray actor. Its node times the calls, so a wait for room is not counted."""

    def __init__(
        self,
        cluster: Cluster,
        options: dict[str, Any],
        name: str,
        build: Callable[[], object],
        timeout: float,
    ) -> None:
        from jigwork.pool.ray_host import Host

        self.name = name
        self.timeout = timeout
        self._cluster = cluster
        self._needs = options["num_cpus"], options["num_gpus"]
        self._answers: deque[Future[bytes]] = deque()
        self._closing: Future[None] = Future()
        self._failure: JigworkError | None = None
        self._ready = False
        packed = pickle_build(name, build)
        with cluster._ray():
            import_path = [str(Path(entry).absolute()) for entry in sys.path]
            self._host: Any = Host.options(**options).remote(str(Path.cwd()), import_path)  # type: ignore[attr-defined]
            cluster._workers.add(self)
            self._placed = self._ask("ping")
            self._started = self._ask("start", name, packed, timeout)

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
        request = pickle.dumps((method, args), pickle.HIGHEST_PROTOCOL)
        with suppress(WorkerError):  # it is closed, and `receive` says so
            self._answers.append(self._ask("call", request, self.timeout))

    def receive(self) -> Any:
        self.wait_ready()
        return self._answer(self._answers.popleft())

    def call(self, method: str, *args: Any) -> Any:
        self.send(method, *args)
        return self.receive()

    def close(self) -> None:
        with self._cluster._lock:
            if self._closing.done():
                return
            reachable = self._placed.done() and not isinstance(self._failure, VanishedError)
            self._failure = WorkerError(f"{self.name} was closed")
            self._closing.set_result(None)
        with suppress(WorkerError):
            if reachable:
                wait([self._ask("close")], CLOSE_SECONDS + 1)
            with self._cluster._ray() as ray:
                ray.kill(self._host)
        self._cluster._workers.discard(self)

    def _ask(self, method: str, *args: Any) -> Future[Any]:
        with self._cluster._ray():
            return getattr(self._host, method).remote(*args).future()

    def _arrives(self, seconds: float, *futures: Future[Any]) -> bool:
        """Wait for any of `futures`."""
        done, _ = wait([*futures, self._closing], seconds, FIRST_COMPLETED)
        if self._closing.done():
            raise WorkerError(f"{self.name} was closed")
        return bool(done)

    def _wait_for_place(self) -> None:
        needs = "{:g} CPUs and {:g} GPUs".format(*self._needs)
        last_fit = time.monotonic()
        while not self._arrives(NOTICE_SECONDS, self._placed):
            if self._cluster.fits(*self._needs):
                last_fit = time.monotonic()
                if any(self._needs):
                    self._cluster._notify(f"{self.name} is waiting for {needs} to be free on the cluster")
            elif time.monotonic() - last_fit < UNFIT_SECONDS:
                self._cluster._notify(
                    f"{self.name} needs {needs}, which no node has; waiting for one to join"
                )
            else:
                raise InputError(f"{self.name} needs {needs}, which no node has; ask for less, or add a node")

    def _answer(self, future: Future[bytes]) -> Any:
        from ray.exceptions import RayError, RayTaskError

        while not self._arrives(PING_SECONDS, future):
            if not self._cluster.local and not self._arrives(SILENT_SECONDS, future, self._ask("ping")):
                self._failure = VanishedError(f"{self.name} vanished: its node stopped answering")
                raise self._failure
        try:
            kind, value = pickle.loads(future.result())
        except RayError as error:
            cause = f"{str(error).strip().splitlines()[-1].strip():.200}"
            if isinstance(error, RayTaskError) or getattr(error, "actor_init_failed", False):
                raise WorkerError(
                    f"{self.name} failed on its node ({cause}); each node needs jigwork and your modules"
                ) from error
            self._failure = VanishedError(f"{self.name} vanished with its node or actor ({cause})")
            raise self._failure from error
        if kind:
            raise kind.__new__(kind, value)
        return value
