"""Trains an encoder on its own loss, from a ring of recent memories and the truth behind each."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from jigwork.core.contracts import Encoder, Tree
from jigwork.learn.descent import descend, start_descent


class Supervision(NamedTuple):
    encoder: Encoder
    moments: Tree
    examples: Tree
    """(memory, truth) pairs along a first axis."""
    written: Int[Array, ""] | Any


def start_supervision(encoder: Encoder) -> Supervision:
    """It has no `examples` yet. An encoder without weights never needs any."""
    if not jax.tree.leaves(encoder):
        return Supervision(encoder, None, None, None)
    return Supervision(encoder, start_descent(encoder), None, jnp.int32(0))


def example_shapes(fresh: Tree, most: int) -> Tree:
    """Room for a multiple of the examples in `fresh`. Images are kept at half precision."""
    return jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(
            (max(most // x.shape[0], 1) * x.shape[0], *x.shape[1:]), jnp.float16 if x.ndim > 3 else x.dtype
        ),
        fresh,
    )


def supervise(
    state: Supervision, fresh: Tree, key: Array, batch_size: int, rate: Array
) -> tuple[Supervision, Array]:
    """Store `fresh` examples, whose count divides the capacity, and learn from a batch. Returns the loss."""
    capacity, count = len(jax.tree.leaves(state.examples)[0]), len(jax.tree.leaves(fresh)[0])
    examples = jax.tree.map(
        lambda ring, new: jax.lax.dynamic_update_slice_in_dim(
            ring, new.astype(ring.dtype), state.written % capacity, 0
        ),
        state.examples,
        fresh,
    )
    written = state.written + count
    chosen = jax.random.bits(key, (batch_size,)) % jnp.minimum(written, capacity).astype(jnp.uint32)
    batch = jax.tree.map(lambda ring, new: ring[chosen].astype(new.dtype), examples, fresh)
    loss, gradient = jax.value_and_grad(lambda encoder: jnp.mean(jax.vmap(encoder.loss)(*batch)))(
        state.encoder
    )
    encoder, moments = descend(state.encoder, gradient, state.moments, rate)
    return Supervision(encoder, moments, examples, written), loss
