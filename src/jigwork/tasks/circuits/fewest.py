"""The search for the prefix graph with the fewest nodes within a depth.

A fixed number of walks anneal side by side, in rounds. They start again whenever they have cooled, and take
twice as long each time, so that any budget is spent well.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from jigwork.core.contracts import Saved
from jigwork.core.pool_config import PoolConfig
from jigwork.tasks.circuits import designs, graphs
from jigwork.tasks.circuits.designs import Design, Graph
from jigwork.tasks.circuits.fewest_moves import Leg, Walk, anneal

MOVES_PER_STEP = 1000
ROUND_STEPS = 1000
SPARE_COLUMNS = (1, 1, 1, 2, 2, 3, 3, 4)
"""For each walk. More help at a loose depth, but at a tight one a walk may never win them back."""
HOT, COLD = 0.6, 0.15
DEFAULT_COOLINGS = 5
STRETCH_SECONDS = 0.5


def steps(columns: int) -> int:
    """The default budget."""
    return _first_cooling(columns) * (2**DEFAULT_COOLINGS - 1) * ROUND_STEPS


def lower_bound(columns: int, depth: int) -> int:
    """No graph has fewer nodes (Snir, 1986)."""
    return max(columns - 1, 2 * columns - 2 - depth)


class SizeSearch:
    """See `core.contracts.Search`. A design's `area` is its nodes, and its `delay` its levels."""

    def __init__(self, columns: int, depth: int, seed: int, threads: int | None) -> None:
        self._columns, self._depth, self._seed = columns, min(depth, columns - 1), seed
        self._threads = ThreadPoolExecutor(PoolConfig(workers=threads).worker_count(), "jigwork anneal")

    def start(self, saved: Saved | None) -> None:
        self._classics = [_design(build(self._columns), name) for name, build in graphs.CLASSICS.items()]
        fitting = (design for design in self._classics if design.delay <= self._depth)
        self._first = min(fitting, key=lambda design: design.area).graph
        self._rounds, self._best = 0, _design(self._first)
        self._walks: list[Walk] = []
        if saved:
            notes = saved.notes
            self._rounds = notes["rounds"]
            (self._best,) = designs.restore(saved, "front", None)
            walked = designs.restore(saved, "walks", None)
            self._walks = [Walk(d.graph, worth) for d, worth in zip(walked, notes["worths"], strict=True)]

    def advance(self, until: int, hurry: Callable[[], bool]) -> tuple[int, dict[str, float]]:
        deadline = time.monotonic() + STRETCH_SECONDS
        while self._step < until and not self._is_optimal:
            self._work_round()
            if hurry() or time.monotonic() > deadline:
                break
        return max(self._step, until) if self._is_optimal else self._step, {"train/nodes": self._best.area}

    def witness(self, content: Any, metrics: tuple[float, ...]) -> None:
        """No learner works on this objective."""

    def save(self) -> Saved:
        saved = Saved({}, {"rounds": self._rounds, "worths": [walk.worth for walk in self._walks]})
        walked = [_design(walk.graph) for walk in self._walks]
        for name, group in (("front", [self._best]), ("classics", self._classics), ("walks", walked)):
            designs.store(saved, name, group, None)
        return saved

    def close(self) -> None:
        self._threads.shutdown()

    @property
    def _step(self) -> int:
        return self._rounds * ROUND_STEPS

    @property
    def _is_optimal(self) -> bool:
        return self._best.area <= lower_bound(self._columns, self._depth)

    def _work_round(self) -> None:
        done, length = self._rounds, _first_cooling(self._columns)
        while done >= length:
            done, length = done - length, 2 * length
        walks = self._walks if done else [Walk(self._first)] * len(SPARE_COLUMNS)
        temperature = HOT + (COLD - HOT) * (done + 1) / length
        moves, record = ROUND_STEPS * MOVES_PER_STEP // len(walks), int(self._best.area)
        legs = [Leg(self._columns, self._depth, spare, temperature, moves, record) for spare in SPARE_COLUMNS]
        seeds = np.random.SeedSequence([self._seed, self._rounds]).spawn(len(walks))
        results = list(self._threads.map(anneal, walks, legs, seeds))
        found = (_design(graph) for _, graph in results if graph is not None)
        self._best = min([self._best, *found], key=lambda design: design.area)
        self._walks = [walk for walk, _ in results]
        self._rounds += 1


def _first_cooling(columns: int) -> int:
    """In rounds."""
    return math.ceil(columns / 8)


def _design(graph: Graph, origin: str = "anneal") -> Design:
    return Design(graph, float(graphs.nodes(graph)), float(graphs.depth(graph)), origin)
