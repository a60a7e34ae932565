"""The report of a replay."""

import math
from collections import Counter
from typing import TYPE_CHECKING, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from jigwork.core.contracts import Section
from jigwork.report.plots import COLOURS, to_svg
from jigwork.report.sections import Row, bullets, render_sections, table
from jigwork.report.snapshots import gallery
from jigwork.tasks.docking.logs.survey import KINDS
from jigwork.tasks.docking.replay.findings import Level
from jigwork.tasks.docking.replay.moments import VIEW, snapshot
from jigwork.tasks.docking.replay.playback import Playback
from jigwork.tasks.docking.replay.wiring import Feed

if TYPE_CHECKING:
    from jigwork.tasks.docking.replay import Replay

GREY, RED = "#8794a1", "#b3261e"
_STATUS_COLOURS = {"driving": COLOURS[0], "stopped": COLOURS[1], "docked": COLOURS[2], "failed": RED}
_KIND_STYLES = {
    "returns": ("a return", COLOURS[0]),
    "infinite": ("infinite", "#c9dcec"),
    "at_maximum": ("at the maximum", "#a9d3b7"),
    "nan": ("NaN", COLOURS[3]),
    "zero": ("zero", COLOURS[1]),
    "too_near": ("under the minimum", RED),
}
_COLUMNS = 1200
"""In a plot over time; more steps than that are pooled."""


def render(replay: "Replay") -> str:
    playback = replay.playback
    levels = get_args(Level)[::-1]
    findings = [
        Row((f.level, f.source, f.subject, f.log, f.rig, f.meaning), f.level)
        for f in sorted(replay.findings, key=lambda finding: levels.index(finding.level))
    ]
    endings = Counter((attempt.outcome, attempt.reason) for attempt in playback.attempts)
    sections = [
        Section(
            "Assumptions",
            "What the log lacks, and what stands in for it.",
            bullets(replay.wiring.assumptions),
        ),
        Section(
            "The sensors and the rig",
            "Over the whole log. A warning needs a change before this robot docks with this policy; a note "
            "is a difference that the runtime absorbs.",
            table(
                ("", "source", "", "in the log", "the rig", "what it means"),
                findings,
            ),
        ),
        Section(
            "Ranges by direction",
            "In each lidar's own frame; dashes bound the rig's field of view. A band of invalid ranges is "
            "usually the robot's own body.",
            to_svg(_directions(replay.wiring.feeds)),
        ),
        Section(
            "What it did",
            "The command is what the guard let through of what was wanted. The correction is how far the "
            "policy moved the cart from its last detection. --start and --seconds show a part more "
            "closely.",
            to_svg(_timeline(playback)),
        ),
        Section(
            "How the attempts ended",
            "A miss ends an attempt, since the log cannot back out for another try. The next begins a "
            "second later, or once a docked robot has moved away.",
            table(
                ("attempts", "outcome", "reason", "first at"),
                [
                    Row(
                        (
                            f"{count:,}",
                            *ending,
                            f"{next(a.end for a in playback.attempts if a[2:] == ending):,.1f} s",
                        )
                    )
                    for ending, count in endings.most_common()
                ],
            ),
        ),
        Section(
            "What it saw",
            "The first time of each reason, and times spread over the log. The robot faces right, and a "
            "square is a metre. Returns are black, and the points that the guard keeps clear of are red. "
            "The cart's legs are filled green where the policy believes them to be, and dashed where it "
            "was told. Below are the grids that its network read, newest first, with rings where the legs "
            "belong.",
            gallery([snapshot(moment, replay) for moment in playback.moments], VIEW),
        ),
    ]
    return render_sections(f"Replay of {replay.log.path.resolve().name}", replay.headline, sections)


def _directions(feeds: list[Feed]) -> Figure:
    fed = [(number, feed.mount, feed.channel) for number, feed in enumerate(feeds, 1) if feed.channel]
    figure = Figure(figsize=(10, 0.8 + 1.4 * len(fed)), layout="constrained")
    column = figure.subplots(len(fed), squeeze=False, sharex=True)[:, 0]
    labels, colours = zip(*(_KIND_STYLES[kind] for kind in KINDS), strict=True)
    for axes, (number, mount, channel) in zip(column, fed, strict=True):
        counts = channel.ranges.by_degree
        shares = 100 * counts / np.maximum(counts.sum(axis=0), 1)
        axes.stackplot(np.arange(-179.5, 180), shares, labels=labels, colors=colours, step="mid", linewidth=0)
        axes.vlines(
            np.degrees([mount.first, -mount.first]),
            0,
            100,
            colors="black",
            linestyles="dashed",
            linewidths=0.8,
        )
        axes.set(xlim=(-180, 180), ylim=(0, 100), xticks=range(-180, 181, 45), ylabel=f"lidar {number}, %")
    column[-1].set_xlabel("degrees, counter-clockwise")
    figure.legend(*column[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    return figure


def _timeline(playback: Playback) -> Figure:
    rows, lanes = playback.timeline, sorted(playback.states)
    heights = (0.3 + 0.36 * len(lanes), 1.4, 1.4, 1, 1)
    figure = Figure(figsize=(10, sum(heights) + 0.9), layout="constrained")
    states, speed, turn, distance, correction = figure.subplots(5, sharex=True, height_ratios=heights)
    start, end = rows["time"][0] - playback.period / 2, rows["time"][-1] + playback.period / 2
    columns = min(_COLUMNS, round((end - start) / playback.period))
    column = ((rows["time"] - start) / (end - start) * columns).astype(int)

    image = np.zeros((3 * len(lanes), columns, 4))
    for lane, (status, reason) in enumerate(lanes):
        image[3 * lane + 1, :, :3] = to_rgb(_STATUS_COLOURS[status])
        image[3 * lane + 1, column[rows["state"] == playback.states[status, reason]], 3] = 1
        states.text(
            0.004,
            lane + 0.28,
            f"{status}: {reason}" if reason else status,
            fontsize=8,
            transform=states.get_yaxis_transform(),
        )
    states.imshow(image, aspect="auto", interpolation="nearest", extent=(start, end, len(lanes), 0))
    states.set(yticks=[], ylabel="status")

    def draw(axes: Axes, name: str, scale: float, colour: str, label: str = "") -> None:
        """Through the least and the greatest of each column, so that no spike is lost."""
        extremes = np.full((2, columns), np.nan)
        np.fmin.at(extremes[0], column, scale * rows[name])
        np.fmax.at(extremes[1], column, scale * rows[name])
        times = start + (np.arange(columns) + 0.5) * (end - start) / columns
        axes.plot(np.repeat(times, 2), extremes.T.ravel(), color=colour, linewidth=0.8, label=label)

    for axes, name, scale, unit in ((speed, "v", 1.0, "m/s"), (turn, "w", 180 / math.pi, "°/s")):
        draw(axes, f"logged_{name}", scale, GREY, "in the log")
        draw(axes, f"wanted_{name}", scale, COLOURS[1], "wanted")
        draw(axes, name, scale, COLOURS[0], "command")
        axes.set_ylabel(f"{name}, {unit}")
    speed.legend(ncols=3, frameon=False, loc="lower right", bbox_to_anchor=(1, 0.95))
    draw(distance, "distance", 1, COLOURS[2])
    draw(correction, "correction", 100, COLOURS[2])
    distance.set(ylabel="to the cart, m", ylim=(0, None))
    correction.set(ylabel="correction, cm", ylim=(0, None), xlabel="seconds into the log", xlim=(start, end))
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
