"""The costs that size a cluster, in milliseconds: `python -m benchmarks.cluster_costs`."""

import json
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy as np

import jigwork
from benchmarks import network
from jigwork.core import registry
from jigwork.core.config import RunConfig
from jigwork.training.agent import Agent
from jigwork.training.host.learning import Learning

TASK, WARM_STEPS, BLOCKS = "gym:CartPole-v1", 1024, 20


def driver_cpu(task: str, task_config: dict[str, Any], steps: int, each: str) -> float:
    """This process's CPU time for each "step" or "pool/evaluated" of DQN on Ray, with its defaults."""

    def watch(row: dict[str, Any], _: object) -> bool:
        if row["step"] >= WARM_STEPS:
            marks.append((time.process_time(), row[each]))
        return row["step"] >= WARM_STEPS + steps

    marks: list[tuple[float, int]] = []
    with tempfile.TemporaryDirectory() as folder:
        jigwork.train(task, task_config, learner="dqn", ray="local", out=folder, watcher=watch, quiet=True)
    seconds, count = np.subtract(marks[-1], marks[0])
    return 1000 * seconds / count


def update_time(config: RunConfig) -> float:
    """The learner's wall time for one update."""
    task, training = registry.make_task(TASK, config.task_config), config.training
    learning = Learning(Agent(config, task), task.spaces)
    learning.start(None)
    kind = [
        ("features", "f4", 4),
        ("action", "i4", (1,)),
        ("reward", "f4"),
        ("terminated", "?"),
        ("final", "?"),
    ]
    block, times = learning.prefetch(np.zeros(learning.rows, kind)), []
    for _ in range(BLOCKS):
        began = time.perf_counter()
        learning.learn(block, 0)
        times.append(time.perf_counter() - began)
    return 1000 * min(times) / (training.updates * training.round)


def main() -> None:
    if not network.is_isolated():
        command = network.isolated(sys.executable, "-m", "benchmarks.cluster_costs")
        raise SystemExit(network.what_is_missing() or subprocess.run(command).returncode)
    config, instant = RunConfig.default(TASK, "dqn"), {"slow_reward": {"measure": "builtins:len"}}
    steps = config.training.envs * config.training.round
    costs = {
        "driver CPU for a reward": driver_cpu("gym:benchmarks.pool:Asking", instant, 3000, "pool/evaluated"),
        f"driver CPU for a round of {steps} steps": steps * driver_cpu(TASK, {}, 20_000, "step"),
        f"an update of {config.learner_config.batch_size} transitions": update_time(config),
    }
    print(json.dumps({name: round(cost, 2) for name, cost in costs.items()}))


if __name__ == "__main__":
    main()
