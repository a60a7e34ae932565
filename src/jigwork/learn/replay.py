"""A ring of steps from many environments side by side, sampled as n-step transitions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jigwork.core.contracts import Sizes


class Step(NamedTuple):
    """What each environment saw and did at one step.

    An episode's final observation takes a step of its own, marked `final`, whose action and reward mean
    nothing. So the successor of any other step is simply the next one, and nothing is stored twice.
    """

    features: Float[Array, "envs features"]
    truth: Float[Array, "envs truth"]
    action: Float[Array, "envs action"]
    reward: Float[Array, " envs"]
    terminated: Bool[Array, " envs"]
    final: Bool[Array, " envs"]


class Transitions(NamedTuple):
    """The value of `action` is `reward + discount * V(next)`. Rows of zero `weight` are not transitions."""

    features: Float[Array, "batch features"]
    truth: Float[Array, "batch truth"]
    action: Float[Array, "batch action"]
    reward: Float[Array, " batch"]
    discount: Float[Array, " batch"]
    next_features: Float[Array, "batch features"]
    next_truth: Float[Array, "batch truth"]
    weight: Float[Array, " batch"]


class Replay(NamedTuple):
    steps: Step
    """With time as a first axis."""
    written: Int[Array, ""]


def empty_replay(length: int, envs: int, sizes: Sizes) -> Replay:
    """Room for `length` steps of each environment."""
    features, truth, action = (jnp.zeros((length, envs, size)) for size in sizes)
    flags = jnp.zeros((length, envs), bool)
    return Replay(Step(features, truth, action, jnp.zeros((length, envs)), flags, flags), jnp.int32(0))


def add(replay: Replay, step: Step) -> Replay:
    """Write over the oldest step."""
    slot = replay.written % len(replay.steps.reward)
    steps = jax.tree.map(
        lambda ring, new: jax.lax.dynamic_update_index_in_dim(ring, new, slot, 0), replay.steps, step
    )
    return Replay(steps, replay.written + 1)


def sample(replay: Replay, key: Array, batch_size: int, n_step: int, discount: float) -> Transitions:
    """Uniform transitions of up to `n_step` steps, which stop at the end of their episode.

    Only a termination zeroes the discount: after a time limit the final observation is bootstrapped from.
    """
    steps, (length, envs) = replay.steps, replay.steps.reward.shape
    oldest = jnp.maximum(replay.written - length, 0)
    available = replay.written - n_step - oldest
    place = jax.random.bits(key, (batch_size,)) % (jnp.maximum(available, 1) * envs).astype(jnp.uint32)
    t, env = oldest + place.astype(jnp.int32) // envs, place.astype(jnp.int32) % envs
    window = (t + jnp.arange(n_step)[:, None]) % length, env
    counts = jnp.cumsum(steps.final[window], axis=0) == 0
    taken = jnp.sum(counts, axis=0)
    terminated = jnp.any(steps.terminated[window] & counts, axis=0)
    first, last = (t % length, env), ((t + taken) % length, env)
    return Transitions(
        features=steps.features[first],
        truth=steps.truth[first],
        action=steps.action[first],
        reward=jnp.sum(
            jnp.where(counts, steps.reward[window], 0) * discount ** jnp.arange(n_step)[:, None], axis=0
        ),
        discount=jnp.where(terminated, 0.0, discount**taken),
        next_features=steps.features[last],
        next_truth=steps.truth[last],
        weight=(counts[0] & (available > 0)).astype(jnp.float32),
    )
