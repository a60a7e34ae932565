"""The clock that we and the peers train against: wall time until a policy's score reaches a target."""

import json
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Race:
    """A clock that starts after the imports, includes compilation, and stops while a policy is judged."""

    def __init__(self, target: float) -> None:
        self.target, self.best, self.steps, self.judged_at = target, -math.inf, 0, 0.0
        self._start = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = time.perf_counter()
        self.judged_at = self.seconds
        yield
        self._start += time.perf_counter() - began

    def record(self, steps: int, score: float) -> None:
        self.best, self.steps = max(self.best, score), steps

    @property
    def is_won(self) -> bool:
        return self.best >= self.target

    def log(self) -> None:
        print(f"  {self.judged_at:.1f} s, step {self.steps:,}: best score {self.best:.4g}", file=sys.stderr)

    def print(self) -> None:
        figures = {"seconds": self.judged_at, "reached": self.is_won, "score": self.best, "steps": self.steps}
        print(json.dumps(figures))
