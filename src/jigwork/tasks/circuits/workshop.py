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
from jigwork.tasks.circuits.polishing import Aim, Job, polish
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.synthesis import synthesise

AHEAD = 16
LEAST_EXCHANGE, MOST_EXCHANGE, KINK = 0.02, 12.0, 2.5
FASTEST_SHARE, SMALLEST_SHARE = 0.08, 0.03
"""Of the jobs, for the front's two ends."""
AREA_STRETCH, WINDOW = 2.5, 0.07
"""In the way along a front, a share of area counts as so many of delay. Its slope is taken over a window."""
JITTER = 0.05
SPREADS = 0.15, 1.0
FEWEST_MOVES, GROWTH = 400, 1 / 150
"""A job has so many moves for each column, or this share of all the moves before it."""
GOLDEN = (math.sqrt(5) - 1) / 2
CLASSIC_EVERY = 4
HEATS = 0.17, 0.7
LOG = None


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
                            min(map(job.aim.cost, before)),
                            min(map(job.aim.cost, self._running[0].result()), default=99),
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
        for start, (aim, *rest) in zip(starts, notes["planned"], strict=True):
            self._planned.append(Job(start, Aim(*aim), *rest))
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
        is_classic = number % (2 if self._keeps_graphs else CLASSIC_EVERY) == 0
        front = pareto(d for own in self._classics.values() for d in own) if is_classic else self.front
        aim = _aim(front, number * GOLDEN % 1)
        if is_classic:
            ranked = sorted((min(own, key=aim.cost) for own in self._classics.values()), key=aim.cost)
            start = ranked[min(random.geometric(0.5), len(ranked)) - 1]
        else:
            nearby = aim._replace(target=aim.target * math.exp(random.normal(0, JITTER)))
            designs = self._offered if self._offered and random.random() < 0.5 else front
            start = min(designs, key=nearby.cost)._replace(origin=self._origin)
        moves = max(FEWEST_MOVES * self._problem.circuit.columns, int(GROWTH * self.moves))
        heat = math.exp(random.uniform(*np.log(HEATS))) * max(aim.exchange, 1) ** 0.5
        spread = math.exp(random.uniform(*np.log(SPREADS)))
        seed = int(random.integers(1 << 52))
        return Job(start, aim, heat, spread, moves, is_classic or self._keeps_graphs, seed)


def _aim(front: Sequence[Design], share: float) -> Aim:
    """The place that lies this share of the way along a front, or beyond either end."""
    if share < FASTEST_SHARE:
        return Aim(front[0].delay, MOST_EXCHANGE, 1.0)
    if share > 1 - SMALLEST_SHARE or len(front) == 1:
        return Aim(front[-1].delay, LEAST_EXCHANGE, 1.0)
    delays, areas = np.log([[design.delay, design.area] for design in front]).T
    way = delays - AREA_STRETCH * areas
    place = np.interp(share, (FASTEST_SHARE, 1 - SMALLEST_SHARE), way[[0, -1]])
    around = place + (way[-1] - way[0]) * np.array([-WINDOW, 0, WINDOW])
    (faster, target, slower), (larger, _, smaller) = (np.interp(around, way, y) for y in (delays, areas))
    exchange = np.clip((larger - smaller) / (slower - faster), 5 * LEAST_EXCHANGE, MOST_EXCHANGE)
    return Aim(math.exp(target), float(exchange), KINK)
