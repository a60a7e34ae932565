"""Matplotlib figures as inline SVG, and the plots that every task's report has."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from jigwork.core.contracts import Metric, Section

COLOURS = ("#1b6ca8", "#d9822b", "#3a9a5b", "#8e5aa8")
"""One for each contender, the policy's first."""


def to_svg(figure: Figure) -> str:
    """The figure as an <svg> element, with its text left as text."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        figure.savefig(
            buffer, format="svg", dpi=150, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return buffer.getvalue()[buffer.getvalue().index("<svg") :]


def learning_curve(history: list[dict[str, Any]], metric: Metric) -> Section:
    """The headline metric against steps."""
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
    return Section(
        "Training",
        "Training episodes explore; validation episodes use the policy as it ships.",
        to_svg(figure),
    )
