"""What `gymnasium.make` and `make_vec` call for a task."""

from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from jigwork.core.contracts import HostEnv
from jigwork.core.settings import Count, from_table
from jigwork.envs.lane import LaneEnv
from jigwork.envs.simulation import open_simulation
from jigwork.envs.single import TaskEnv
from jigwork.envs.vector import TaskVectorEnv


def make_single(task: str, render_mode: str | None = None, **settings: Any) -> gymnasium.Env:
    found = open_simulation(task, render_mode, settings)
    return LaneEnv(found.make(1)) if isinstance(found, HostEnv) else TaskEnv(found)


def make_vector(task: str, num_envs: int = 1, render_mode: str | None = None, **settings: Any) -> VectorEnv:
    count, found = from_table(Count, num_envs, "num_envs"), open_simulation(task, render_mode, settings)
    return found.make(count) if isinstance(found, HostEnv) else TaskVectorEnv(found, count)
