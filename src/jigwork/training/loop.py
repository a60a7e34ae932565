"""The loop: advance the program, log, validate and checkpoint, until the budget or a stop."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

import jax
import numpy as np

from jigwork.core.contracts import Tree
from jigwork.core.errors import JigworkError
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import load_notes, load_tree, save_tree
from jigwork.learn.policy import Policy
from jigwork.training.compiled import Program, TrainState
from jigwork.training.episodes import run_episodes
from jigwork.training.history import History, Row
from jigwork.training.keys import stream_key
from jigwork.training.progress import TrainingProgress
from jigwork.training.tally import check_finite, means

STRETCH = 200
"""Iterations between two rows of metrics: under a second, which is as long as Ctrl+C has to wait."""

Watcher = Callable[[Row, Policy], bool | None]
"""Called after each stretch with its metrics and the current policy. True stops the run, resumably."""


@dataclass
class Notes:
    """What a checkpoint records beside its arrays."""

    step: int = 0
    seconds: float = 0.0
    top_score: float | None = None


def learn(run: Run, program: Program, deadline: float, watcher: Watcher | None, quiet: bool) -> None:
    """Train from the last checkpoint, or from the start if there is none. `deadline` is monotonic time."""
    training, began = run.config.training, time.monotonic()
    total = training.iterations * training.envs
    state, notes = _restore(run, program)
    history, began = History(run, notes.step), began - notes.seconds
    progress = TrainingProgress(program.task.metrics[0], notes.step, total, deadline, quiet)
    device = jax.default_backend().upper()
    with progress, _catching_stops() as interrupted:
        progress.say(f"Training {run.config.task} in {run.folder} from step {notes.step:,}, on {device}")
        if notes.step < total:
            state = program.prepare(state)
        saved_at, stop = time.monotonic(), False
        while notes.step < total and not stop:
            until = min(notes.step // training.envs + STRETCH, training.iterations)
            state, tally = program.advance(state, notes.step // training.envs, until)
            with _resumable(run):
                check_finite(
                    tally, {"learner": state.learner, "encoder": state.supervision.encoder}, training.envs
                )
                before, notes.step = notes.step, until * training.envs
                row: Row = {"step": notes.step} | means(tally)
                if (
                    notes.step == total
                    or notes.step // training.validate_every > before // training.validate_every
                ):
                    row |= _validate(run, program, state, notes)
                notes.seconds = time.monotonic() - began
                history.rows.append(row | {"seconds": round(notes.seconds, 2), "time": round(time.time(), 2)})
                progress.show(row)
                # The program reuses its state's buffers, so a watcher gets a copy that it may keep.
                stop = bool(watcher and watcher(history.rows[-1], _copy(program.policy(state))))
                stop = stop or interrupted.is_set() or time.monotonic() >= deadline
                if stop or notes.step == total or time.monotonic() - saved_at >= training.checkpoint_seconds:
                    history.save()
                    save_tree(
                        run.checkpoint("last"),
                        {"policy": program.policy(state), "state": state},
                        asdict(notes),
                    )
                    saved_at = time.monotonic()
    if notes.step < total:
        progress.say(f"Stopped at step {notes.step:,}. Continue with: jigwork resume {run.folder}")
    else:
        progress.say(
            f"Finished {notes.step:,} steps in {notes.seconds:.0f} s. Next: jigwork eval {run.folder}"
        )
    if interrupted.is_set():
        raise KeyboardInterrupt


def _restore(run: Run, program: Program) -> tuple[Tree, Notes]:
    """The last checkpoint's state, or None if there is none."""
    last, best = run.checkpoint("last"), run.checkpoint("best")
    if last.exists():
        return load_tree(last, program.shapes, "state."), Notes(**load_notes(last))
    # If only the best is left, an untrained policy must not replace it.
    return None, Notes(top_score=load_notes(best)["score"] if best.exists() else None)


def _copy(policy: Policy) -> Policy:
    # By way of the host, since `jnp.copy` would compile a program for each shape.
    return jax.device_put(jax.tree.map(np.array, policy))


def _validate(run: Run, program: Program, state: TrainState, notes: Notes) -> Row:
    """Judge the policy, and keep it as the best unless an earlier one was measurably better.

    Near perfect scores differ by luck alone, and the later policy has had more training.
    """
    policy, count = program.policy(state), run.config.training.validation_episodes
    episodes = run_episodes(program.validation_env, policy, stream_key("validation", run.config.seed), count)
    scores = episodes[program.task.metrics[0].name]
    score, error = float(np.mean(scores)), float(np.std(scores)) / math.sqrt(count)
    notes.top_score = score if notes.top_score is None else max(score, notes.top_score)
    if score + 2 * error >= notes.top_score:
        save_tree(run.checkpoint("best"), {"policy": policy}, {"step": notes.step, "score": score})
    known = {name: values[~np.isnan(values)] for name, values in episodes.items() if values.ndim == 1}
    return {f"validation/{name}": float(np.mean(values)) for name, values in known.items() if len(values)}


@contextmanager
def _resumable(run: Run) -> Iterator[None]:
    """Tell the user what survives a failure."""
    try:
        yield
    except JigworkError as error:
        kept = (
            "The last good checkpoint is kept"
            if run.checkpoint("last").exists()
            else "There is no checkpoint yet"
        )
        raise type(error)(
            f"{error}. {kept}; once the cause is mended, run: jigwork resume {run.folder}"
        ) from None


@contextmanager
def _catching_stops() -> Iterator[threading.Event]:
    """Turn Ctrl+C and SIGTERM into a flag, so that the stretch ends and is saved. A second is not caught."""
    asked = threading.Event()

    def ask(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield asked
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
