"""What a stretch of iterations did: means of its metrics, and where a NaN first showed."""

from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jigwork.core.contracts import Tree
from jigwork.core.errors import NotFiniteError
from jigwork.learn.checkpoints import named_leaves

NEVER = 2**31 - 1

SOURCES = {
    "features": "the encoder's features",
    "action": "the actor's action",
    "next_state": "the simulator's step or reset",
    "reward": "the reward",
    "encoder_loss": "the encoder's loss",
    "critic_loss": "the critics' loss",
    "actor_loss": "the actor's loss",
}
"""Where a NaN can start, in the order that it spreads within an iteration."""


class Tally(eqx.Module):
    """Its figures are stacked in vectors, since each array of its own would be a kernel to compile."""

    sums: Float[Array, " names"]
    counts: Float[Array, " names"]
    not_finite: Int[Array, " sources"]
    """The first iteration at which each source was NaN or infinite; `NEVER` if none."""
    names: tuple[str, ...] = eqx.field(static=True)
    sources: tuple[str, ...] = eqx.field(static=True)


def tally_iteration(
    iteration: Array,
    episodes: dict[str, Array],
    ended: Bool[Array, " envs"],
    figures: dict[str, Array],
    watched: dict[str, Array],
) -> Tally:
    """One iteration: the metrics of the episodes that ended, the learner's figures, and what to watch."""
    metrics = {f"train/{name}": value for name, value in episodes.items() if value.ndim == 1}
    values, learned = jnp.stack(list(metrics.values())), jnp.stack(list(figures.values()))
    counted = ended & ~jnp.isnan(values)
    totals = jnp.concatenate([jnp.stack([jnp.sum(value) for value in watched.values()]), learned])
    return Tally(
        sums=jnp.concatenate([jnp.sum(jnp.where(counted, values, 0), axis=1), learned]),
        counts=jnp.concatenate([jnp.sum(counted, axis=1), jnp.ones(len(figures))]),
        not_finite=jnp.where(jnp.isfinite(totals), NEVER, iteration),
        names=(*metrics, *(f"learner/{name}" for name in figures)),
        sources=(*watched, *figures),
    )


def no_tally(like: Tally) -> Tally:
    zeros = jnp.zeros(len(like.names))
    return replace(like, sums=zeros, counts=zeros, not_finite=jnp.full(len(like.sources), NEVER, jnp.int32))


def merge(one: Tally, other: Tally) -> Tally:
    first = jnp.minimum(one.not_finite, other.not_finite)
    return replace(one, sums=one.sums + other.sums, counts=one.counts + other.counts, not_finite=first)


def means(tally: Tally) -> dict[str, float]:
    """The mean of each metric that was counted at all."""
    rows = zip(tally.names, tally.sums.tolist(), tally.counts.tolist(), strict=True)
    return {name: float(f"{total / count:.6g}") for name, total, count in rows if count}


def check_finite(tally: Tally, weights: Tree, envs: int) -> None:
    """Raise `NotFiniteError`, naming the first source that was not finite."""
    faults = dict(zip(tally.sources, tally.not_finite.tolist(), strict=True))
    first = min((name for name in (*SOURCES, *faults) if name in faults), key=faults.__getitem__)
    if faults[first] != NEVER:
        raise NotFiniteError(
            f"NaN or infinity in {SOURCES.get(first, first)} at step {faults[first] * envs:,}"
        )
    # The last update has had no loss to show a fault in, and may be about to be saved.
    for name, leaf in named_leaves(weights).items():
        if not np.isfinite(np.array(leaf)).all():
            raise NotFiniteError(f"NaN or infinity in the weights, at {name}")
