"""Where a run's work is done: on this machine, or on a Ray cluster."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Protocol

import jax

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Task
from jigwork.core.episodic import EpisodicEnv
from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.learn.cloning_config import CloningConfig
from jigwork.learn.recipe_config import RecipeConfig
from jigwork.training.course import LEARNERS, Course
from jigwork.training.loop import Trainee
from jigwork.training.program import make_program
from jigwork.training.pupil import Pupil
from jigwork.training.scoring import Scoring, open_scoring


class Site(Protocol):
    """Opening one checks the settings, and starts no work."""

    @property
    def name(self) -> str:
        """What follows "Training on"."""

    def scoring(self, run: Run) -> AbstractContextManager[Scoring | None]: ...

    def pupil(self, run: Run, scoring: Scoring | None) -> Trainee:
        """The run's policy, as of its last checkpoint."""

    def attempt(self, run: Run, learn: Callable[[], None]) -> None:
        """Call `learn`, and again after any failure that the site can mend."""


class LocalSite:
    """See `Site`."""

    def __init__(self, config: RunConfig, task: Task) -> None:
        self._task, self._course = task, Course(config, task, partial(make_program, task=task))
        self.name = jax.default_backend().upper()

    def scoring(self, run: Run) -> AbstractContextManager[Scoring | None]:
        return open_scoring(self._task.env(), run.config.pool, run.cache)

    def pupil(self, run: Run, scoring: Scoring | None) -> Pupil:
        return self._course.pupil(run, scoring)

    def attempt(self, run: Run, learn: Callable[[], None]) -> None:
        learn()

    def close(self) -> None:
        self._course.close()


def open_site(config: RunConfig, task: Task, ray: str | None) -> AbstractContextManager[Site]:
    """`ray` is a cluster's address, or None for no cluster."""
    if not isinstance(env := task.env(training=True), EpisodicEnv):
        _refuse_episodic_settings(config)
    if ray is None and isinstance(env, EpisodicEnv):
        from jigwork.training.episodic.site import EpisodicSite

        return nullcontext(EpisodicSite(config, task, env, config.pool))
    if ray is None:
        return closing(LocalSite(config, task))
    if not isinstance(ray, str):
        raise InputError(f"ray: must be 'local', 'auto' or the head's 'HOST:PORT', not {ray!r:.60}")
    from jigwork.training.cluster.site import open_cluster

    return open_cluster(ray, config, task)


def _refuse_episodic_settings(config: RunConfig) -> None:
    own, reason = (
        config.learner_config,
        f"is for episodic tasks, such as inlining, and {config.task} is not one",
    )
    if isinstance(own, RecipeConfig):
        for name in (stage.name for stage in own.plan() if stage.name not in LEARNERS):
            raise InputError(f"recipe.stages: {name} {reason}; give --recipe.stages {' '.join(LEARNERS)}")
    if isinstance(own, CloningConfig) and own.source == "search":
        raise InputError(f"cloning.source: search {reason}; leave it out")
