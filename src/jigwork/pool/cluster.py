"""A connection to a Ray cluster, on whose nodes workers are hired."""

import logging
import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jigwork.core.errors import InputError
from jigwork.pool.ray_session import session
from jigwork.pool.ray_team import Team
from jigwork.pool.ray_worker import RayWorker, Shared
from jigwork.pool.worker import Hire, WorkerError, close_all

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
        self.lock = threading.RLock()
        self._teams: list[Team] = []
        self._notices: set[str] = set()
        self._closed = False

    def hire(self, cpus: float = 1.0, gpus: float = 0.0, near: bool = False) -> Hire:
        """Makes workers that each reserve this much: spread over the nodes, or if they are to be `near`, on
        ours while it has room. A local cluster reserves no CPUs, since its system shares them out."""
        for amount, unit in ((cpus, "CPUs"), (gpus, "GPUs")):
            if not amount >= 0 or (amount > 1 and amount % 1):
                raise InputError(f"cannot reserve {amount:g} {unit}; give 0 to 1, or a whole number")
        if self.local and not self.fits(0, gpus):
            raise InputError(f"cannot reserve {gpus:g} GPUs, since Ray finds fewer on this machine")
        self._teams.append(team := Team(self, 0 if self.local else cpus, gpus, near))
        return lambda name, build, timeout: RayWorker(team, name, build, timeout)

    def share(self, value: Any) -> Shared:
        """An argument for calls of many workers. It is stored once, and each node fetches it once."""
        packed = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        with self.ray() as ray:
            return Shared(ray.put(packed))

    def fits(self, cpus: float, gpus: float) -> bool:
        """Whether a live node has this much, in use or not."""
        with self.ray() as ray:
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return any(node.get("CPU", 0) >= cpus and node.get("GPU", 0) >= gpus for node in nodes)

    def free(self) -> tuple[float, float]:
        """The CPUs and the GPUs that nothing has reserved, on all the nodes together."""
        with self.ray() as ray:
            found = ray.available_resources()
        return found.get("CPU", 0), found.get("GPU", 0)

    @contextmanager
    def ray(self) -> Iterator[Any]:
        """Guards every use of Ray: after its shutdown, one would start a cluster with its defaults."""
        import ray

        with self.lock:
            if self._closed:
                raise WorkerError("the connection to Ray is closed")
            yield ray

    def notify(self, message: str) -> None:
        """Warn, but only once."""
        if message not in self._notices:
            self._notices.add(message)
            _log.warning(message)

    def _close(self) -> None:
        with self.lock:
            workers = [worker for team in self._teams for worker in team.berths]
        close_all(workers)
        with self.lock:
            self._closed = True
