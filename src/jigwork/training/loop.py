"""The loop: advance the program, log, validate and checkpoint, until the budget or a stop."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass

import numpy as np

from jigwork.core.contracts import Task
from jigwork.core.errors import JigworkError
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import load_notes, load_tree, save_tree
from jigwork.learn.policy import Policy, load_policy
from jigwork.training.agent import TrainState
from jigwork.training.history import History, Row
from jigwork.training.players import Player
from jigwork.training.program import Hurry, Program
from jigwork.training.progress import TrainingProgress
from jigwork.training.scoring import Scoring

LONG_VALIDATION_SECONDS = 30
SAVING_PATIENCE = 20
"""A checkpoint that takes seconds to write is followed by so many times as long without one."""

Watcher = Callable[[Row, Policy], bool | None]
"""Called after each stretch with its metrics and the current policy. True stops the run, resumably."""


@dataclass
class Notes:
    """What a checkpoint records beside its arrays."""

    step: int = 0
    seconds: float = 0.0
    top_score: float | None = None


class Loop:
    """Trains a run from its last checkpoint, or from the start if there is none."""

    def __init__(self, run: Run, task: Task, program: Program, scoring: Scoring | None, quiet: bool) -> None:
        self._run, self._task, self._program, self._scoring = run, task, program, scoring
        self._training, self._quiet = run.config.training, quiet
        self._player = Player(task.env(), self._training.envs, task.reward_weights, scoring)

    def learn(self, deadline: float, watcher: Watcher | None, site: str) -> None:
        """`deadline` is monotonic time, and `site` says where the work is done."""
        run, total, began = self._run, self._training.total, time.monotonic()
        state, self._notes = _restore(run, self._program)
        notes = self._notes
        self._history, self._began = History(run, notes.step), began - notes.seconds
        progress = TrainingProgress(self._task.metrics[0], notes.step, total, deadline, self._quiet)
        self._say, self._has_explained = progress.say, False
        with progress, catching_stops() as interrupted, _resumable(run), closing(self._player):
            progress.say(f"Training {run.config.task} in {run.folder} from step {notes.step:,}, on {site}")
            if notes.step < total:
                run.save_signature(self._task)
                self._program.start(state, notes.step, self._scoring)
            del state
            self._saved_step, self._save_at = notes.step, time.monotonic() + self._training.checkpoint_seconds

            def hurry() -> bool:
                return interrupted.is_set() or time.monotonic() >= deadline

            stop = False
            if self._is_unjudged:
                self._history.amend(self._validate(load_policy(run, "last"), hurry))
            while notes.step < total and not stop:
                row, fault = self._advance(hurry)
                if row:
                    progress.show(row)
                    stop = bool(watcher and watcher(row, self._program.policy()))
                stop = stop or hurry()
                if stop or fault or notes.step >= total or time.monotonic() >= self._save_at:
                    self._save()
                if fault:
                    raise fault
        if notes.step < total or self._is_unjudged:
            progress.say(f"Stopped at step {notes.step:,}. Continue with: jigwork resume {run.folder}")
        else:
            progress.say(
                f"Finished {notes.step:,} steps in {notes.seconds:.0f} s. Next: jigwork eval {run.folder}"
            )
        if interrupted.is_set():
            raise KeyboardInterrupt

    @property
    def _is_unjudged(self) -> bool:
        """Whether the budget is spent, but the last validation failed or was stopped."""
        rows = self._history.rows if self._notes.step >= self._training.total else []
        return bool(rows) and not any(name.startswith("validation/") for name in rows[-1])

    def _advance(self, hurry: Hurry) -> tuple[Row | None, JigworkError | None]:
        """A stretch's row of metrics, unless it got nowhere, and what cut it short."""
        notes, training = self._notes, self._training
        step, metrics, fault = self._program.advance(hurry)
        if step == notes.step:
            return None, fault
        is_due = step // training.validate_every > notes.step // training.validate_every
        notes.step = step
        if (is_due or step >= training.total) and not fault:
            try:
                metrics |= self._validate(self._program.policy(), hurry)
            except JigworkError as error:
                fault = error
        notes.seconds = time.monotonic() - self._began
        times = {"seconds": round(notes.seconds, 2), "time": round(time.time(), 2)}
        self._history.rows.append({"step": step} | metrics | times)
        return self._history.rows[-1], fault

    def _save(self) -> None:
        began, program = time.monotonic(), self._program
        if self._notes.step == self._saved_step:
            return
        self._history.save()
        content = {"policy": program.policy(), "state": program.state()}
        save_tree(self._run.checkpoint("last"), content, asdict(self._notes))
        pause = max(self._training.checkpoint_seconds, (time.monotonic() - began - 1) * SAVING_PATIENCE)
        self._saved_step, self._save_at = self._notes.step, time.monotonic() + pause

    def _validate(self, policy: Policy, hurry: Hurry) -> Row:
        """Judge the policy, and keep it as the best unless an earlier one was measurably better.

        Near perfect scores differ by luck alone, and the later policy has had more training.
        """
        notes, count, began = self._notes, self._training.validation_episodes, time.monotonic()

        def watch() -> bool:
            if not self._has_explained and time.monotonic() - began > LONG_VALIDATION_SECONDS:
                self._has_explained = True
                self._say(
                    f"Still validating on {count} whole episodes. If they never end, give them a limit."
                )
            return hurry()

        episodes = self._player.run(policy, "validation", self._run.config.seed, count, watch)
        known = {name: values[~np.isnan(values)] for name, values in episodes.items() if values.ndim == 1}
        if len(scores := known.get(self._task.metrics[0].name, ())):
            score, error = float(np.mean(scores)), float(np.std(scores)) / math.sqrt(len(scores))
            notes.top_score = score if notes.top_score is None else max(score, notes.top_score)
            if score + 2 * error >= notes.top_score:
                save_tree(
                    self._run.checkpoint("best"), {"policy": policy}, {"step": notes.step, "score": score}
                )
        return {f"validation/{name}": float(np.mean(values)) for name, values in known.items() if len(values)}


def _restore(run: Run, program: Program) -> tuple[TrainState | None, Notes]:
    """The last checkpoint's state, or None if there is none."""
    last, best = run.checkpoint("last"), run.checkpoint("best")
    if last.exists():
        return load_tree(last, program.shapes, "state."), Notes(**load_notes(last))
    # If only the best is left, an untrained policy must not replace it.
    return None, Notes(top_score=load_notes(best)["score"] if best.exists() else None)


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
def catching_stops() -> Iterator[threading.Event]:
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
