"""A generation's members, spread over a crew of actors."""

from collections import deque
from collections.abc import Callable
from typing import Any

from jigwork.core.contracts import HostEnv
from jigwork.learn.policy import Policy
from jigwork.training.cluster.acting import Weights
from jigwork.training.cluster.blueprint import Blueprint, blank_policy, pack, unpack
from jigwork.training.cluster.crew import Crew, Hand, Reports
from jigwork.training.cluster.figures import Figures
from jigwork.training.generations import LocalTroupe, Played
from jigwork.training.host.program import NAP_SECONDS
from jigwork.training.loop import Hurry


class PlacedTroupe:
    """An actor's worker. It draws its members' noise itself, so only the mean's weights travel."""

    def __init__(self, blueprint: Blueprint, env: HostEnv) -> None:
        agent = blueprint.agent()
        self._troupe, self._like = LocalTroupe(agent, env), blank_policy(agent)

    def greet(self) -> None:
        return

    def play(self, weights: Weights, numbers: range) -> Played | None:
        return self._troupe.play(unpack(self._like, weights.arrays), weights.step, numbers)

    def close(self) -> None:
        self._troupe.close()


class CrewTroupe:
    """See `generations.Troupe`. The members of a lost actor are played again by another."""

    def __init__(self, crew: Crew, reports: Reports, share: Callable[[Any], Any], figures: Figures) -> None:
        self._crew, self._reports, self._share, self._figures = crew, reports, share, figures
        self._idle: deque[Hand] = deque()

    def play(self, policy: Policy, step: int, numbers: range, hurry: Hurry) -> Played | None:
        weights, size = self._share(Weights(pack(policy), step)), -(-len(numbers) // self._crew.posts)
        parts = [numbers[start : start + size] for start in range(0, len(numbers), size)]
        unplayed, playing, played = deque(parts), dict[Hand, range](), dict[range, Played]()
        while len(played) < len(parts):
            if hurry():
                return None
            while unplayed and self._idle:
                playing[hand := self._idle.popleft()] = part = unplayed.popleft()
                hand.order("play", weights, part)
            for _, hand, kind, value in self._reports.take(NAP_SECONDS):
                if kind == "lost":
                    self._figures.levels["lost"] += 1
                    if hand in playing:
                        unplayed.append(playing.pop(hand))
                    continue
                if hand in playing:
                    played[playing.pop(hand)] = value
                self._idle.append(hand)
        self._figures.levels["actors"] = len(self._idle)
        episodes = [episode for part in parts for episode in played[part].episodes]
        return Played(episodes, [moments for part in parts for moments in played[part].moments])

    def close(self) -> None:
        self._crew.close()
