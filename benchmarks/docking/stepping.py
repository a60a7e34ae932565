"""A whole `DockingController.step` beside the bare onnxruntime call within it.

The inputs are hard episodes at 10 Hz, so that every step has new scans and asks the policy.
"""

import json
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jigwork.runtime import DockingController, Scan
from jigwork.tasks.docking import DockingConfig
from jigwork.tasks.docking.arrival import Action
from jigwork.tasks.docking.config import Control
from jigwork.tasks.docking.controllers import open_controller
from jigwork.tasks.docking.env import DockingEnv
from jigwork.training.keys import stream_key

EPISODES, ROUNDS = 30, 3


def record(controller: DockingController) -> list[list[tuple[Any, ...]]]:
    """The arguments of each step of each episode."""
    env = DockingEnv(DockingConfig(scenario="hard", control=Control(tracking_gain=0.0)))
    reset, observe, step = map(jax.jit, (env.reset, env.observe, env.step))
    mounts, episodes = controller.guard.mounts, []
    for key in jax.random.split(stream_key("evaluation", 0), EPISODES):
        state, steps, status = reset(key), [], "driving"
        controller.reset()
        while status not in ("docked", "failed"):
            seen, now = jax.device_get(observe(state)), 0.1 * len(steps)
            sweeps = zip(np.split(seen.ranges, len(mounts)), mounts, strict=True)
            scans = [Scan(ranges, mount.first, mount.spacing, now) for ranges, mount in sweeps]
            steps.append((now, scans, seen.cart_pose if seen.cart_seen else None, seen.velocity))
            v, w, status, _ = controller.step(*steps[-1])
            state, _ = step(state, Action(np.float32([[v, w]] * 3), np.False_))
        episodes.append(steps)
    return episodes


def microseconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return 1e6 * (time.perf_counter() - start)


def main() -> None:
    controller, whole, bare = open_controller("builtin:docking"), [], []
    for steps in record(controller) * ROUNDS:
        controller.reset()
        inputs = []
        for arguments in steps:
            whole.append(microseconds(controller.step, *arguments))
            inputs.append(controller.pilot.inputs)
        bare += [microseconds(controller.pilot.session.run, None, feed) for feed in inputs]
    print(json.dumps({"step": np.mean(whole), "p99": np.percentile(whole, 99), "bare": np.mean(bare)}))


if __name__ == "__main__":
    main()
