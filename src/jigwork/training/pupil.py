"""A policy as the loop's trainee: its program, its validation and its checkpoints."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from jigwork.core.contracts import RETURN, Task, Tree
from jigwork.core.errors import JigworkError
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import load_notes, load_tree, save_tree
from jigwork.learn.policy import Policy, load_policy
from jigwork.training.agent import TrainState
from jigwork.training.history import Row
from jigwork.training.loop import Hurry, Notes, Stretch
from jigwork.training.players import Player
from jigwork.training.program import Program
from jigwork.training.scoring import Scoring

LONG_VALIDATION_SECONDS = 30


class Pupil:
    """See `training.loop.Trainee`."""

    def __init__(self, run: Run, task: Task, program: Program, scoring: Scoring | None) -> None:
        self._run, self._task, self._program, self._scoring = run, task, program, scoring
        self._training, self._has_explained = run.config.training, False
        self._player = Player(task.env(), self._training.envs, task.reward_weights, scoring)
        self._state, self.notes = _restore(run, program)
        self._saved_step = self.notes.step
        self.headline = RETURN if task.has_designs else task.metrics[0]
        self._span = range(self._training.total)
        """The steps of the run that the program takes, and counts from zero."""

    def start(self, say: Callable[[str], None]) -> None:
        state, self._state, self._say = self._state, None, say
        if self.notes.step < self._span.stop:
            self._run.save_signature(self._task)
            self._program.start(state, self.notes.step - self._span.start, self._scoring)

    def advance(self, hurry: Hurry) -> Stretch:
        before, training = self.notes.step, self._training
        step, metrics, fault = self._program.advance(hurry)
        step += self._span.start
        is_due = step // training.validate_every > before // training.validate_every
        if (is_due or step >= self._span.stop) and not fault:
            try:
                metrics |= self._validate(self._program.policy(), step, hurry)
            except JigworkError as error:
                fault = error
        return Stretch(step, metrics, fault)

    def has_loose_ends(self, row: Row) -> bool:
        return not any(name.startswith("validation/") for name in row)

    def finish(self, row: Row, hurry: Hurry) -> Row:
        return self._validate(load_policy(self._run, "last"), self.notes.step, hurry)

    def policy(self) -> Policy:
        return self._program.policy()

    def save(self) -> None:
        if self.notes.step != self._saved_step:
            save_tree(self._run.checkpoint("last"), *self._checkpoint())
            self._saved_step = self.notes.step

    def close(self) -> None:
        self._player.close()

    def _checkpoint(self) -> tuple[Tree, dict[str, Any]]:
        """Its arrays and its notes."""
        return {"policy": self._program.policy(), "state": self._program.state()}, asdict(self.notes)

    def _validate(self, policy: Policy, step: int, hurry: Hurry) -> Row:
        """Judge the policy, and keep it as the best unless an earlier one was measurably better.

        Near perfect scores differ by luck alone, and the later policy has had more training.
        """
        notes, count, began = self.notes, self._training.validation_episodes, time.monotonic()

        def watch() -> bool:
            if not self._has_explained and time.monotonic() - began > LONG_VALIDATION_SECONDS:
                self._has_explained = True
                self._say(
                    f"Still validating on {count} whole episodes. If they never end, give them a limit."
                )
            return hurry()

        episodes = self._player.run(policy, "validation", self._run.config.seed, count, watch)
        known = {name: values[~np.isnan(values)] for name, values in episodes.items() if values.ndim == 1}
        if len(scores := known.get(self.headline.name, ())):
            score, error = float(np.mean(scores)), float(np.std(scores)) / math.sqrt(len(scores))
            notes.top_score = score if notes.top_score is None else max(score, notes.top_score)
            if score + 2 * error >= notes.top_score:
                save_tree(self._run.checkpoint("best"), {"policy": policy}, {"step": step, "score": score})
        return {f"validation/{name}": float(np.mean(values)) for name, values in known.items() if len(values)}


def _restore(run: Run, program: Program) -> tuple[TrainState | None, Notes]:
    """The last checkpoint's state, or None if there is none."""
    last, best = run.checkpoint("last"), run.checkpoint("best")
    if last.exists():
        saved = load_notes(last)
        notes = Notes(saved["step"], saved["seconds"], saved["top_score"])
        return load_tree(last, program.shapes, "state."), notes
    # If only the best is left, an untrained policy must not replace it.
    return None, Notes(top_score=load_notes(best)["score"] if best.exists() else None)
