"""Training on a host environment: while the learner works on one block of steps, the next is collected."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np

from jigwork.core.contracts import HostEnv
from jigwork.core.errors import JigworkError
from jigwork.learn.policy import Policy
from jigwork.learn.space_encoder import Advised
from jigwork.training.agent import Agent, Experience, TrainState
from jigwork.training.host.actor import Actor
from jigwork.training.host.deciding import Decider
from jigwork.training.host.learning import Learning
from jigwork.training.host.simulators import Simulators
from jigwork.training.host.stream import Stream
from jigwork.training.keys import host_seeds
from jigwork.training.loop import Hurry, Stretch
from jigwork.training.program import STRETCH, STRETCH_SECONDS
from jigwork.training.scoring import Scoring
from jigwork.training.tally import tally_finished

EARLY_STRETCHES = 32
"""A stretch is at most one part in so many of the steps so far, so a quick start shows."""
NAP_SECONDS = 0.05
STALE_SHARE = 8
"""For replay, the steps that await their rewards may be one part in so many of those learned from."""


class Source(Protocol):
    """Where segments come from."""

    def feed(self, stream: Stream, policy: Policy, step: int, hurry: Hurry) -> None:
        """Put some segments into `stream`, soon. `policy` is the newest, as of `step`."""

    def close(self) -> None: ...


class LocalSource:
    """One actor, in this thread."""

    def __init__(self, agent: Agent, env: HostEnv) -> None:
        self._agent, self._env, self._decider = agent, env, Decider(agent)
        self._simulators: Simulators | None = None

    def feed(self, stream: Stream, policy: Policy, step: int, hurry: Hurry) -> None:
        agent = self._agent
        self._decider.load(policy, step)
        if self._simulators is None:
            self._simulators = Simulators(self._env, agent.training.envs, isinstance(agent.teacher, Advised))
            seeds = host_seeds("training", agent.config.seed, step, count=self._simulators.lanes)
            self._actor = Actor(self._simulators, self._decider, seeds)
        stream.put(self._actor.collect(agent.training.round, hurry))

    def close(self) -> None:
        if self._simulators:
            self._simulators.close()


class HostProgram:
    """See `training.program.Program`. Its steps are those that have been learned from."""

    def __init__(
        self, agent: Agent, env: HostEnv, learning: Learning | None = None, source: Source | None = None
    ) -> None:
        assert env.spaces
        self._agent, self._training = agent, agent.training
        self._learning, self._source = (
            learning or Learning(agent, env.spaces, env.truth),
            source or LocalSource(agent, env),
        )
        self._thread = ThreadPoolExecutor(1, "jigwork learner")
        self.shapes = self._learning.shapes

    def first(self) -> TrainState:
        return self._learning.first()

    def start(self, state: TrainState | None, step: int, scoring: Scoring | None) -> None:
        self._policy, self._step, self._scoring = self._learning.start(state), step, scoring
        self._stream = Stream(self._agent.weights, scoring)
        self._unlearned: tuple[Experience, int] | None = None

    def advance(self, hurry: Hurry) -> Stretch:
        training, fault = self._training, None
        length = min(self._step // EARLY_STRETCHES + 1, STRETCH * training.envs)
        until, deadline = min(self._step + length, training.total), time.monotonic() + STRETCH_SECONDS
        try:
            self._unlearned = self._unlearned or self._take(hurry)
            while self._unlearned and self._step < until:
                self._learn_and_take(*self._unlearned, hurry)
                if time.monotonic() > deadline:
                    break
        except JigworkError as error:
            fault = error
        metrics = self._learning.summarise(tally_finished(self._stream.finished()))
        return Stretch(self._step, metrics | (self._scoring.figures() if self._scoring else {}), fault)

    def policy(self) -> Policy:
        return self._policy

    def state(self) -> TrainState:
        return self._learning.state()

    def close(self) -> None:
        self._source.close()
        self._thread.shutdown()

    def _learn_and_take(self, experience: Experience, steps: int, hurry: Hurry) -> None:
        learned, self._unlearned = self._thread.submit(self._learning.learn, experience, self._step), None
        try:
            if self._step + steps < self._training.total:
                self._unlearned = self._take(hurry)
        finally:
            self._policy, self._step = learned.result(), self._step + steps

    def _take(self, hurry: Hurry) -> tuple[Experience, int] | None:
        """The next block and the number of its steps; None in a hurry."""
        stream, rows = self._stream, self._learning.rows
        stream.gather()
        while stream.ready < rows:
            if hurry():
                return None
            if self._is_far_ahead():
                stream.gather(NAP_SECONDS)
            else:
                self._source.feed(stream, self._policy, self._step, hurry)
                stream.gather()
        block = stream.take(rows)
        return self._learning.prefetch(block), rows - int(np.count_nonzero(block["final"]))

    def _is_far_ahead(self) -> bool:
        """Whether the actors should pause. Jobs alone are no bound, since cached rewards make none."""
        if not (self._scoring and self._stream.waiting):
            return False
        most = 2 * max(self._learning.rows, self._scoring.backlog)
        if self._agent.learner.consumes != "rollouts":
            most = max(most, self._step // STALE_SHARE)
        return self._scoring.is_full or self._stream.waiting > most
