"""A program whose parts are workers. It can be started again, with new ones."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from jigwork.learn.policy import Policy
from jigwork.training.agent import TrainState
from jigwork.training.cluster.figures import Figures
from jigwork.training.host.program import NAP_SECONDS
from jigwork.training.loop import Hurry, Stretch
from jigwork.training.program import Program
from jigwork.training.scoring import Scoring


class Parts(NamedTuple):
    """A program, and what hires and dismisses the workers that it does not see to itself."""

    program: Program
    openers: Sequence[Callable[[], None]]
    closers: Sequence[Callable[[], None]]


class ClusterProgram:
    """See `training.program.Program`. It waits for its learner in `advance`, where it can be hurried."""

    def __init__(self, assemble: Callable[[], Parts], figures: Figures) -> None:
        self._assemble, self._figures, self._parts = assemble, figures, assemble()
        self._started: Future[None] | None = None
        self.shapes = self._parts.program.shapes

    def start(self, state: TrainState | None, step: int, scoring: Scoring | None) -> None:
        if self._started:
            self.close()
            self._parts = self._assemble()
        for opener in self._parts.openers:
            opener()
        thread = ThreadPoolExecutor(1, "jigwork start")
        self._step, self._started = step, thread.submit(self._parts.program.start, state, step, scoring)
        thread.shutdown(wait=False)

    def advance(self, hurry: Hurry) -> Stretch:
        assert self._started
        while not wait([self._started], NAP_SECONDS).done:
            if hurry():
                return Stretch(self._step, {})
        self._started.result()
        stretch = self._parts.program.advance(hurry)
        return stretch._replace(metrics=stretch.metrics | self._figures.row())

    def policy(self) -> Policy:
        return self._parts.program.policy()

    def state(self) -> TrainState:
        return self._parts.program.state()

    def close(self) -> None:
        for closer in self._parts.closers:
            closer()
        if self._started:
            wait([self._started])
        self._parts.program.close()
