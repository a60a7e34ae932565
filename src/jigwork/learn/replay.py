"""A ring of steps from many environments side by side, sampled as n-step transitions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped

from jigwork.core.contracts import Inputs, Tree


class Step(NamedTuple):
    """What each environment saw and did at one step: the fields of `Inputs`, and what followed.

    An episode's final observation takes a step of its own, marked `final`, whose action and reward mean
    nothing. So the successor of any other step is simply the next one, and nothing is stored twice. A piece
    of an episode ends in the same way, so pieces from anywhere can follow each other.
    """

    features: Float[Array, "envs features"] | None
    truth: Float[Array, "envs truth"] | None
    action: Shaped[Array, "envs action"]
    reward: Float[Array, "envs *rewards"]
    terminated: Bool[Array, " envs"]
    final: Bool[Array, " envs"]
    images: tuple[Array, ...] = ()
    mask: Array | None = None
    advice: Array | None = None
    note: Tree = None
    """From the learner's `act`."""

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.features, self.truth, self.images, self.mask, self.advice)


class Transitions(NamedTuple):
    """The value of `action` is `reward + discount * V(next)`. Rows of zero `weight` are not transitions."""

    now: Inputs
    action: Shaped[Array, "batch action"]
    reward: Float[Array, "batch *rewards"]
    discount: Float[Array, " batch"]
    next: Inputs
    weight: Float[Array, " batch"]


class Replay(NamedTuple):
    steps: Step
    """With time as a first axis."""
    written: Int[Array, ""]


def replay_shapes(length: int, like: Step) -> Replay:
    """Room for `length` steps shaped as `like`. An empty replay is all zeros."""
    steps = jax.tree.map(lambda x: jax.ShapeDtypeStruct((length, *x.shape), x.dtype), like)
    return Replay(steps, jax.ShapeDtypeStruct((), np.int32))  # type: ignore[arg-type]


def add(replay: Replay, steps: Step) -> Replay:
    """Write steps along a first axis, whose count divides the ring's length, over the oldest."""
    slot = replay.written % len(replay.steps.final)
    rings = jax.tree.map(
        lambda ring, new: jax.lax.dynamic_update_slice_in_dim(ring, new, slot, 0), replay.steps, steps
    )
    return Replay(rings, replay.written + len(steps.final))


def sample(replay: Replay, key: Array, batch_size: int, n_step: int, discount: float) -> Transitions:
    """Uniform transitions of up to `n_step` steps, which stop at the end of their episode.

    Only a termination zeroes the discount: after a time limit the final observation is bootstrapped from.
    """
    steps, (length, envs) = replay.steps, replay.steps.final.shape
    oldest = jnp.maximum(replay.written - length, 0)
    available = replay.written - n_step - oldest
    place = jax.random.bits(key, (batch_size,)) % (jnp.maximum(available, 1) * envs).astype(jnp.uint32)
    t, env = oldest + place.astype(jnp.int32) // envs, place.astype(jnp.int32) % envs
    window = (t + jnp.arange(n_step)[:, None]) % length, env
    counts = jnp.cumsum(steps.final[window], axis=0) == 0
    taken = jnp.sum(counts, axis=0)
    terminated = jnp.any(steps.terminated[window] & counts, axis=0)
    first, last = (t % length, env), ((t + taken) % length, env)
    each = (..., *[None] * (steps.reward.ndim - 2))
    rewards = jnp.where(counts[each], steps.reward[window], 0)
    return Transitions(
        now=jax.tree.map(lambda x: x[first], steps.inputs),
        action=steps.action[first],
        reward=jnp.sum(rewards * (discount ** jnp.arange(n_step)[:, None])[each], axis=0),
        discount=jnp.where(terminated, 0.0, discount**taken),
        next=jax.tree.map(lambda x: x[last], steps.inputs),
        weight=(counts[0] & (available > 0)).astype(jnp.float32),
    )
