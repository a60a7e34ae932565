"""Matplotlib figures as inline SVG, and the plots that every task's report has."""

import io
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from jigwork.core.contracts import SEARCH, Metric, Section

COLOURS = ("#1b6ca8", "#d9822b", "#3a9a5b", "#8e5aa8")
"""One for each contender, the policy's first."""
SEARCH_PANELS = 4


def to_svg(figure: Figure) -> str:
    """The figure as an <svg> element, with its text left as text."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        figure.savefig(
            buffer, format="svg", dpi=150, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    rest = buffer.getvalue().partition("<svg")[2]
    # Matplotlib's one style rule is for every element, and so would restyle the page's other drawings.
    return '<svg class="plot"' + rest.replace(">*{", ">.plot *{", 1)


def learning_curve(history: list[dict[str, Any]], metric: Metric) -> list[Section]:
    """The headline metric against steps, if a policy was trained."""
    if not any(name.startswith(("train/", "validation/")) for row in history for name in row):
        return []
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    axes = figure.subplots()
    for kind, style in (("train", {"linewidth": 1, "alpha": 0.6}), ("validation", {"marker": "o"})):
        name = f"{kind}/{metric.name}"
        rows = [row for row in history if name in row]
        axes.plot(
            [row["step"] for row in rows], [row[name] for row in rows], color=COLOURS[0], label=kind, **style
        )
    axes.set(xlabel="steps", ylabel=metric.name)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    caption = "Training episodes explore; validation episodes use the policy as it ships."
    return [Section("Training", caption, to_svg(figure))]


def search_names(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """The figures of a search for designs that `rows` have, in the search's order."""
    return list(dict.fromkeys(name for row in rows for name in row if name.startswith(SEARCH)))


def search_curves(history: list[dict[str, Any]]) -> list[Section]:
    """The first figures of a search for designs against steps, if there was one."""
    if not (names := search_names(history)[:SEARCH_PANELS]):
        return []
    figure = Figure(figsize=(10, 2.4), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        steps, values = zip(*((row["step"], row[name]) for row in history if name in row), strict=True)
        axes.plot(steps, values, color=COLOURS[0], marker="o" if len(steps) < 15 else "", markersize=4)
        axes.set(xlabel="steps", ylabel=name.removeprefix(SEARCH))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    caption = f"By its own measure, over {history[-1]['seconds']:,.0f} s."
    return [Section("The search", caption, to_svg(figure))]
