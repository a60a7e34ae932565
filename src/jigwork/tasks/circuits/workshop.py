"""Keeps our front and each classic graph's, and improves them by annealing their netlists in threads.

A job is planned when the one `AHEAD` before it has been taken in, so the designs depend on neither the number
of threads nor where a run was stopped.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from jigwork.core.contracts import Saved
from jigwork.tasks.circuits.designs import Design, pareto, restore, store
from jigwork.tasks.circuits.graphs import CLASSICS
from jigwork.tasks.circuits.polishing import Job, polish
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.synthesis import synthesise

AHEAD = 16
EXCHANGES = 0.02, 12.0
"""From where a ripple is best, to where only delay counts."""
FEWEST_MOVES, GROWTH = 400, 1 / 150
"""A job has so many moves for each column, or this share of all the moves before it."""
GOLDEN = (math.sqrt(5) - 1) / 2
CLASSIC_EVERY = 4
HEATS = 0.25, 1.1
LOG = None


def cost(design: Design, exchange: float) -> float:
    return math.log(design.area) + exchange * math.log(design.delay)


class Workshop:
    """If it `keeps_graphs`, it only sizes the graphs that it is offered, as it does the classics."""

    def __init__(self, problem: Problem, seed: int, threads: int, origin: str, keeps_graphs: bool) -> None:
        self._problem, self._seed, self._origin, self._keeps_graphs = problem, seed, origin, keeps_graphs
        self._threads, self._stop = ThreadPoolExecutor(threads, "jigwork anneal"), threading.Event()
        self._planned: deque[Job] = deque()
        self._running: deque[Future[list[Design]]] = deque()
        self._offered: Sequence[Design] = []
        self.front: list[Design] = []
        self._classics: dict[str, list[Design]] = {}
        self.moves = self._jobs = 0

    def begin(self) -> None:
        """Synthesise the classic graphs quickly, unless that has been done."""
        for name in () if self._classics else CLASSICS:
            graph = CLASSICS[name](self._problem.circuit.columns)
            designs = (synthesise(self._problem, graph, weight) for weight in (0.05, 0.5, 0.85))
            self._take_in(name, [design._replace(origin=name) for design in designs])

    def offer(self, designs: Sequence[Design]) -> None:
        """The best graphs so far by quick synthesis. They are sized in their turn."""
        self._offered, self.front = designs, pareto([*self.front, *designs])

    def work(self, until: int, is_over: Callable[[], bool]) -> None:
        """Until so many moves are done. Jobs that have begun when it `is_over` go on meanwhile."""
        while self.moves < until and not is_over():
            while len(self._planned) < AHEAD:
                self._planned.append(self._plan())
            moves = self.moves
            for place, job in enumerate(self._planned):
                if place >= len(self._running) and moves < until:
                    self._running.append(self._threads.submit(polish, self._problem, job, self._stop.is_set))
                moves += job.moves
            if wait([self._running[0]], 0.1).done:
                job = self._planned.popleft()
                if LOG is not None:
                    before = self._classics.get(job.start.origin) if job.keeps_graph else self.front
                    LOG.append(
                        (
                            job,
                            min(cost(d, job.exchange) for d in before),
                            min([cost(d, job.exchange) for d in self._running[0].result()] or [99]),
                        )
                    )
                self._take_in(job.start.origin, self._running.popleft().result())
                self.moves += job.moves

    def save(self, saved: Saved) -> None:
        classics = [design for front in self._classics.values() for design in front]
        starts = [job.start for job in self._planned]
        for name, designs in (("front", self.front), ("classics", classics), ("starts", starts)):
            store(saved, name, designs, self._problem.library)
        saved.notes.update(planned=[job[1:] for job in self._planned], moves=self.moves, jobs=self._jobs)

    def restore(self, saved: Saved) -> None:
        notes, names = saved.notes, ("front", "classics", "starts")
        self.front, classics, starts = (restore(saved, name, self._problem.library) for name in names)
        for design in classics:
            self._classics.setdefault(design.origin, []).append(design)
        self._planned.extend(Job(start, *rest) for start, rest in zip(starts, notes["planned"], strict=True))
        self.moves, self._jobs = notes["moves"], notes["jobs"]

    def close(self) -> None:
        self._stop.set()
        self._threads.shutdown(cancel_futures=True)

    def _take_in(self, origin: str, designs: list[Design]) -> None:
        if origin in CLASSICS:
            self._classics[origin] = pareto([*self._classics.get(origin, ()), *designs])
        if not (origin in CLASSICS and self._keeps_graphs):
            self.front = pareto([*self.front, *designs])

    def _plan(self) -> Job:
        number, random = self._jobs, np.random.default_rng([self._seed, self._jobs])
        self._jobs += 1
        low, high = EXCHANGES
        exchange = low * (high / low) ** (number * GOLDEN % 1)

        def best(designs: Sequence[Design]) -> Design:
            return min(designs, key=lambda design: cost(design, exchange))

        is_classic = number % (2 if self._keeps_graphs else CLASSIC_EVERY) == 0
        if is_classic:
            ranked = sorted(map(best, self._classics.values()), key=lambda design: cost(design, exchange))
            start = ranked[min(random.geometric(0.5), len(ranked)) - 1]
        elif self._offered and random.random() < 0.5:
            start = best(self._offered)
        else:
            aim = exchange * math.exp(random.normal(0, 0.4))
            start = min(self.front, key=lambda design: cost(design, aim))._replace(origin=self._origin)
        moves = max(FEWEST_MOVES * self._problem.circuit.columns, int(GROWTH * self.moves))
        heat = math.exp(random.uniform(*np.log(HEATS))) * max(exchange, 1) ** 0.5
        spread = math.exp(random.uniform(*np.log([0.15, 1.5])))
        seed = int(random.integers(1 << 52))
        return Job(start, exchange, heat, spread, moves, is_classic or self._keeps_graphs, seed)
