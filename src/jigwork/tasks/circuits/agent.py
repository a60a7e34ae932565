"""What the task needs for a learner. Imports wait until they are needed, so that `--help` loads no JAX."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from jigwork.core.contracts import RETURN, Contender, HostEnv, Metric, SlowReward, Tree
from jigwork.tasks.circuits.config import CircuitsConfig

if TYPE_CHECKING:
    from jigwork.learn.space_encoder import GridEncoder
    from jigwork.tasks.circuits.evaluators import Evaluator

REWARD_WEIGHTS = (1.0, 1.0)
"""Of area and of delay. Each reward already carries its share of the episode's trade-off."""
METRICS = (
    RETURN,
    Metric("reward_0", "the fall in ln area, times 1 - weight"),
    Metric("reward_1", "the fall in ln delay, times the weight"),
)


def defaults(learner: str, config: CircuitsConfig) -> dict[str, dict[str, Any]]:
    """See `core.contracts.Task.defaults`."""
    # A synthesis of our own takes less time than sending it to a worker.
    pool = {"pool": {"workers": 0}} if config.evaluator == "builtin" else {}
    if learner != "dqn":
        return pool
    return pool | {
        "dqn": {"discount": 0.75, "n_step": 1, "batch_size": 32, "replay_size": 8192},
        "training": {"steps": 40_000, "updates": 1, "validate_every": 10_000},
    }


def host_env(config: CircuitsConfig, evaluator: Evaluator) -> HostEnv:
    """Its jobs are `(graph, weight)`, and their metrics `(area, delay, weight)`.

    A search that witnesses them wants the first two.
    """
    from jigwork.pool.keys import digest
    from jigwork.tasks.circuits.env import PrefixEnv, spaces

    tool = evaluator.tool
    version = f"{tool.version} {digest(tool.settings).hex()}"
    reward = SlowReward(tool.name, version, partial(_measure, tool.measure), gains)
    return HostEnv("the prefix graph", partial(PrefixEnv, config), slow_reward=reward, spaces=spaces(config))


def gains(metrics: list[tuple[float, ...]]) -> tuple[float, float]:
    """A step's two rewards, from the metrics before and after it. Their sum is the fall in cost."""
    (area, delay, weight), (new_area, new_delay, _) = metrics
    return (1 - weight) * math.log(area / new_area), weight * math.log(delay / new_delay)


def encoder(config: CircuitsConfig) -> GridEncoder:
    from jigwork.learn.space_encoder import GridEncoder
    from jigwork.tasks.circuits.env import spaces

    return GridEncoder(spaces(config))


def example_observation(config: CircuitsConfig) -> Tree:
    return encoder(config).example()


def baselines(config: CircuitsConfig, env: HostEnv) -> dict[str, Contender]:
    from jigwork.learn.space_encoder import RandomPlay

    return {"random": Contender(env, RandomPlay(encoder(config)))}


def _measure(measure: Callable[[Any], Any], content: Sequence[Any]) -> tuple[float, ...]:
    """A reward is derived from metrics alone, so the weight goes with them."""
    return (*measure(content), content[1])
