"""Where a run's work is done: on this machine, or on a Ray cluster."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from typing import Protocol

import jax

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Task
from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.training.program import Program, make_program
from jigwork.training.scoring import Scoring, open_scoring


class Site(Protocol):
    """Opening one checks the settings, and starts no work."""

    @property
    def program(self) -> Program: ...

    @property
    def name(self) -> str:
        """What follows "Training on"."""

    def scoring(self, run: Run) -> AbstractContextManager[Scoring | None]: ...

    def attempt(self, run: Run, learn: Callable[[], None]) -> None:
        """Call `learn`, and again after any failure that the site can mend."""


class LocalSite:
    """See `Site`."""

    def __init__(self, config: RunConfig, task: Task) -> None:
        self._task, self.program, self.name = task, make_program(config, task), jax.default_backend().upper()

    def scoring(self, run: Run) -> AbstractContextManager[Scoring | None]:
        return open_scoring(self._task.env(), run.config.pool, run.cache)

    def attempt(self, run: Run, learn: Callable[[], None]) -> None:
        learn()

    def close(self) -> None:
        self.program.close()


def open_site(config: RunConfig, task: Task, ray: str | None) -> AbstractContextManager[Site]:
    """`ray` is a cluster's address, or None for no cluster."""
    if ray is None:
        return closing(LocalSite(config, task))
    if not isinstance(ray, str):
        raise InputError(f"ray: must be 'local', 'auto' or the head's 'HOST:PORT', not {ray!r:.60}")
    from jigwork.training.cluster.site import open_cluster

    return open_cluster(ray, config, task)
