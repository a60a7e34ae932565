"""One annealing of a netlist: heat it, cool it, and then slide a little along the front either way."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jigwork.tasks.circuits.designs import Design, pareto
from jigwork.tasks.circuits.engine.annealing import Climate
from jigwork.tasks.circuits.engine.bench import Bench
from jigwork.tasks.circuits.problem import Problem

MIX = (0.1, 0.17, 0.27, 0.47, 0.67)
COLD, STAGES = 0.12, 40
SLIDES, SLIDE, SLIDING_SHARE = 4, 0.015, 0.1
"""So many times each way the target moves by this share, in this share of the moves."""
SLICE = 50_000
"""Moves between looks at whether to stop."""


class Aim(NamedTuple):
    """A place on the front, and what delay is worth there; see `Climate`.

    Among slow designs each node saves about the same time, so the front is straight, and no exchange alone
    would single out a point of it.
    """

    target: float
    exchange: float
    kink: float

    def cost(self, design: Design) -> float:
        late = math.log(design.delay / self.target)
        return math.log(design.area) + self.exchange * max(late * self.kink, late / self.kink)


class Job(NamedTuple):
    start: Design
    """Its `origin` passes to the results."""
    aim: Aim
    heat: float
    spread: float
    moves: int
    keeps_graph: bool
    seed: int


class StoppedError(Exception):
    pass


def polish(problem: Problem, job: Job, is_stopped: Callable[[], bool]) -> list[Design]:
    """The front of the designs that it comes to. None overloads a gate."""
    bench, found = Bench.of(problem), []

    def anneal(moves: int, aim: Aim, temperature: float, spread: float) -> None:
        climate = Climate(aim.exchange, temperature, 0.4 * spread, spread, 0.3, MIX, aim.target, aim.kink)
        for done in range(0, moves, SLICE):
            if is_stopped():
                raise StoppedError
            bench.anneal(min(SLICE, moves - done), climate, job.keeps_graph)

    def keep() -> Design:
        design = bench.take(job.start.origin)
        if not bench.is_overloaded:
            found.append(design)
        return design

    bench.put_design(job.start, job.seed)
    sliding = int(job.moves * SLIDING_SHARE)
    for progress in np.linspace(0, 1, STAGES).tolist():
        spread = job.spread * 0.15**progress * min(1, 8 * (1.02 - progress))
        anneal((job.moves - sliding) // STAGES, job.aim, job.heat * (COLD / job.heat) ** progress, spread)
        if progress > 0.8:
            cooled = keep()
    for slide in (SLIDE, -SLIDE):
        bench.put_design(cooled, job.seed)
        for times in range(1, SLIDES + 1):
            aim = job.aim._replace(target=cooled.delay * (1 + slide * times), kink=4.0)
            anneal(sliding // (2 * SLIDES), aim, COLD / 3, 0.04 * job.spread)
            keep()
    return pareto(found)
