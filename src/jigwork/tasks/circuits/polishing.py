"""One annealing of a netlist: heat it, cool it, and then slide a little along the front either way."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jigwork.tasks.circuits.aims import Aim
from jigwork.tasks.circuits.designs import Design, pareto
from jigwork.tasks.circuits.engine.annealing import Climate
from jigwork.tasks.circuits.engine.bench import Bench
from jigwork.tasks.circuits.problem import Problem

MIX = (0.12, 0.22, 0.34, 0.54, 0.68)
COLD, STAGES = 0.12, 40
SLIDES, SLIDE, SLIDING_SHARE = 4, 0.015, 0.1
"""So many times each way the target moves by this share, in this share of the moves."""
SLICE = 50_000
"""Moves between looks at whether to stop."""


class Job(NamedTuple):
    start: Design
    """Its `origin` passes to the results."""
    aim: Aim
    heat: float
    softness: float
    spread: float
    moves: int
    keeps_graph: bool
    seed: int


class StoppedError(Exception):
    pass


def polish(problem: Problem, job: Job, is_stopped: Callable[[], bool]) -> list[Design]:
    """The front of the designs that it comes to. None overloads a gate."""
    bench, found = Bench.of(problem), []

    def anneal(moves: int, aim: Aim, temperature: float, blur: float) -> None:
        softness, spread = blur * job.softness, blur * job.spread
        climate = Climate(aim.exchange, temperature, softness, spread, 0.3, MIX, aim.target, aim.kink)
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
        blur = 0.15**progress * min(1, 8 * (1.02 - progress))
        anneal((job.moves - sliding) // STAGES, job.aim, job.heat * (COLD / job.heat) ** progress, blur)
        if progress > 0.8:
            cooled = keep()
    for slide in (SLIDE, -SLIDE):
        bench.put_design(cooled, job.seed)
        for times in range(1, SLIDES + 1):
            aim = job.aim._replace(target=cooled.delay * (1 + slide * times), kink=4.0)
            anneal(sliding // (2 * SLIDES), aim, COLD / 3, 0.04)
            keep()
    return pareto(found)
