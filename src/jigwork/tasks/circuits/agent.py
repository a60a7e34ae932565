"""What the task needs for a learner. Imports wait until they are needed, so that `--help` loads no JAX."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from jigwork.core.contracts import Contender, HostEnv, SlowReward, Tree
from jigwork.tasks.circuits.config import CircuitsConfig

if TYPE_CHECKING:
    from jigwork.learn.space_encoder import GridEncoder
    from jigwork.tasks.circuits.evaluators import Evaluator

REWARD_WEIGHTS = (1.0, 1.0)
"""Of area and of delay. Each reward already carries its share of the episode's trade-off."""
STEPS_A_COLUMN, VALIDATIONS = 4000, 4
CELLS_A_BATCH = 8192


def defaults(learner: str, config: CircuitsConfig) -> dict[str, dict[str, Any]]:
    """See `core.contracts.Task.defaults`."""
    # A synthesis of our own takes less time than sending it to a worker.
    pool = {"pool": {"workers": 0}} if config.evaluator == "builtin" else {}
    if learner != "dqn":
        return pool
    steps = STEPS_A_COLUMN * config.columns
    dqn = {
        "discount": 0.75,
        "n_step": 1,
        "learning_rate": 5e-3,
        # An update whose layers fit in a core's cache takes half the time for each transition.
        "batch_size": min(max(CELLS_A_BATCH // config.columns**2, 8), 32),
        # Nearly every random move is an addition that brings many nodes, and takes as many steps to undo.
        "exploration": 0.01,
        "exploration_steps": 2000,
        "replay_size": 8192,
    }
    # Every checkpoint holds replay, and a step takes 14 bytes for each cell.
    training = {"steps": steps, "validate_every": steps // VALIDATIONS, "replay_gigabytes": 0.25}
    return pool | {"dqn": dqn, "training": training}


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
