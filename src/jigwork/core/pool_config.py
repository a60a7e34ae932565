"""The settings of a pool of slow evaluations."""

import os

from jigwork.core.settings import (
    Count,
    File,
    Fraction,
    NonNegative,
    Positive,
    Whole,
    settings,
)


@settings
class PoolConfig:
    """How slow evaluations are run."""

    workers: Whole | None = None
    """By default one a core, or one a free CPU of a cluster. With 0 the caller evaluates, untimed."""
    timeout: Positive = 600.0
    """Seconds that one evaluation may take."""
    retries: Whole = 2
    """Further attempts at a job that crashed, raised or timed out."""
    cache: File | None = None
    """A folder of results to share between runs; by default the run keeps its own."""
    backlog: Count | None = None
    """Jobs that may be outstanding before the actors pause; by default 8 a worker."""
    tolerated: Fraction = 0.1
    """The share of jobs that may fail before training stops."""
    cpus: NonNegative = 1.0
    """CPUs that each worker reserves on a Ray cluster."""

    def worker_count(self) -> int:
        """`workers`, or its default on this machine."""
        if self.workers is not None:
            return self.workers
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def backlog_limit(self) -> int:
        """`backlog`, or its default on this machine."""
        return self.backlog or 8 * max(self.worker_count(), 1)
