"""A robot's log through a policy: what it saw and did, and where the sensors differ from its rig."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jigwork.core.errors import InputError
from jigwork.core.files import write_file
from jigwork.core.settings import from_table
from jigwork.runtime.mount import Mount
from jigwork.tasks.docking.controllers import open_controller
from jigwork.tasks.docking.logs import open_log
from jigwork.tasks.docking.logs.records import Log
from jigwork.tasks.docking.logs.survey import Channel, survey_log
from jigwork.tasks.docking.replay.findings import Finding, compare
from jigwork.tasks.docking.replay.inputs import ticks
from jigwork.tasks.docking.replay.options import ReplayOptions
from jigwork.tasks.docking.replay.playback import Playback
from jigwork.tasks.docking.replay.wiring import Wiring
from jigwork.tasks.docking.rig import Rig

__all__ = ["Replay", "ReplayOptions", "replay_log", "report_path"]

SLOWEST_STEP = 0.1
"""The controller must be called at least this often."""


@dataclass(frozen=True)
class Replay:
    policy: str
    log: Log
    rig: Rig
    metadata: dict[str, Any]
    wiring: Wiring
    findings: list[Finding]
    playback: Playback

    @property
    def headline(self) -> str:
        steps, outcomes = (
            len(self.playback.timeline["time"]),
            Counter(a.outcome for a in self.playback.attempts),
        )
        return (
            f"{self.log.format}, {steps * self.playback.period:,.1f} s through {self.policy}. Attempts: "
            + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
            + "."
        )

    @property
    def states(self) -> list[tuple[str, str, float]]:
        """Each status and reason with its seconds, the longest first."""
        seconds = np.bincount(self.playback.timeline["state"].astype(int)) * self.playback.period
        rows = [(*state, round(float(seconds[number]), 3)) for state, number in self.playback.states.items()]
        return sorted(rows, key=lambda row: -row[2])

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        wiring, steps = self.wiring, len(self.playback.timeline["time"])
        return {
            "policy": self.policy,
            "log": str(self.log.path),
            "format": self.log.format,
            "steps": steps,
            "seconds": round(steps * self.playback.period, 3),
            "lidars": [_describe(feed.channel) for feed in wiring.feeds],
            "odometry": _describe(wiring.odometry),
            "cart": _describe(wiring.cart),
            "assumptions": wiring.assumptions,
            "findings": [finding._asdict() for finding in self.findings],
            "states": [dict(zip(("status", "reason", "seconds"), row, strict=True)) for row in self.states],
            "attempts": [attempt._asdict() for attempt in self.playback.attempts],
        }

    def write_report(self, path: str | Path | None = None) -> Path:
        """Write one HTML file that needs nothing else, by default to where `report_path` says."""
        from jigwork.tasks.docking.replay.page import render

        path = report_path(self.log.path, path)
        write_file(path, render(self).encode(errors="replace"))
        return path


def replay_log(policy: str | Path, log: str | Path, options: ReplayOptions | None = None) -> Replay:
    """`policy` is an ONNX file, a run or `builtin:docking`; `log` is a ROS bag or a CARMEN log."""
    options = options or ReplayOptions()
    # The log comes first, since a run takes a while to export and a bad log should not wait for that.
    source = open_log(log, options.flaser_fov_deg)
    survey = survey_log(source)
    # A log cannot back out for another try, so a miss may as well end the attempt.
    controller = open_controller(policy, retries=0, stale_after=options.stale_after)
    metadata, period = controller.metadata, controller.metadata["control"]["period"]
    wiring = Wiring(source, survey, list(map(Mount.of, metadata["rig"]["robot"]["lidars"])), options)
    playback = Playback(controller, wiring, min(period, SLOWEST_STEP))
    playback.play(ticks(source, wiring, playback.period))
    if not playback.attempts:
        span = max(channel.intervals.clip(0).sum() for channel in wiring.channels)
        within = " within --start and --seconds" if options.start or options.seconds < span else ""
        raise InputError(f"{log}: its times span {span:,.2f} s, which leaves no step to replay{within}")
    rig = from_table(Rig, metadata["rig"], str(policy))
    return Replay(str(policy), source, rig, metadata, wiring, compare(wiring, rig, period), playback)


def report_path(log: str | Path, path: str | Path | None = None) -> Path:
    """`path` if it is fit for a report; by default the log's name and .replay.html, in the working folder."""
    path = Path(f"{Path(log).resolve().name}.replay.html" if path is None else path)
    if path.suffix.lower() not in (".html", ".htm") or (path.exists() and not path.is_file()):
        raise InputError(f"{path}: the report must be a file whose name ends in .html")
    return path


def _describe(channel: Channel | None) -> dict[str, Any] | None:
    if channel is None:
        return None
    facts = {"topic": channel.name, "messages": channel.count, "rate": channel.rate, "lag": channel.lag}
    if layout := channel.ranges.layout:
        facts |= {name: value if np.isfinite(value) else None for name, value in layout._asdict().items()}
        facts |= {"shares": channel.ranges.shares, "noise": channel.ranges.noise}
    return facts
