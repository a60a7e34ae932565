"""Plots of several runs at once: learning curves with confidence bands, and scores against settings."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from jigwork.core.contracts import Metric, Section
from jigwork.core.values import printable, show_value
from jigwork.report.plots import COLOURS, search_names, to_svg
from jigwork.report.statistics import across_runs

POINTS = 60
"""The most on a curve. A longer history is averaged down to it."""
_COLOURS = (*COLOURS, "#c2413b", "#2aa5b0", "#8a6d3b", "#d46fb0", "#6b7680", "#a3a832")
_LITERAL: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}

History = Sequence[Mapping[str, Any]]


class Band(NamedTuple):
    """The mean of runs at each of `steps`, and its interval, which is NaN for a single run."""

    steps: np.ndarray
    seconds: np.ndarray
    """The mean time that the runs took to get there."""
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def band(histories: Sequence[History], name: str, is_rate: bool) -> Band | None:
    """The figure `name`, over the steps that all the runs which logged it cover."""
    series = [found for history in histories if len(found := _series(history, name))]
    if not series:
        return None
    first, last = max(found[0, 0] for found in series), min(found[-1, 0] for found in series)
    steps = np.unique(np.concatenate([found[:, 0] for found in series]))
    # Runs that validate only at their ends may do so a few steps apart.
    steps = steps[(steps >= first) & (steps <= max(first, last))]
    if len(steps) > POINTS:
        steps = np.linspace(first, last, POINTS)
    seconds, values = (
        np.array([np.interp(steps, s[:, 0], s[:, column]) for s in series]) for column in (1, 2)
    )
    estimates = [across_runs(column[:, None], is_rate and len(series) > 1) for column in values.T]
    return Band(steps, seconds.mean(axis=0), *np.array(estimates, float).T)


def curves_figure(groups: Mapping[str, Sequence[History]], metric: Metric) -> Figure:
    """Validation above training, or a search's first two figures, against steps and against time.

    `groups` holds histories by label.
    """
    searched = search_names(row for runs in groups.values() for history in runs for row in history)
    names = searched[:2] or [f"{kind}/{metric.name}" for kind in ("validation", "train")]
    with matplotlib.rc_context(_LITERAL):
        figure = Figure(figsize=(10, 5.6 + 0.2 * len(groups)), layout="constrained")
        grid = figure.subplots(len(names), 2, sharex="col", sharey="row", squeeze=False)
        for row, name in zip(grid, names, strict=True):
            bands = [band(runs, name, metric.is_rate and not searched) for runs in groups.values()]
            _draw_bands(row, bands)
            row[0].set_ylabel(name.replace("/", " ", 1))
        grid[-1, 0].set_xlabel("steps")
        grid[-1, 0].xaxis.set_major_formatter(EngFormatter(sep=""))
        grid[-1, 1].set_xlabel("wall time (s)")
        for axes in grid[-1]:
            axes.set_xlim(left=0)
        keys = [Line2D([], [], color=colour) for colour in _COLOURS[: len(groups)]]
        labels = [_cut(label, 130) for label in groups]
        figure.legend(keys, labels, loc="outside lower left", frameon=False, fontsize=9)
    return figure


def curves_section(groups: Mapping[str, Sequence[History]], metric: Metric) -> list[Section]:
    """The curves of the first few groups; nothing if no run has a history."""
    logged = [(label, runs) for label, runs in groups.items() if any(runs)]
    shown = dict(logged[: len(_COLOURS)])
    caption = (
        "A line is the mean of the seeds, and its band the 95% confidence interval across them; one seed has "
        "no band. Wall time is the seeds' mean time to reach each step, and depends on what else the machine "
        "was doing. Each run is measured on its own cases here, and training episodes explore."
    )
    if len(shown) < len(logged):
        caption += f" The first {len(shown)} of {len(logged)} are drawn."
    return [Section("Learning curves", caption, to_svg(curves_figure(shown, metric)))] if shown else []


def settings_figure(
    tried: Mapping[str, Sequence[Any]], scales: Mapping[str, str], scores: Sequence[float], metric: Metric
) -> Figure:
    """The trials' scores against each setting. One that has no scale, linear or log, is a list of choices."""
    columns = min(len(tried), 3)
    rows = -(-len(tried) // columns)
    with matplotlib.rc_context(_LITERAL):
        figure = Figure(figsize=(10, 2.8 * rows), layout="constrained")
        for place, (name, values) in enumerate(tried.items()):
            axes = figure.add_subplot(rows, columns, place + 1)
            if name in scales:
                axes.scatter(values, scores, color=COLOURS[0])
                axes.set_xscale(scales[name])
                axes.xaxis.set_major_formatter("{x:g}")
                is_narrow = scales[name] == "log" and max(values) < 10 * min(values)
                axes.xaxis.set_minor_formatter("{x:g}" if is_narrow else "")
                axes.tick_params("x", which="both", labelrotation=45 * is_narrow)
            else:
                texts = [show_value(value) for value in values]
                choices = list(dict.fromkeys(texts))
                axes.scatter([choices.index(text) for text in texts], scores, color=COLOURS[0])
                axes.set_xticks(range(len(choices)), [_cut(text, 20) for text in choices])
                axes.set_xlim(-0.5, len(choices) - 0.5)
            axes.set(xlabel=textwrap.fill(printable(name), 40), ylabel=metric.name)
    return figure


def _series(history: History, name: str) -> np.ndarray:
    """[points, 3]: the step, the seconds and the value."""
    points = np.array([(row["step"], row["seconds"], row[name]) for row in history if name in row], float)
    points = points[np.isfinite(points).all(axis=1)] if len(points) else points
    if len(points) <= POINTS:
        return points
    return np.array([part.mean(axis=0) for part in np.array_split(points, POINTS)])


def _draw_bands(row: Sequence[Axes], bands: Sequence[Band | None]) -> None:
    drawn = [(found, colour) for found, colour in zip(bands, _COLOURS, strict=False) if found]
    for found, colour in drawn:
        for axes, x in zip(row, (found.steps, found.seconds), strict=True):
            axes.plot(x, found.mean, color=colour, marker="o" if len(x) < 15 else "", markersize=4)
            if len(x) == 1:
                axes.vlines(x, found.low, found.high, color=colour, alpha=0.3, linewidth=5)
            else:
                axes.fill_between(x, found.low, found.high, color=colour, alpha=0.15, linewidth=0)
    # The band of two seeds can be so wide that it would flatten every line.
    means = np.concatenate([found.mean for found, _ in drawn] or [np.zeros(1)])
    if margin := np.ptp(means) / 2:
        low, high = row[0].get_ylim()
        row[0].set_ylim(max(low, means.min() - margin), min(high, means.max() + margin))


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
