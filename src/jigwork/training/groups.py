"""Sorts runs into groups that differ only in their seed, and names each by what sets it apart."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.core.values import printable
from jigwork.training.differences import Flat, describe, differing, flat_settings
from jigwork.training.history import read_history
from jigwork.training.sweeps.folder import Sweep

STOPPED = "stopped_at"
"""It counts as a setting, so that an unfinished run is not averaged with finished ones."""
LABEL_SETTINGS = 4


class Group(NamedTuple):
    label: str
    settings: Flat
    """All those that are not the same in every group."""
    runs: list[Run]


def gather(sources: Sequence[str | Path | Run]) -> tuple[list[Run], list[str]]:
    """The runs that `sources` stand for, once each, and a sentence on what a sweep leaves out."""
    runs, notes = dict[Path, Run](), []
    for source in sources:
        folders = [source]
        if not isinstance(source, Run) and Sweep.is_at(source):
            sweep = Sweep.open(source)
            trials = sweep.ranked(sweep.read_trials())
            complete = [trial for trial in trials if sweep.state(trial) == "complete"]
            if not complete:
                raise InputError(f"{source}: this sweep has no complete trial; run `jigwork resume {source}`")
            if left := len(trials) - len(complete):
                notes.append(f"Left out of {source}: {left} trial(s) that are pruned, failed or unfinished.")
            folders = [sweep.run_folder(trial, seed) for trial in complete for seed in sweep.seeds]
        for run in map(Run.open, folders):
            runs.setdefault(run.folder.resolve(), run)
    return list(runs.values()), notes


def group(runs: Sequence[Run]) -> list[Group]:
    """In the order of their first runs. A seed that is repeated is no new sample, and starts a new group."""
    found: list[tuple[Flat, list[Run]]] = []
    for run in runs:
        settings = _settings(run)
        for theirs, members in found:
            if theirs == settings and all(other.config.seed != run.config.seed for other in members):
                members.append(run)
                break
        else:
            found.append((settings, [run]))
    tables = [settings for settings, _ in found]
    names = differing(tables)
    labels = [_label(settings, tables, runs[0].config.family) for settings in tables]
    groups = []
    for label, (settings, members) in zip(labels, found, strict=True):
        place = printable(members[0].name) + (" and others" if len(members) > 1 else "")
        unique = f"{label} ({place})" if labels.count(label) > 1 else label
        groups.append(
            Group(unique if label else place, {name: settings.get(name) for name in names}, members)
        )
    return groups


def _settings(run: Run) -> Flat:
    settings = flat_settings(run.config, run.folder)
    del settings["seed"]
    step = max((row["step"] for row in read_history(run)), default=None)
    return settings | ({STOPPED: step} if step and step < run.config.budget else {})


def _label(settings: Flat, tables: list[Flat], family: str) -> str:
    """The name of a learner stands for the settings that all of its groups share."""
    among_kin = differing([table for table in tables if table["learner"] == settings["learner"]])
    names = [
        name
        for name in differing(tables)
        if name in ("learner", "training.steps", STOPPED, *among_kin) or name.startswith(f"{family}.")
        if name != STOPPED or name in settings
    ]
    names.sort(key=lambda name: name not in ("learner", STOPPED))
    more = f" and {len(names) - LABEL_SETTINGS} more" if len(names) > LABEL_SETTINGS else ""
    return describe({name: settings.get(name) for name in names[:LABEL_SETTINGS]}) + more
