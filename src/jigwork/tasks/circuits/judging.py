"""A run's designs beside the classic graphs and the synthesis tool's.

A front's area at a delay is the least area among its designs that are no slower. Nothing is interpolated.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from jigwork.core.contracts import Remark, Saved, Verdict
from jigwork.core.runs import Run
from jigwork.learn.designs import no_designs
from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.designs import Design, pareto, restore
from jigwork.tasks.circuits.evaluators import Evaluator
from jigwork.tasks.circuits.fewest import lower_bound
from jigwork.tasks.circuits.figures import front_sections, size_sections
from jigwork.tasks.circuits.front import thinned
from jigwork.tasks.circuits.library import Library
from jigwork.tasks.circuits.power import estimate_power
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.tool import tool_designs

UNREACHED = -1.0
"""The least saving, where a rival is faster than every design of ours."""


class Fronts(NamedTuple):
    """Designs with their final figures. `ours` and `tool` run from the fastest to the smallest."""

    ours: list[Design]
    classics: list[Design]
    """Each classic graph's, told apart by `origin`."""
    tool: list[Design]


class Savings(NamedTuple):
    """Shares of a rival's area, over the delays from its fastest design to its smallest."""

    most: float
    least: float
    mean: float
    """Evenly in log delay. Where we have no design that is fast enough, nothing is saved."""
    linear_mean: float
    matched: float
    """The most at the delay of one of its designs, where the width of its steps cannot count as a saving."""


def savings(ours: Sequence[Design], rival: Sequence[Design]) -> Savings:
    """Both are Pareto fronts, with the fastest design first."""
    theirs = np.array([design.delay for design in rival])
    delays = np.union1d(theirs, [design.delay for design in ours if theirs[0] < design.delay < theirs[-1]])
    shares = 1 - area_at(ours, delays) / area_at(rival, delays)
    is_reached = np.isfinite(shares)
    counted, shown = np.where(is_reached, shares, 0), np.where(is_reached, shares, UNREACHED)
    # Both staircases are level from each of these delays to the next.
    means = (
        np.average(counted[:-1], weights=np.diff(scale)) if scale[-1] > scale[0] else counted[0]
        for scale in (np.log(delays), delays)
    )
    return Savings(*map(float, (shown.max(), shown.min(), *means, shown[np.isin(delays, theirs)].max())))


def area_at(front: Sequence[Design], delays: np.ndarray) -> np.ndarray:
    """Infinite where no design is fast enough."""
    areas = np.array([math.inf, *(design.area for design in front)])
    return areas[np.searchsorted([design.delay for design in front], delays, side="right")]


def found(saved: Saved, run: Run, library: Library | None) -> list[Design]:
    """The search's own designs, of which there must be one."""
    if not (designs := restore(saved, "front", library)):
        raise no_designs(run)
    return designs


def credited(classics: list[Design], ours: list[Design]) -> list[Design]:
    """Each classic graph's front, with any better sizing of that graph that is among our designs."""
    fronts = []
    for name, build in graphs.CLASSICS.items():
        graph = build(len(ours[0].graph))
        same = [design._replace(origin=name) for design in ours if np.array_equal(design.graph, graph)]
        fronts += pareto([*(design for design in classics if design.origin == name), *same])
    return fronts


def final_fronts(saved: Saved, run: Run, evaluator: Evaluator) -> Fronts:
    """What `eval` compares. `ours` is exactly what an export writes."""
    problem = evaluator.problem
    front = found(saved, run, problem.library)
    classics = restore(saved, "classics", problem.library)
    if not classics:
        raise no_designs(run)
    classics = credited(classics, front)
    # All are measured before any is left out, since two timers can order close designs differently.
    everyone = evaluator.judge(
        [*front, *classics, *tool_designs(problem, run.config.pool.cache or run.cache)]
    )
    split = len(front) + len(classics)
    front, classics, tool = (
        pareto(everyone[: len(front)]),
        everyone[len(front) : split],
        pareto(everyone[split:]),
    )
    return Fronts(thinned(front, [pareto(classics), tool]), classics, tool)


def judge_front(saved: Saved, run: Run, evaluator: Evaluator) -> Verdict:
    fronts = final_fronts(saved, run, evaluator)
    rivals = {"classic": pareto(fronts.classics), "tool": fronts.tool}
    figures = {
        name: _figures(evaluator.problem, front, rivals)
        for name, front in ({"policy": fronts.ours} | rivals).items()
    }
    remarks = {"timer": Remark(len(fronts.ours), f"Every delay is taken by {evaluator.timer}")}
    for name, rival in rivals.items():
        if (gap := fronts.ours[0].delay / rival[0].delay - 1) > 0:
            sentence = f"The fastest design found is {gap:.2%} slower than the fastest {name} design"
            remarks[f"behind_{name}"] = Remark(gap, sentence)
    return Verdict(len(fronts.ours), figures, remarks, partial(front_sections, evaluator, *fronts))


def judge_size(saved: Saved, run: Run, columns: int, depth: int) -> Verdict:
    ours = smallest(found(saved, run, None))
    built = {name: build(columns) for name, build in graphs.CLASSICS.items()}
    classics = [
        Design(graph, graphs.nodes(graph), graphs.depth(graph), name) for name, graph in built.items()
    ]
    rival = smallest([design for design in classics if design.delay <= depth])
    figures: dict[str, dict[str, float]] = {}
    for name, graph in (("policy", ours.graph), (rival.origin, rival.graph)):
        nodes = graphs.nodes(graph)
        figures[name] = {"nodes_saved": int(rival.area) - nodes, "nodes": nodes, "depth": graphs.depth(graph)}
    bound = lower_bound(columns, depth)
    sentence = (
        f"By Snir's bound, no graph of {columns} inputs within {depth} levels has fewer than {bound} nodes"
    )
    return Verdict(1, figures, {"bound": Remark(bound, sentence)}, partial(size_sections, ours, classics))


def smallest(designs: Sequence[Design]) -> Design:
    return min(designs, key=lambda design: (design.area, design.delay))


def _figures(problem: Problem, front: list[Design], rivals: dict[str, list[Design]]) -> dict[str, float]:
    fastest, figures = front[0], dict[str, float]()
    for name, rival in rivals.items():
        saved = savings(front, rival)
        kinds = {
            "": saved.most,
            "matched_": saved.matched,
            "least_": saved.least,
            "mean_": saved.mean,
            "linear_mean_": saved.linear_mean,
        }
        figures |= {f"{kind}area_saved_vs_{name}": share for kind, share in kinds.items()}
    assert fastest.netlist
    figures |= estimate_power(problem, fastest.netlist)._asdict()
    sizes = {
        "fastest_area": float(fastest.area),
        "smallest_area": float(front[-1].area),
        "designs": len(front),
    }
    return figures | {"fastest_ns": float(fastest.delay)} | sizes
