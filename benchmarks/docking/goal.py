"""The rules that we and the peers train under: wall time to 95% success on unseen hard episodes."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

TARGET = 0.95
EPISODES = 256


class Race:
    """A clock that starts after the imports, includes compilation, and stops while a policy is judged."""

    def __init__(self) -> None:
        self._start, self.best, self.steps = time.perf_counter(), 0.0, 0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = time.perf_counter()
        self._judged_at = self.seconds
        yield
        self._start += time.perf_counter() - began

    def record(self, steps: int, success: float) -> None:
        self.best, self.steps = max(self.best, success), steps

    @property
    def is_won(self) -> bool:
        return self.best >= TARGET

    def log(self) -> None:
        print(f"  {self.seconds:.0f} s, step {self.steps:,}: best success {self.best:.1%}", file=sys.stderr)

    def print(self) -> None:
        print(
            json.dumps(
                {
                    "seconds": self._judged_at,
                    "reached": self.is_won,
                    "success": self.best,
                    "steps": self.steps,
                }
            )
        )
