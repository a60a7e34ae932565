"""The circuits' part of a report: the front among its rivals, the designs, and drawings of their graphs."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from jigwork.core.contracts import Section
from jigwork.report.plots import COLOURS, to_svg
from jigwork.report.sections import Row, gallery, table
from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.designs import Design, Graph, pareto
from jigwork.tasks.circuits.drawing import draw_graph
from jigwork.tasks.circuits.evaluators import Evaluator
from jigwork.tasks.circuits.power import estimate_power

DRAWN = 6
"""Designs along the front whose graphs are drawn."""
ZOOM = 1.6
"""The fast end reaches to so many times the least delay."""
_CLASSIC_COLOURS = ("#8a6d3b", "#3a9a5b", "#8e5aa8", "#d9822b", "#2aa5b0", "#d46fb0")


def front_sections(
    evaluator: Evaluator, ours: list[Design], classics: list[Design], tool: list[Design]
) -> list[Section]:
    """`ours` and `tool` are Pareto fronts, and `classics` holds that of each classic graph."""
    problem = evaluator.problem
    rivals = {name: pareto(d for d in classics if d.origin == name) for name in graphs.CLASSICS}
    rows = []
    for number, design in enumerate(ours):
        assert design.netlist
        figures = design.delay, design.area, *estimate_power(problem, design.netlist)
        counts = len(design.netlist.cells), graphs.nodes(design.graph), graphs.depth(design.graph)
        rows.append(Row([str(number), *(f"{x:.5g}" for x in figures), *map(str, counts), design.origin]))
    headings = (
        "design",
        "delay (ns)",
        "area",
        "energy (pJ)",
        "leakage (nW)",
        "cells",
        "nodes",
        "depth",
        "from",
    )
    chosen = np.unique(np.linspace(0, len(ours) - 1, DRAWN).round().astype(int))
    return [
        Section(
            "The front",
            "Lower and further left is better. A line gives the least area among the designs that are no "
            "slower. The classic graphs have our own sizing; the tool is Yosys with its best architectures.",
            to_svg(front_figure(ours, rivals, tool)),
        ),
        _drawings(
            "Graphs along the front",
            ((f"Design {i}, {ours[i].delay:.4g} ns, area {ours[i].area:.5g}", ours[i].graph) for i in chosen),
        ),
        Section(
            "Designs",
            "They have these numbers in an export. Energy is for one operation on random operands, without "
            "glitches.",
            table(headings, rows),
        ),
        Section("Conditions", "They hold for every contender.", table(("", ""), _conditions(evaluator))),
        _drawings(
            "The classic graphs", ((name, b(problem.circuit.columns)) for name, b in graphs.CLASSICS.items())
        ),
    ]


def size_sections(ours: Design, classics: list[Design]) -> list[Section]:
    return [
        _drawings("The graph", [("Found", ours.graph)]),
        _drawings("The classic graphs", ((design.origin, design.graph) for design in classics)),
    ]


def front_figure(ours: list[Design], classics: dict[str, list[Design]], tool: list[Design]) -> Figure:
    """All delays on a log axis, above the fast end."""
    styles = zip(classics.items(), _CLASSIC_COLOURS, strict=True)
    lines = [(name, front, colour, 1.0) for (name, front), colour in styles if front]
    lines += [("the tool", tool, "#1d2630", 1.6), ("found", ours, COLOURS[0], 2.2)]
    everyone = [design for _, front, *_ in lines for design in front]
    fastest, slowest = min(d.delay for d in everyone), max(d.delay for d in everyone)
    figure = Figure(figsize=(10, 8), layout="constrained")
    whole, zoom = figure.subplots(2)
    for axes, end in ((whole, 1.05 * slowest), (zoom, ZOOM * fastest)):
        for name, front, colour, width in lines:
            _staircase(axes, [design for design in front if design.delay <= end], end, name, colour, width)
        axes.set(xlabel="delay (ns)", ylabel="area")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e2e7ec", linewidth=0.6)
        axes.set_xlim(0.97 * fastest, end)
    whole.set_xscale("log")
    is_wide = slowest > 4 * fastest
    whole.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)) if is_wide else MaxNLocator(8))
    whole.xaxis.set_major_formatter("{x:g}")
    whole.minorticks_off()
    whole.legend(frameon=False, loc="upper right", ncols=2, reverse=True)
    zoom.set_title("The fast end", loc="left", fontsize=10)
    return figure


def _staircase(axes: Axes, front: Sequence[Design], end: float, name: str, colour: str, width: float) -> None:
    if front:
        delays, areas = [design.delay for design in front], [design.area for design in front]
        axes.step(
            [*delays, end], [*areas, areas[-1]], where="post", color=colour, linewidth=width, label=name
        )
        axes.plot(delays, areas, "o", color=colour, markersize=1 + 1.3 * width)


def _drawings(title: str, named: Iterable[tuple[str, Graph]]) -> Section:
    panels = [
        (f"{name}: {graphs.nodes(graph)} nodes in {graphs.depth(graph)} levels", draw_graph(graph))
        for name, graph in named
    ]
    return Section(title, "The inputs are at the top, with the lowest on the right.", gallery(panels))


def _conditions(evaluator: Evaluator) -> list[Row]:
    problem, config, library = evaluator.problem, evaluator.config, evaluator.problem.library
    facts = {
        "Library": f"{library.name}, with {len(library.cells)} usable cells"
        + "; it is generic, and stands for no real process" * library.is_generic,
        "Left out": ", ".join(config.dont_use),
        "Delays taken by": evaluator.timer,
        "Evaluator": config.evaluator,
        "Each input": f"driven by {problem.driver.name}",
        "Each output": f"loaded with {1000 * problem.output_load:.4g} fF",
        "Each net": f"{1000 * problem.wire_load:.4g} fF of wire; no placement or routing is modelled",
        "Arrival (ns), from bit 0": ", ".join(f"{time:g}" for time in config.arrival_ns),
        "Arrival of cin (ns)": f"{config.carry_arrival_ns:g}" * config.carry_in,
        "Required (ns), from bit 0": ", ".join(f"{time:g}" for time in config.required_ns),
        "Surround": f"delays are those of the module {problem.surround.name}" if problem.surround else "",
    }
    return [Row(fact) for fact in facts.items() if fact[1]]
