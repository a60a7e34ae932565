"""The report's own sections: an episode as a video, and histograms of what the wrist felt."""

import math
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from jigwork.core.contracts import Section, Trial
from jigwork.report.plots import COLOURS, to_svg
from jigwork.report.sections import video
from jigwork.tasks.assembly.env import AssemblyEnv
from jigwork.tasks.assembly.filming import Cameraman
from jigwork.tasks.assembly.judging import FORCE_EDGES, TORQUE_EDGES, TOUCHING, histogram_bins
from jigwork.tasks.assembly.recordings import Recorded
from jigwork.tasks.assembly.skills import RATE

_SIZE, _MOST_SECONDS = (768, 432), 12.0
_AXES = {"force": (FORCE_EDGES, "force (N)"), "torque": (TORQUE_EDGES, "torque (N m)")}


def recorded_counts(recorded: Recorded) -> dict[str, np.ndarray]:
    """As the scenes count their own: the rows with a force of `TOUCHING` or more, if forces are given."""
    touching = slice(None) if recorded.force is None else recorded.force >= TOUCHING
    return {
        kind: np.bincount(histogram_bins(values[touching], _AXES[kind][0]), minlength=len(_AXES[kind][0]) - 1)
        for kind, values in recorded._asdict().items()
        if values is not None
    }


def histograms(trials: Mapping[str, Trial], recorded: Recorded | None) -> Section:
    counted = {
        name: {kind: np.nansum(trial.episodes[f"{kind}_counts"], axis=0) for kind in _AXES}
        for name, trial in trials.items()
    }
    counted |= {"recorded": recorded_counts(recorded)} if recorded else {}
    figure = Figure(figsize=(10, 3), layout="constrained")
    for axes, (kind, (edges, label)) in zip(figure.subplots(1, 2), _AXES.items(), strict=True):
        for colour, (name, counts) in zip(COLOURS, counted.items(), strict=False):
            if kind in counts:
                shares, legend = (
                    counts[kind] / max(counts[kind].sum(), 1),
                    f"{name} ({counts[kind].sum():,.0f})",
                )
                axes.stairs(shares, edges, fill=True, alpha=0.45, color=colour, label=legend)
        axes.set(xscale="log", xlabel=label, ylabel="share of samples")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    caption = (
        f"Magnitudes at the wrist, about the tool, whenever the force is {TOUCHING:g} N "
        "or more. The outer bins take all that lies beyond them."
    )
    return Section("Contact force and torque", caption, to_svg(figure))


def videos(trial: Trial, make: Callable[[int], AssemblyEnv]) -> list[Section]:
    """The first success and the first failure, simulated again from their seeds and actions."""
    sections, env = [], make(1)
    for title, outcome in (("A success", 1), ("A failure", 0)):
        for number in np.flatnonzero(trial.episodes["success"] == outcome)[:1]:
            (recording,) = trial.replay(np.array([number]))
            env.reset(seed=[recording.seed], options={"once": True})
            playback = math.ceil(len(recording.actions) / RATE / _MOST_SECONDS)
            cameraman = Cameraman(env.cells, f"Episode {number}", _SIZE, len(recording.actions), playback)
            cameraman.note()
            for action in recording.actions:
                env.step(action[None])
                cameraman.note()
            with tempfile.TemporaryDirectory() as folder:
                cameraman.film.write(path := Path(folder, "episode.mp4"), None, lambda _: None)
                sections.append(Section(title, "The policy's first.", video(path.read_bytes())))
    return sections
