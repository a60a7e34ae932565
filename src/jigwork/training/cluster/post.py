"""The one worker that holds a run's state, and whose loss sends training back to its last checkpoint."""

from collections.abc import Callable
from typing import Any

from jigwork.pool.worker import WorkerError, WorkerLike, is_loss

LEARNER = "the learner"


class LearnerLostError(WorkerError):
    """The learner vanished or crashed, and what it had learned since the last checkpoint with it."""


class LearnerPost:
    """`hire` gives the worker."""

    def __init__(self, hire: Callable[[], WorkerLike]) -> None:
        self._hire = hire
        self._worker: WorkerLike | None = None

    def open(self) -> None:
        """It does not wait."""
        self._worker = self._hire()

    def call(self, method: str, *args: Any) -> Any:
        assert self._worker
        try:
            return self._worker.call(method, *args)
        except WorkerError as error:
            if is_loss(self._worker, error):
                raise LearnerLostError(str(error)) from None
            raise

    def close(self) -> None:
        if self._worker:
            self._worker.close()
