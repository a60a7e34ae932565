"""What travels to a worker, and how it is put together there. Importing this loads no JAX."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from jigwork.core import registry
from jigwork.core.config import RunConfig
from jigwork.core.contracts import HostEnv, Task, Tree
from jigwork.pool.worker import pickle_build

if TYPE_CHECKING:
    import numpy as np

    from jigwork.learn.policy import Policy
    from jigwork.training.agent import Agent


class Blueprint:
    """A run's settings and task. One with a host environment is made again, since it holds a process."""

    def __init__(self, config: RunConfig, task: Task) -> None:
        self.config, self._signature = config, task.signature()
        is_host = isinstance(task.env(training=True), HostEnv)
        self._whole = None if is_host else pickle_build(f"the task {config.task}", lambda: task)

    def task(self) -> Task:
        if self._whole:
            return pickle.loads(self._whole)()
        task = registry.make_task(self.config.task, self.config.task_config)
        if self._signature:
            task.adopt(self._signature)
        return task

    def agent(self) -> Agent:
        from jigwork.training.agent import Agent

        return Agent(self.config, self.task())


def portable(env: HostEnv, cpus: float) -> HostEnv:
    """`env` for an actor with `cpus`."""
    return replace(env.portable(), processes=env.processes or max(1, int(cpus)))


def on_device(name: str, gpus: float, build: Callable[[], object]) -> Callable[[], object]:
    """`build`, in a process whose JAX takes no more of a GPU than was reserved."""
    return partial(_build_on_device, name, gpus, pickle_build(name, build))


def _build_on_device(name: str, gpus: float, build: bytes) -> object:
    if not gpus:
        os.environ["JAX_PLATFORMS"] = "cpu"
    elif gpus < 1:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    built = pickle.loads(build)()
    if gpus and sys.modules["jax"].default_backend() == "cpu":
        print(f"JAX finds no GPU for {name}, which uses the CPU; install jax[cuda12] there", file=sys.stderr)
    return built


def pack(tree: Tree) -> list[np.ndarray]:
    """A tree's arrays, on the host."""
    import jax

    from jigwork.learn.checkpoints import as_stored

    return jax.device_get(list(map(as_stored, jax.tree.leaves(tree))))


def unpack(like: Tree, arrays: list[np.ndarray], on_host: bool = False) -> Any:
    """What was packed, on this process's device unless it is to stay `on_host`."""
    import jax

    from jigwork.learn.checkpoints import as_restored

    leaves = arrays if on_host else jax.device_put(arrays, may_alias=False)
    return jax.tree.map(as_restored, jax.tree.unflatten(jax.tree.structure(like), leaves), like)


def blank_policy(agent: Agent) -> Policy:
    """A host environment's policy, with shapes in place of weights."""
    import jax

    return jax.eval_shape(lambda: agent.policy(agent.first()))
