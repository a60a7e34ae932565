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
from jigwork.tasks.circuits.aims import Aim, aim_along
from jigwork.tasks.circuits.designs import Design, pareto, restore, store
from jigwork.tasks.circuits.graphs import CLASSICS
from jigwork.tasks.circuits.polishing import Job, polish
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.splicing import breed
from jigwork.tasks.circuits.synthesis import synthesise

AHEAD = 16
CLASSIC_EVERY = 4
"""One job in so many sizes a classic graph. Every other one does, if ours are only sized too."""
FEWEST_MOVES, GROWTH = 400, 1 / 150
"""A job has about so many moves for each column, or this share of all the moves before it."""
HEATS, SOFTNESSES, SPREADS = (0.15, 0.9), (0.08, 0.8), (0.15, 1.0)
"""A job draws each from its range, for an exchange of about 1; see `Climate`."""
LENGTHS = 0.4, 2.0
"""The least and the most that a job's length is scaled by, for its exchange."""
JITTER = 0.05
"""A job starts from the best design for a target that is off by about this share."""
DOUBT = 0.04
"""At first, a line whose cost is this much higher gets a third as many jobs."""
MATES, MOVES_A_SPLICE, MOST_SPLICES = 24, 1500, 1000
GOLDEN = (math.sqrt(5) - 1) / 2
"""Its multiples spread the jobs evenly along the front."""


class Workshop:
    """Designs that descend from each classic graph have a front of their own, a line. If they all competed,
    the line that was ahead early would take every job, and it is often not the best in the end.

    If it `keeps_graphs`, it only sizes those that it is offered, as it does the classics.
    """

    def __init__(self, problem: Problem, seed: int, threads: int, origin: str, keeps_graphs: bool) -> None:
        self._problem, self._seed, self._origin, self._keeps_graphs = problem, seed, origin, keeps_graphs
        self._threads, self._stop = ThreadPoolExecutor(threads, "jigwork anneal"), threading.Event()
        self._planned: deque[tuple[str, Job]] = deque()
        self._running: deque[Future[list[Design]]] = deque()
        self._offered: Sequence[Design] = []
        self._classics: dict[str, list[Design]] = {}
        self._lines: dict[str, list[Design]] = {}
        self._columns, self.moves, self._jobs = problem.circuit.columns, 0, 0

    @property
    def front(self) -> list[Design]:
        return _joined(self._lines)

    def begin(self) -> None:
        """Synthesise the classic graphs quickly, unless that has been done."""
        for name in () if self._classics else CLASSICS:
            graph = CLASSICS[name](self._columns)
            designs = (synthesise(self._problem, graph, weight) for weight in (0.05, 0.5, 0.85))
            self._take_in(name, name, [design._replace(origin=name) for design in designs])

    def offer(self, designs: Sequence[Design]) -> None:
        """The best graphs so far by quick synthesis. They are sized in their turn."""
        self._offered = designs
        if designs:
            self._take_in(self._origin, self._origin, designs)

    def work(self, until: int, is_over: Callable[[], bool]) -> None:
        """Until so many moves are done. Jobs that have begun when it `is_over` go on meanwhile."""
        while self.moves < until and not is_over():
            while len(self._planned) < AHEAD:
                self._planned.append(self._plan())
            moves = self.moves
            for place, (_, job) in enumerate(self._planned):
                if place >= len(self._running) and moves < until:
                    self._running.append(self._threads.submit(polish, self._problem, job, self._stop.is_set))
                moves += job.moves
            if wait([self._running[0]], 0.1).done:
                line, job = self._planned.popleft()
                self._take_in(line, job.start.origin, self._running.popleft().result())
                self.moves += job.moves

    def save(self, saved: Saved) -> None:
        groups = {
            "front": self.front,
            "classics": [design for front in self._classics.values() for design in front],
            "starts": [job.start for _, job in self._planned],
        }
        for name, designs in (groups | {f"line {name}": line for name, line in self._lines.items()}).items():
            store(saved, name, designs, self._problem.library)
        planned = [(line, *job[1:]) for line, job in self._planned]
        saved.notes.update(lines=list(self._lines), planned=planned, moves=self.moves, jobs=self._jobs)

    def restore(self, saved: Saved) -> None:
        notes, library = saved.notes, self._problem.library
        self._lines = {name: restore(saved, f"line {name}", library) for name in notes["lines"]}
        for design in restore(saved, "classics", library):
            self._classics.setdefault(design.origin, []).append(design)
        for start, (line, aim, *rest) in zip(
            restore(saved, "starts", library), notes["planned"], strict=True
        ):
            self._planned.append((line, Job(start, Aim(*aim), *rest)))
        self.moves, self._jobs = notes["moves"], notes["jobs"]

    def close(self) -> None:
        self._stop.set()
        self._threads.shutdown(cancel_futures=True)

    def _take_in(self, line: str, origin: str, designs: Sequence[Design]) -> None:
        if origin in CLASSICS:
            self._classics[line] = pareto([*self._classics.get(line, ()), *designs])
        if not (origin in CLASSICS and self._keeps_graphs):
            self._lines[line] = pareto([*self._lines.get(line, ()), *designs])

    def _plan(self) -> tuple[str, Job]:
        number, random = self._jobs, np.random.default_rng([self._seed, self._jobs])
        self._jobs += 1
        is_classic = number % (2 if self._keeps_graphs else CLASSIC_EVERY) == 0
        fronts, fewest = self._classics if is_classic else self._lines, FEWEST_MOVES * self._columns
        aim, moves = aim_along(_joined(fronts), number * GOLDEN % 1), max(fewest, GROWTH * self.moves)
        nearby = Aim(aim.target * math.exp(random.normal(0, JITTER)), aim.exchange, aim.kink**1.5)
        starts = {name: min(front, key=nearby.cost) for name, front in fronts.items()}
        costs = np.array([nearby.cost(start) for start in starts.values()]) / (1 + aim.exchange)
        # Longer jobs leave less to luck, so a line that is behind is less likely to catch up.
        luck = DOUBT * (fewest / moves) ** 0.25 * random.gumbel(size=len(costs))
        line = list(starts)[np.argmin(costs - luck)]
        start = starts[line] if is_classic else starts[line]._replace(origin=self._origin)

        heat, softness, spread = (math.exp(random.uniform(*np.log(r))) for r in (HEATS, SOFTNESSES, SPREADS))
        # Slow designs are nearly chains, and settle soon.
        length = int(moves * heat / np.mean(HEATS) * np.clip(aim.exchange / 0.6, *LENGTHS))
        if is_classic or not self._keeps_graphs:
            kin = fronts[line] if is_classic or random.random() < 0.5 else self.front
            mates = sorted(kin, key=lambda mate: abs(math.log(mate.delay / start.delay)))[:MATES]
            children = breed(self._problem, start, mates, min(length // MOVES_A_SPLICE, MOST_SPLICES), random)
            self._take_in(line, start.origin, children)
            start = min([start, *children], key=nearby.cost)
        elif random.random() < 0.5:
            start = min(self._offered, key=nearby.cost)
        # Where delay is dear, a move costs more, and more paths are critical at once.
        heat, softness = heat * (0.6 + 0.8 * aim.exchange**0.85), softness * aim.exchange**0.5
        keeps_graph, seed = is_classic or self._keeps_graphs, int(random.integers(1 << 52))
        return line, Job(start, aim, heat, softness, spread, length, keeps_graph, seed)


def _joined(fronts: dict[str, list[Design]]) -> list[Design]:
    return pareto(design for front in fronts.values() for design in front)
