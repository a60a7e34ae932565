"""Joins the low columns of one design to the high columns of another.

Signals only run upwards, and few cross any one column. So what annealing has gained in a part of one design
can pass to the others, and need not be found again for every point of the front.
"""

from collections.abc import Sequence

import numpy as np

from jigwork.tasks.circuits.designs import Design, pareto
from jigwork.tasks.circuits.engine.bench import Bench
from jigwork.tasks.circuits.engine.labels import SPAN
from jigwork.tasks.circuits.engine.transfer import WANTED
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.problem import Problem


def spliced(low: Design, high: Design, cut: int) -> Design:
    """Column `cut` is the first of `high`. It has no figures, and is only fit for `Bench.put_design`."""
    graph = np.concatenate([low.graph[:cut], high.graph[cut:]])
    parts, taken = [], 0
    for design, is_high in ((low, False), (high, True)):
        netlist, labels = design.netlist, design.labels
        assert netlist and labels is not None
        sources, is_kept = netlist.sources, (labels // (2 * SPAN) % SPAN >= cut) == is_high
        places = np.where(is_kept, sources + taken + np.cumsum(is_kept) - 1, WANTED - labels)
        nets = np.concatenate([np.arange(sources), places, [-1]])
        parts.append(
            (netlist.cells[is_kept], nets[netlist.inputs[is_kept]], labels[is_kept], nets[netlist.outputs])
        )
        taken += is_kept.sum()
    cells, inputs, kept_labels, outputs = (np.concatenate(halves) for halves in zip(*parts, strict=True))
    # Each output is a net in one half, and negative in the other.
    joined = Netlist(sources, cells, inputs, outputs.reshape(2, -1).max(axis=0))
    return Design(graph, 0.0, 0.0, high.origin, joined, kept_labels)


def breed(
    problem: Problem, design: Design, mates: Sequence[Design], count: int, random: np.random.Generator
) -> list[Design]:
    """The front of so many splices of a design with its mates. They have its origin."""
    bench, children = Bench.of(problem), []
    for _ in range(count):
        mate, cut = mates[int(random.integers(len(mates)))], int(random.integers(2, len(design.graph)))
        bench.put_design(spliced(design, mate, cut) if random.random() < 0.5 else spliced(mate, design, cut))
        child = bench.take(design.origin)
        if not bench.is_overloaded:
            children.append(child)
    return pareto(children)
