"""An actor's worker. If a server chooses its actions, it imports no JAX."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from jigwork.core.contracts import HostEnv
from jigwork.core.errors import JigworkError
from jigwork.pool.line import Address, Line
from jigwork.training.cluster.blueprint import Blueprint, blank_policy, unpack
from jigwork.training.host.actor import Actor, Decide, Decision, Segment
from jigwork.training.host.simulators import Simulators


class Weights(NamedTuple):
    """A policy's arrays, and the steps that it has learned from."""

    arrays: list[np.ndarray]
    step: int


class Fresh(NamedTuple):
    """For an actor's new episodes."""

    seeds: list[int]
    name: Hashable


class Mind:
    """A `Decider` that takes its weights as they travel."""

    def __init__(self, blueprint: Blueprint, salt: int) -> None:
        from jigwork.training.host.deciding import Decider

        agent = blueprint.agent()
        self.decide, self._like = Decider(agent, salt), blank_policy(agent)

    def load(self, weights: Weights) -> None:
        self.decide.load(unpack(self._like, weights.arrays), weights.step)


class Asker:
    """An `actor.Decide` that asks a server. The lanes' minds stay here, so any server will do."""

    def __init__(self) -> None:
        self._line: Line | None = None

    def turn_to(self, address: Address) -> None:
        if not (self._line and self._line.address == address):
            self.hang_up()
            self._line = Line(address)

    def hang_up(self) -> None:
        if self._line:
            self._line.close()
        self._line = None

    def __call__(
        self, mind: list[np.ndarray] | None, observation: dict[str, np.ndarray], fresh: np.ndarray
    ) -> Decision:
        assert self._line
        answer = self._line.ask((mind, observation, fresh))
        if isinstance(answer, str):
            raise JigworkError(answer)
        return answer


class Acting:
    """Plays rounds of `steps` in `count` environments. Without a `blueprint`, it needs a server."""

    def __init__(
        self, env: HostEnv, count: int, advised: bool, steps: int, blueprint: Blueprint | None, salt: int
    ) -> None:
        self._simulators, self._steps = Simulators(env, count, advised), steps
        self._mind, self._asker = blueprint and Mind(blueprint, salt), Asker()

    def greet(self) -> int:
        """The number of its lanes."""
        return self._simulators.lanes

    def play(self, guide: Weights | Address | None, fresh: Fresh | None) -> list[Segment] | None:
        """A round, with new weights, a server, or the weights that it has. None if the server was lost,
        and with it the open episodes."""
        decide: Decide = self._mind.decide if self._mind else self._asker
        try:
            if isinstance(guide, Address):
                self._asker.turn_to(guide)
            elif guide and self._mind:
                self._mind.load(guide)
            if fresh:
                self._actor = Actor(self._simulators, decide, *fresh)
            return self._actor.collect(self._steps)
        except OSError:
            self._asker.hang_up()
            return None

    def close(self) -> None:
        self._simulators.close()
