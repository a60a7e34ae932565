"""Segments from any number of actors, as one stream of steps. A segment joins it when its rewards are in."""

import math
import queue
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from jigwork.training.host.actor import Segment
from jigwork.training.scoring import Request, Scoring


@dataclass
class _Account:
    """An episode so far. Its segments may be scored in any order."""

    reward: np.ndarray | float = 0.0
    length: int = 0
    unscored: int = 0
    is_over: bool = False
    metrics: dict[str, Any] | None = None


def episode_metrics(reward: np.ndarray | float, length: int, weights: tuple[float, ...]) -> dict[str, float]:
    """From the sum of each of an episode's rewards."""
    each = np.broadcast_to(reward, len(weights))
    parts = {f"reward_{i}": float(part) for i, part in enumerate(each)} if len(weights) > 1 else {}
    return {"return": float(each @ weights), "length": length} | parts


class Stream:
    """One thread uses it."""

    def __init__(self, weights: tuple[float, ...], scoring: Scoring | None) -> None:
        self._weights, self._scoring = weights, scoring
        self._accounts: dict[Hashable, _Account] = defaultdict(_Account)
        self._scored: queue.SimpleQueue[tuple[Segment, dict[int, Request]]] = queue.SimpleQueue()
        self._rows: list[np.ndarray] = []
        self._finished: list[dict[str, float]] = []
        self.ready = 0
        """Rows that can be taken."""
        self.waiting = 0
        """Rows whose rewards are not all in."""

    def put(self, segments: Iterable[Segment]) -> None:
        """Ask for the segments' slow rewards. It never waits."""
        for segment in segments:
            account = self._accounts[segment.episode]
            account.unscored, account.is_over = account.unscored + 1, segment.ends
            self.waiting += len(segment.rows)
            scoring = self._scoring
            requests = {row: scoring.request(jobs) for row, jobs in segment.jobs.items()} if scoring else {}
            futures = [future for request in requests.values() for future in request]
            if not futures:
                self._scored.put((segment, requests))
            tell = partial(self._tell, count(1), len(futures), (segment, requests))
            for future in futures:
                future.add_done_callback(tell)

    def skip(self, segments: Iterable[Segment]) -> None:
        """Leave segments out, but for their episodes' metrics. No slow reward is asked for."""
        for segment in segments:
            account = self._accounts[segment.episode]
            account.unscored, account.is_over = account.unscored + 1, segment.ends
            account.reward = math.nan if segment.jobs else account.reward
            self._count(segment, segment.rows)

    def gather(self, seconds: float = 0) -> None:
        """Take in all that has been scored; if nothing has, wait so long for something."""
        try:
            self._admit(*self._scored.get(timeout=seconds))
            while True:
                self._admit(*self._scored.get_nowait())
        except queue.Empty:
            return

    def take(self, rows: int) -> np.ndarray:
        """The oldest rows."""
        joined = np.concatenate(self._rows, dtype=self._rows[0].dtype, casting="no")
        self._rows, self.ready = [joined[rows:]], self.ready - rows
        return joined[:rows]

    def finished(self) -> list[dict[str, float]]:
        """The metrics of the episodes that have been scored to their ends since the last call."""
        found, self._finished = self._finished, []
        return found

    def _tell(
        self, arrivals: "count[int]", wanted: int, entry: tuple[Segment, dict[int, Request]], _: object
    ) -> None:
        if next(arrivals) == wanted:
            self._scored.put(entry)

    def _admit(self, segment: Segment, requests: dict[int, Request]) -> None:
        rows, account = segment.rows.copy() if requests else segment.rows, self._accounts[segment.episode]
        for row, request in requests.items():
            assert self._scoring
            reward = self._scoring.settle(request, rows["reward"].shape[1:])
            if reward is None:
                # No longer a transition, but the steps before it can still bootstrap from its observation.
                rows["final"][row], account.reward = True, math.nan
            else:
                rows["reward"][row] += reward
        self._count(segment, rows)
        self._rows.append(rows)
        self.ready, self.waiting = self.ready + len(rows), self.waiting - len(rows)

    def _count(self, segment: Segment, rows: np.ndarray) -> None:
        account = self._accounts[segment.episode]
        account.reward = account.reward + rows["reward"][:-1].sum(axis=0, dtype=np.float64)
        account.length, account.unscored = account.length + len(rows) - 1, account.unscored - 1
        account.metrics = segment.metrics or account.metrics
        if account.is_over and not account.unscored:
            sums = episode_metrics(account.reward, account.length, self._weights)
            self._finished.append((account.metrics or {}) | sums)
            del self._accounts[segment.episode]
