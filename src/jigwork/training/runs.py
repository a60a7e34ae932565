"""`train` and `resume`."""

import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from jigwork.core import registry
from jigwork.core.config import RunConfig, TrainingConfig
from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.core.settings import from_table, to_table
from jigwork.training.compiled import Program
from jigwork.training.loop import Watcher, learn


def train(
    task: str,
    task_config: Any = None,
    *,
    config: str | Path | None = None,
    learner: str | None = None,
    learner_config: Any = None,
    training: TrainingConfig | None = None,
    seed: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    out: str | Path | None = None,
    watcher: Watcher | None = None,
    quiet: bool = False,
) -> Run:
    """Train a policy for `task` in a new run folder, and return the run.

    Settings are the defaults, under the file `config`, under the other arguments. `minutes`, a `watcher` and
    Ctrl+C each stop the run so that `resume` can finish it.
    """
    deadline = _deadline(minutes)
    if not isinstance(config, str | Path | None):
        raise InputError("config: must be the path of a TOML file; a task's settings go in task_config")
    base = RunConfig.read(Path(config), task, learner) if config else RunConfig.default(task, learner)
    given = {"task_config": task_config, "learner_config": learner_config, "training": training, "seed": seed}
    resolved = _with_steps(
        replace(base, **{name: value for name, value in given.items() if value is not None}), steps
    )
    # Built before the folder is, so that bad settings leave nothing behind.
    program = Program(resolved, registry.load("task", task)(resolved.task_config))
    run = Run.create(resolved, Path(out) if out else None, program.task)
    _remark(program, quiet)
    with run.writing():
        learn(run, program, deadline, watcher, quiet)
    return run


def resume(
    run: str | Path | Run,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    watcher: Watcher | None = None,
    quiet: bool = False,
) -> Run:
    """Continue a run from its last checkpoint. `steps` raises its budget, and so stretches its schedules."""
    deadline = _deadline(minutes)
    opened = Run.open(run)
    if steps is not None and steps < opened.config.training.steps:
        raise InputError(f"steps: the budget can only grow, and it is {opened.config.training.steps} already")
    resumed = replace(opened, config=_with_steps(opened.config, steps))
    with resumed.writing():
        program = Program(resumed.config, resumed.task())
        if steps is not None:
            resumed.save_config()
        _remark(program, quiet)
        learn(resumed, program, deadline, watcher, quiet)
    return resumed


def _remark(program: Program, quiet: bool) -> None:
    if not quiet:
        for remark in program.task.remarks(training=True).values():
            print(remark.sentence, file=sys.stderr)


def _with_steps(config: RunConfig, steps: int | None) -> RunConfig:
    if steps is None:
        return config
    return replace(
        config, training=from_table(TrainingConfig, to_table(config.training) | {"steps": steps}, "training")
    )


def _deadline(minutes: float | None) -> float:
    if minutes is not None and not minutes > 0:
        raise InputError(f"minutes: must be above 0, not {minutes}")
    return math.inf if minutes is None else time.monotonic() + 60 * minutes
