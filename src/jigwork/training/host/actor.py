"""Steps host environments for a round, and cuts what happened into pieces of episodes. It needs no JAX."""

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from jigwork.training.host.simulators import Simulators, Tick


class Decision(NamedTuple):
    """Each array has the lanes along its first axis."""

    mind: list[np.ndarray]
    record: dict[str, np.ndarray]
    """The fields of a `replay.Step` that are known before its outcome."""
    command: np.ndarray

    def merged(self, moved: np.ndarray, old: "Decision") -> "Decision":
        """A lane that has not moved keeps the decision that it is yet to act on."""
        if moved.all():
            return self

        def merge(these: np.ndarray, those: np.ndarray) -> np.ndarray:
            return np.where(moved.reshape(-1, *[1] * (these.ndim - 1)), these, those)

        record = {name: merge(values, old.record[name]) for name, values in self.record.items()}
        return Decision(list(map(merge, self.mind, old.mind)), record, merge(self.command, old.command))


Decide = Callable[[list[np.ndarray] | None, dict[str, np.ndarray], np.ndarray], Decision]
"""From the last mind (None at first), the observation, and which lanes begin an episode."""


class Segment(NamedTuple):
    """Steps of one episode, in order. The last row is `final`: an observation to bootstrap from."""

    rows: np.ndarray
    """Records with the fields of a `replay.Step`."""
    episode: Hashable
    ends: bool
    """Whether the episode is over."""
    jobs: dict[int, list[Any]]
    """The contents whose rewards are still to be added, by row."""
    metrics: dict[str, Any] | None = None
    """The environment's own, with the segment that `ends` an episode."""


class Actor:
    """`name` tells its episodes from those of other actors."""

    def __init__(self, simulators: Simulators, decide: Decide, seeds: list[int], name: Hashable = 0) -> None:
        self._simulators, self._decide, self._name = simulators, decide, name
        first = simulators.reset(seeds)
        self._decision = decide(None, first.observation, np.ones(simulators.lanes, bool))
        self._final = np.zeros(simulators.lanes, bool)
        self._episodes = [0] * simulators.lanes
        self._metrics = [deque[dict[str, Any]]() for _ in range(simulators.lanes)]
        """Of the episodes whose last segments are still to be cut."""

    def collect(self, steps: int, hurry: Callable[[], bool] = bool) -> list[Segment]:
        """About `steps` steps of each lane, or fewer in a `hurry`. It never waits for a slow reward."""
        records, finals = [], []
        ticks: list[Tick] = []
        left = steps * len(self._final)
        while left > 0 and not (ticks and hurry()):
            records.append(self._decision.record)
            finals.append(self._final)
            ticks.append(tick := self._simulators.step(self._decision.command))
            for lane in np.flatnonzero(tick.records["ended"]).tolist():
                self._metrics[lane].append(tick.metrics(lane))
            kept = tick.records["moved"] | self._final
            decision = self._decide(self._decision.mind, tick.observation, self._final)
            self._decision = decision.merged(kept, self._decision)
            self._final, left = tick.records["ended"], left - int(np.count_nonzero(kept))
        return self._cut([*records, self._decision.record], np.array([*finals, self._final]), ticks)

    def _cut(
        self, records: list[dict[str, np.ndarray]], finals: np.ndarray, ticks: list[Tick]
    ) -> list[Segment]:
        outcomes = np.array([tick.records[["reward", "terminated", "moved"]] for tick in ticks])
        columns = {name: np.array([record[name] for record in records]) for name in records[0]}
        fields: list[Any] = [(name, column.dtype, column.shape[2:]) for name, column in columns.items()]
        fields += [("reward", outcomes.dtype["reward"]), ("terminated", bool), ("final", bool)]
        rows = np.zeros(finals.shape[::-1], fields)
        for name, column in (columns | {"final": finals}).items():
            rows[name] = column.swapaxes(0, 1)
        for name in ("reward", "terminated"):
            rows[name][:, :-1] = outcomes[name].swapaxes(0, 1)
        rows["final"][:, -1] = True
        kept = rows["final"].copy()
        kept[:, :-1] |= outcomes["moved"].T
        asking = [(t, tick.jobs) for t, tick in enumerate(ticks) if tick.jobs]
        segments = []
        for lane, own in enumerate(rows):
            start, place = 0, np.cumsum(kept[lane]) - 1
            for end in (np.flatnonzero(own["final"]) + 1).tolist():
                piece = own[start:end] if place[-1] == len(own) - 1 else own[start:end][kept[lane, start:end]]
                offset = place[end - 1] + 1 - len(piece)
                jobs = {
                    int(place[t] - offset): each[lane]
                    for t, each in asking
                    if start <= t < end and lane in each
                }
                # The last row comes again as the next round's first, which is where its episode's end counts.
                ends = end < len(own)
                episode = self._name, lane, self._episodes[lane]
                segments.append(
                    Segment(piece, episode, ends, jobs, self._metrics[lane].popleft() if ends else None)
                )
                start, self._episodes[lane] = end, self._episodes[lane] + ends
        return segments
