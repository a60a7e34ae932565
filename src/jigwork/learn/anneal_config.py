"""The settings of simulated annealing, which searches for a task's designs and trains no policy."""

from typing import Any, ClassVar, Literal

from jigwork.core.settings import Count, settings


@settings
class AnnealConfig:
    """Simulated annealing, for a task that has designs to search."""

    loop: ClassVar[dict[str, Any]] = {}

    moves: Literal["all", "actions"] = "all"
    """Every change that the task knows, or only the actions that a policy has, each evaluated as for it."""
    threads: Count | None = None
    """By default one a core. The designs do not depend on it."""
