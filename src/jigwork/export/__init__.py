"""A policy in a form that runs without jigwork."""

from pathlib import Path

from jigwork.core import registry
from jigwork.core.runs import Checkpoint, Run


def export_run(
    run: str | Path | Run, to: str, out: str | Path, *, checkpoint: Checkpoint | None = None
) -> Path:
    """Write a run's policy to `out` in the format `to`. `checkpoint` is as for `load_policy`.

    An exporter is called as `exporter(policy, run, out)`. `out` may be an existing folder only if the
    exporter has a true attribute `writes_folder`, and then what is in the folder is the exporter's to check.
    """
    from jigwork.learn.policy import load_policy

    run, exporter = Run.open(run), registry.load("exporter", to)
    takes_folder = getattr(exporter, "writes_folder", False) and Path(out).is_dir()
    out = Path(out) if takes_folder else run.output(out)
    exporter(load_policy(run, checkpoint), run, out)
    return out
