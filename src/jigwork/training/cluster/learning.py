"""A host environment's learner in a worker, and its stand-in in the driver."""

import itertools
from typing import Any

import numpy as np

from jigwork.core.spaces import Spaces
from jigwork.learn.policy import Policy
from jigwork.pool.line import Address, Exchange, Line
from jigwork.training.agent import Agent, Experience, TrainState
from jigwork.training.cluster.blueprint import Blueprint, pack, unpack
from jigwork.training.cluster.post import LearnerPost
from jigwork.training.host.learning import Learning
from jigwork.training.tally import Tally


class PlacedLearning:
    """Blocks come by a line of their own, so the next reaches the device while a call is learning."""

    def __init__(self, blueprint: Blueprint, spaces: Spaces, truth: int) -> None:
        self._learning = Learning(blueprint.agent(), spaces, truth)
        self._fetched: dict[int, Experience] = {}
        self._tickets = itertools.count()
        self._exchange = Exchange(self._prefetch)

    def start(self, arrays: list[np.ndarray] | None) -> tuple[list[np.ndarray], Address]:
        state = None if arrays is None else unpack(self._learning.shapes, arrays)
        return pack(self._learning.start(state)), self._exchange.address

    def learn(self, block: int | np.ndarray, step: int) -> list[np.ndarray]:
        ticket = block if isinstance(block, int) else self._prefetch(block)
        return pack(self._learning.learn(self._fetched.pop(ticket), step))

    def summarise(self, more: list[Tally]) -> dict[str, float]:
        return self._learning.summarise(more)

    def state(self) -> list[np.ndarray]:
        return pack(self._learning.state())

    def close(self) -> None:
        self._exchange.close()

    def _prefetch(self, block: np.ndarray) -> int:
        ticket = next(self._tickets)
        self._fetched[ticket] = self._learning.prefetch(block)
        return ticket


class RemoteLearning(Learning):
    """Stands for the `PlacedLearning` at `post`."""

    def __init__(self, agent: Agent, spaces: Spaces, truth: int, post: LearnerPost) -> None:
        super().__init__(agent, spaces, truth)
        self._post, self._like = post, agent.policy(self.shapes.learned)
        self._line: Line | None = None
        self._address: Address | None = None

    def start(self, state: TrainState | None) -> Policy:
        arrays, self._address = self._post.call("start", state and pack(state))
        return self._publish(arrays, 0)

    def prefetch(self, block: np.ndarray) -> Any:
        """A ticket for the block. If the line is down, the block itself, which then goes with its call."""
        try:
            if self._address:
                self._line = self._line or Line(self._address)
                return self._line.ask(block)
        except OSError:
            self.hang_up()
        return block

    def learn(self, experience: Any, step: int) -> Policy:
        return self._publish(self._post.call("learn", experience, step), self._newest[1] + 1)

    def version(self, policy: Policy) -> int:
        """The number of blocks that the newest policy, or the one before it, has learned from."""
        newest, version = self._newest
        return version - (policy is not newest)

    def summarise(self, more: list[Tally]) -> dict[str, float]:
        return self._post.call("summarise", more)

    def state(self) -> TrainState:
        return unpack(self.shapes, self._post.call("state"), on_host=True)

    def hang_up(self) -> None:
        if self._line:
            self._line.close()
        self._line = self._address = None

    def _publish(self, arrays: list[np.ndarray], version: int) -> Policy:
        self._newest: tuple[Policy, int] = unpack(self._like, arrays), version
        return self._newest[0]
