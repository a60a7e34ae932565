"""The search for a front, by whichever means the learner and the evaluator leave open.

By default the workshop anneals whole netlists. Otherwise graphs come from a policy or from a walk, and the
workshop only sizes them. With an outside evaluator there is no workshop, and each graph's figures are final.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Saved, SlowReward
from jigwork.core.pool_config import PoolConfig
from jigwork.pool.pool import Pool
from jigwork.tasks.circuits.designs import Design, pareto, restore, store
from jigwork.tasks.circuits.env import STARTS, WEIGHTS
from jigwork.tasks.circuits.evaluators import Evaluator
from jigwork.tasks.circuits.graphs import CLASSICS
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.walk import Point, Results, Walk
from jigwork.tasks.circuits.workshop import Workshop
from jigwork.training.scoring import Scoring

MOVES_A_STEP = 1000
"""It is about what one evaluation takes, so that a step is the same work for every learner."""
SIZING_A_STEP = 600
"""Moves of sizing for each evaluation by a walk or a policy: half for its graphs, half for the classics."""
BLOCK = 500
"""A walk waits for the sizing after so many evaluations, so that the same graphs are sized in every run."""
STRETCH_SECONDS = 2.0

Hurry = Callable[[], bool]


class FrontSearch:
    """See `core.contracts.Search`."""

    def __init__(self, config: RunConfig, problem: Problem, evaluator: Evaluator, cache: Path | None) -> None:
        self._config, self._problem, self._evaluator, self._cache = config, problem, evaluator, cache
        own = None if config.has_policy else config.learner_config
        is_free, threads = (
            bool(own and own.moves == "all"),
            PoolConfig(workers=own and own.threads).worker_count(),
        )
        self._open = ExitStack()
        self._threads = self._open.enter_context(ThreadPoolExecutor(threads))
        self._seen: deque[tuple[Point, tuple[float, ...]]] = deque()
        self._found: list[Design] = []
        self._classics: list[Design] = []
        self._workshop: Workshop | None = None
        self._walk: Walk | None = None
        self._moves_a_step = MOVES_A_STEP if is_free else SIZING_A_STEP
        if evaluator.is_builtin:
            workshop = Workshop(problem, config.seed, threads, config.learner, keeps_graphs=not is_free)
            self._workshop = self._open.enter_context(closing(workshop))
        if own and not (is_free and evaluator.is_builtin):
            starts = [CLASSICS[name](problem.circuit.columns) for name in (CLASSICS if is_free else STARTS)]
            self._walk = Walk(starts, config.seed)

    def start(self, saved: Saved | None) -> None:
        if not saved:
            return
        library = self._problem.library
        if self._workshop:
            self._workshop.restore(saved)
            self._found = restore(saved, "found", library)
        else:
            self._found, self._classics = (restore(saved, name, library) for name in ("front", "classics"))
        if self._walk:
            self._walk.restore(saved)

    def advance(self, until: int, hurry: Hurry) -> tuple[int, dict[str, float]]:
        deadline, walk, workshop = time.monotonic() + STRETCH_SECONDS, self._walk, self._workshop

        def is_over() -> bool:
            return hurry() or time.monotonic() > deadline

        if workshop:
            workshop.begin()
        elif not self._classics:
            self._measure_classics(hurry)
        self._take_in()
        while (owed := self._moves_owed(until)) or (walk and walk.evaluations < until):
            if owed and workshop:
                self._take_in()
                workshop.work(owed, is_over)
            elif walk:
                walk.round(partial(self._measure, hurry=hurry))
            if is_over():
                break
        self._take_in()
        front = workshop.front if workshop else self._found
        ends = {"fastest_ns": front[0].delay, "smallest_area": front[-1].area} if front else {}
        return self._step(until), ends

    def witness(self, content: Any, metrics: tuple[float, ...]) -> None:
        self._seen.append((content, metrics))

    def save(self) -> Saved:
        saved, library = Saved({}, {}), self._problem.library
        if self._workshop:
            self._workshop.save(saved)
            store(saved, "found", self._found, library)
        else:
            store(saved, "front", self._found, library)
            store(saved, "classics", self._classics, library)
        if self._walk:
            self._walk.save(saved)
        return saved

    def close(self) -> None:
        self._open.close()

    def _moves_owed(self, until: int) -> int:
        """The count that the workshop must reach before anything else is done; 0 if it has."""
        if not (self._workshop and self._workshop.front):
            return 0
        step = self._walk.evaluations if self._walk else until
        moves = self._moves_a_step * (until if step >= until else step - step % BLOCK)
        return moves if self._workshop.moves < moves else 0

    def _step(self, until: int) -> int:
        is_owed = self._moves_owed(until) > 0
        if self._walk:
            return min(self._walk.evaluations, until - is_owed)
        return self._workshop.moves // self._moves_a_step if self._workshop and is_owed else until

    @cached_property
    def _scoring(self) -> Scoring:
        tool, config = self._evaluator.tool, self._config.pool
        pool = self._open.enter_context(Pool(tool, config, self._cache))
        return Scoring(SlowReward(tool.name, tool.version, tool.measure, list), pool, config)

    def _evaluate(self, points: Sequence[Point], hurry: Hurry) -> Results | None:
        measure: Any = self._evaluator.tool.measure
        if self._evaluator.is_builtin:
            return list(self._threads.map(measure, points))
        scoring = self._scoring
        requests = [scoring.request([point]) for point in points]
        if not scoring.wait(requests, hurry):
            return None
        return [None if scoring.settle(jobs, (2,)) is None else jobs[0].result() for jobs in requests]

    def _measure(self, points: Sequence[Point], hurry: Hurry) -> Results | None:
        results = self._evaluate(points, hurry)
        for point, result in zip(points, results or (), strict=False):
            if result:
                self.witness(point, result)
        return results

    def _measure_classics(self, hurry: Hurry) -> None:
        columns = self._problem.circuit.columns
        points = [(build(columns), weight) for build in CLASSICS.values() for weight in WEIGHTS]
        pairs = list(zip(points, self._evaluate(points, hurry) or (), strict=False))
        for i, name in enumerate(CLASSICS):
            own = pairs[i * len(WEIGHTS) : (i + 1) * len(WEIGHTS)]
            self._classics += self._merged([], [pair for pair in own if pair[1]], name)

    def _take_in(self) -> None:
        seen = [self._seen.popleft() for _ in range(len(self._seen))]
        self._found = self._merged(self._found, seen, self._config.learner)
        if self._workshop:
            self._workshop.offer(self._found)

    def _merged(self, front: list[Design], seen: Sequence[Any], origin: str) -> list[Design]:
        """A pool keeps only figures, so a graph that improves the front is given its netlist again."""
        fresh = [Design(graph, metrics[0], metrics[1], origin) for (graph, _), metrics in seen]
        weights = {id(design): point[1] for design, (point, _) in zip(fresh, seen, strict=True)}
        return [
            self._evaluator.completed(design, weights[id(design)]) if id(design) in weights else design
            for design in pareto([*front, *fresh])
        ]
