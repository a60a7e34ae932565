"""A policy in a form that runs without jigwork."""

from pathlib import Path

from jigwork.core import registry
from jigwork.core.runs import Checkpoint, Run


def export_run(
    run: str | Path | Run, to: str, out: str | Path, *, checkpoint: Checkpoint | None = None
) -> Path:
    """Write a run's policy to `out` in the format `to`. `checkpoint` is as for `load_policy`."""
    from jigwork.learn.policy import load_policy

    run = Run.open(run)
    out = run.output(out)
    policy = load_policy(run, checkpoint)
    registry.load("exporter", to)(policy, run, out)
    return out
