"""Rounds from a crew of actors, with a bound on how stale their weights may be.

Actors pause while as many rounds are under way as the learner could take within the bound. A round that is
late all the same is left out before any of its slow rewards is asked for.
"""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from jigwork.core.config import RunConfig
from jigwork.core.errors import JigworkError
from jigwork.learn.policy import Policy
from jigwork.pool.line import Address
from jigwork.training.cluster.acting import Fresh, Weights
from jigwork.training.cluster.blueprint import pack
from jigwork.training.cluster.crew import MOST_LOSSES, Crew, Hand, Report, Reports
from jigwork.training.cluster.figures import Figures
from jigwork.training.host.actor import Segment
from jigwork.training.host.program import NAP_SECONDS
from jigwork.training.host.stream import Stream
from jigwork.training.keys import host_seeds
from jigwork.training.loop import Hurry


@dataclass(eq=False)
class _Actor:
    hand: Hand
    lanes: int
    version: int | None = None
    """Of the weights of its latest round."""
    server: "_Server | None" = None
    has_episodes: bool = False
    is_busy: bool = False
    """From its order until its round is handed in."""


@dataclass(eq=False)
class _Server:
    address: Address
    version: int | None = None
    """What it is known to have."""
    loading: int | None = None


class CrewSource:
    """See `host.program.Source`. `version` numbers the learner's policies, and `share` broadcasts."""

    def __init__(
        self,
        config: RunConfig,
        actors: Crew,
        servers: Crew,
        reports: Reports,
        version: Callable[[Policy], int],
        share: Callable[[Any], Any],
        figures: Figures,
    ) -> None:
        self._config, self._bound = config, config.cluster.staleness
        self._actor_crew, self._server_crew, self._reports = actors, servers, reports
        self._version_of, self._share, self._figures = version, share, figures
        self._actors: dict[Hand, _Actor] = {}  # those that have waited longest first
        self._servers: dict[Hand, _Server] = {}
        self._played: deque[tuple[_Actor, list[Segment]]] = deque()
        self._version, self._step, self._names, self._unserved = -1, 0, itertools.count(), 0
        figures.levels.setdefault("dropped", 0)

    def feed(self, stream: Stream, policy: Policy, step: int, hurry: Hurry) -> None:
        """It hands in one round at most, so that none goes stale in the stream."""
        self._server_crew.open()  # only now, so that the learner has had the first choice of GPUs
        if (version := self._version_of(policy)) != self._version:
            self._version, self._step, self._weights = version, step, self._share(Weights(pack(policy), step))
        self._give_orders()
        for report in self._reports.take(0 if self._played else NAP_SECONDS):
            if report.kind == "lost":
                self._figures.levels["lost"] += 1
            (self._hear_actor if report.crew is self._actor_crew else self._hear_server)(report)
        self._figures.levels["actors"] = len(self._actors)
        if self._server_crew.posts:
            self._figures.levels["servers"] = len(self._servers)
        if self._played:
            self._hand_in(*self._played.popleft(), stream)

    def close(self) -> None:
        self._actor_crew.close()
        self._server_crew.close()

    def _hand_in(self, actor: _Actor, segments: list[Segment], stream: Stream) -> None:
        assert actor.version is not None
        actor.is_busy, staleness = False, self._version - actor.version
        if staleness > self._bound:
            self._figures.levels["dropped"] += 1
            stream.skip(segments)
        else:
            self._figures.sample("staleness", staleness)
            stream.put(segments)

    def _give_orders(self) -> None:
        for hand, each in self._servers.items():
            if each.loading is None and each.version != self._version:
                each.loading = self._version
                hand.order("load", self._weights)
        serving = [server for server in self._servers.values() if server.version is not None]
        busy = sum(actor.lanes for actor in self._actors.values() if actor.is_busy)
        for actor in [actor for actor in self._actors.values() if not actor.is_busy]:
            if busy and busy + actor.lanes > self._bound * self._config.training.envs:
                break
            if self._server_crew.posts:
                server = serving[actor.hand.post % len(serving)] if serving else None
                if server is None or server.version is None or self._version - server.version >= self._bound:
                    continue
                actor.server = server
                self._order(actor, server.address, server.version)
            else:
                self._order(actor, None if actor.version == self._version else self._weights, self._version)
            busy += actor.lanes

    def _order(self, actor: _Actor, guide: Any, version: int) -> None:
        fresh = None
        if not actor.has_episodes:
            name = next(self._names)
            fresh = Fresh(
                host_seeds("training", self._config.seed, self._step, name, count=actor.lanes), name
            )
        actor.version, actor.has_episodes, actor.is_busy = version, True, True
        actor.hand.order("play", guide, fresh)
        self._actors[actor.hand] = self._actors.pop(actor.hand)

    def _hear_actor(self, report: Report) -> None:
        if report.kind == "joined":
            self._actors[report.hand] = _Actor(report.hand, report.value)
        elif report.kind == "lost":
            self._actors.pop(report.hand, None)
        elif report.value is None:
            self._doubt_server(self._actors[report.hand])
        else:
            self._unserved = 0
            self._played.append((self._actors[report.hand], report.value))

    def _doubt_server(self, actor: _Actor) -> None:
        """It serves nobody until it has answered a new `load`, which is also how its loss comes to light."""
        assert actor.server
        actor.is_busy = actor.has_episodes = False
        actor.server.version, self._unserved = None, self._unserved + 1
        if self._unserved > MOST_LOSSES * self._actor_crew.posts:
            host, port, *_ = actor.server.address
            raise JigworkError(
                f"the actors cannot reach an inference server at {host}:{port}; let the cluster's nodes "
                "reach each other on any port, or set cluster.servers to 0"
            )

    def _hear_server(self, report: Report) -> None:
        if report.kind == "joined":
            self._servers[report.hand] = _Server(report.value)
        elif report.kind == "lost":
            self._servers.pop(report.hand, None)
        else:
            server = self._servers[report.hand]
            server.version, server.loading = server.loading, None
            if report.value:
                self._figures.sample("batch", report.value)
