"""Checks the shapes that a user's compiled environment gives, where JAX's own errors would name ours."""

from typing import Any

import jax
import numpy as np

from jigwork.core.contracts import Outcome, is_plain
from jigwork.core.errors import EnvError
from jigwork.learn.checkpoints import named_leaves
from jigwork.training.keys import stream_key


def check_plain_env(env: Any, weights: tuple[float, ...]) -> None:
    """It only traces `reset` and `step`. Anything but a `PlainEnv` passes, since its action is not known."""
    if not is_plain(env):
        return
    name, action = type(env).__name__, env.spaces.action
    first = jax.eval_shape(env.reset, stream_key("training", 0))
    after, outcome = jax.eval_shape(env.step, first, np.zeros(action.shape, action.dtype))
    if not isinstance(outcome, Outcome):
        raise EnvError(f"{name}.step must return (state, Outcome), not (state, {type(outcome).__name__})")
    rewards = f"shape {(len(weights),) if len(weights) > 1 else ()}"
    wanted = _forms({"state": first}) | {"reward": rewards, "terminated": "bool[]", "truncated": "bool[]"}
    found = _forms({"state": after, "terminated": outcome.terminated, "truncated": outcome.truncated})
    found["reward"] = f"shape {np.shape(outcome.reward)}"
    for part in wanted | found:
        if found.get(part) != wanted.get(part):
            reason = ", as from reset" if part.startswith("state") else ""
            reason += f", for {len(weights)} reward_weights" if part == "reward" else ""
            raise EnvError(
                f"{name}.step gives {part} as {found.get(part)}, and it must be {wanted.get(part)}{reason}"
            )


def _forms(tree: dict[str, object]) -> dict[str, str]:
    return {name: f"{leaf.dtype}{list(leaf.shape)}" for name, leaf in named_leaves(tree).items()}
