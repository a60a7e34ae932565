"""Where on a Ray cluster the workers of one kind are kept."""

import sys
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jigwork.pool.worker import WorkerLike

if TYPE_CHECKING:
    from jigwork.pool.cluster import Cluster

LOCAL_PLACES = 64
"""Workers that share a Ray actor on a local cluster. An actor costs many times as much to start as they."""


class Berth:
    """A Ray actor with room for some workers."""

    def __init__(self, team: "Team", cpus: float) -> None:
        from jigwork.pool.ray_host import Host

        self._cluster, self.cpus = team.cluster, cpus
        self.places = LOCAL_PLACES if team.cluster.local and not team.gpus else 1
        self.is_lost = False
        options = {
            "num_cpus": cpus,
            "num_gpus": team.gpus,
            "scheduling_strategy": "DEFAULT" if team.near else "SPREAD",
            "max_concurrency": 2 * self.places,  # a call of each, and its closing
        }
        with self._cluster.ray():
            import_path = [str(Path(entry).absolute()) for entry in sys.path]
            self._host: Any = Host.options(**options).remote(str(Path.cwd()), import_path)  # type: ignore[attr-defined]
            self.placed = self.ask("ping")

    def ask(self, method: str, *args: Any) -> Future[Any]:
        with self._cluster.ray():
            return getattr(self._host, method).remote(*args).future()

    def end(self) -> None:
        with self._cluster.ray() as ray:
            ray.kill(self._host)


class Team:
    """The workers of one `Cluster.hire`."""

    def __init__(self, cluster: "Cluster", cpus: float, gpus: float, near: bool) -> None:
        self.cluster, self.cpus, self.gpus, self.near = cluster, cpus, gpus, near
        self.berths: dict[WorkerLike, Berth] = {}

    def lodge(self, worker: WorkerLike) -> Berth:
        with self.cluster.lock:
            taken = list(self.berths.values())
            roomy = (b for b in set(taken) if b.places > 1 and not b.is_lost and taken.count(b) < b.places)
            berth = self.berths[worker] = next(roomy, None) or Berth(self, self.cpus)
            return berth

    def squeeze_in(self, worker: WorkerLike) -> Berth | None:
        """If the whole team waits for CPUs, a berth that reserves none.

        Ray takes nothing back, so a team that filled the cluster could wait for this one's work for ever.
        """
        with self.cluster.lock:
            is_in = (not b.is_lost and (b.placed.done() or not b.cpus) for b in self.berths.values())
            if worker not in self.berths or any(is_in):
                return None
            self.leave(worker)
            berth = self.berths[worker] = Berth(self, 0)
            return berth

    def leave(self, worker: WorkerLike) -> None:
        with self.cluster.lock:
            berth = self.berths.pop(worker)
            if berth not in self.berths.values():
                berth.end()
