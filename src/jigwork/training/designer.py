"""A search for designs as the loop's trainee: by itself, or keeping pace with a policy."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from jigwork.core.config import RunConfig
from jigwork.core.contracts import SEARCH, Saved, Task
from jigwork.core.errors import InputError, JigworkError
from jigwork.core.runs import Run
from jigwork.learn.designs import load_designs, save_designs
from jigwork.training.history import Row
from jigwork.training.loop import Hurry, Notes, Stretch, Trainee

if TYPE_CHECKING:
    from jigwork.learn.policy import Policy


def check_search(config: RunConfig, task: Task, ray: str | None) -> None:
    """Refuse whatever the task's search would, and a learner that only searches where it cannot."""
    if not (config.has_policy or task.has_designs):
        raise InputError(
            f"the learner {config.learner} searches for designs, and {config.task} has none; "
            f"train a policy, as with --learner {task.learner}"
        )
    if ray is not None and not config.has_policy:
        raise InputError(f"ray: the learner {config.learner} works on this machine's cores; leave --ray out")
    if task.has_designs:
        task.search(config, None).close()


class Designer:
    """See `training.loop.Trainee`. Beside a `pupil`, the search follows its steps."""

    def __init__(self, run: Run, task: Task, pupil: Trainee | None = None) -> None:
        self._run, self._pupil, self.headline = run, pupil, pupil.headline if pupil else None
        self._saved: Saved | None = None
        own = Notes()
        if run.designs.exists():
            self._saved, progress = load_designs(run)
            own = Notes(**progress)
        self.notes, self._step = pupil.notes if pupil else own, own.step
        self.search = task.search(run.config, run.cache)
        self._is_unsaved = False

    def start(self, say: Callable[[str], None]) -> None:
        self.search.start(self._saved)
        if self._pupil:
            self._pupil.start(say)

    def advance(self, hurry: Hurry) -> Stretch:
        if not self._pupil:
            figures = self._work(self._run.config.budget, hurry)
            return Stretch(self._step, figures)
        step, metrics, fault = self._pupil.advance(hurry)
        try:
            metrics |= self._catch_up(step, hurry)
        except JigworkError as error:
            fault = fault or error
        return Stretch(step, metrics, fault)

    def has_loose_ends(self, row: Row) -> bool:
        return self._step < self.notes.step or bool(self._pupil and self._pupil.has_loose_ends(row))

    def finish(self, row: Row, hurry: Hurry) -> Row:
        pupil = self._pupil
        judged = pupil.finish(row, hurry) if pupil and pupil.has_loose_ends(row) else {}
        return judged | self._catch_up(self.notes.step, hurry)

    def policy(self) -> Policy | None:
        return self._pupil.policy() if self._pupil else None

    def save(self) -> None:
        # The designs go first: if the process dies in between, nothing that the policy found is lost.
        if self._is_unsaved:
            save_designs(self._run, self.search.save(), {"step": self._step, "seconds": self.notes.seconds})
            self._is_unsaved = False
        if self._pupil:
            self._pupil.save()

    def close(self) -> None:
        if self._pupil:
            self._pupil.close()
        self.search.close()

    def _catch_up(self, step: int, hurry: Hurry) -> Row:
        """It works at least once, even in a hurry, so that the search takes in what it has witnessed."""
        while True:
            figures = self._work(step, hurry)
            if self._step >= step or hurry():
                return figures

    def _work(self, until: int, hurry: Hurry) -> Row:
        self._step, figures = self.search.advance(until, hurry)
        self._is_unsaved = True
        return {SEARCH + name.rpartition("/")[2]: float(value) for name, value in figures.items()}
