"""What a stretch of iterations did: means of its metrics, and where a NaN first showed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jigwork.core.contracts import Tree
from jigwork.core.errors import NotFiniteError

NEVER = 2**31 - 1

SOURCES = {
    "state": "the simulator's state",
    "features": "the encoder's features",
    "action": "the actor's action",
    "next_state": "the simulator's step or reset",
    "reward": "the reward",
    "encoder_loss": "the encoder's loss",
    "critic_loss": "the critics' loss",
    "actor_loss": "the actor's loss",
    "weights": "the weights",
}
"""Where a NaN can start, in the order that it spreads within an iteration."""


class Tally(NamedTuple):
    sums: dict[str, Array]
    counts: dict[str, Array]
    not_finite: dict[str, Array]
    """For each source, the first iteration at which it was NaN or infinite; `NEVER` if none."""


def tally_iteration(
    iteration: Array,
    episodes: dict[str, Array],
    ended: Bool[Array, " envs"],
    figures: dict[str, Array],
    watched: dict[str, Tree],
) -> Tally:
    """One iteration: the metrics of the episodes that ended, the learner's figures, and what to watch."""
    counted = {name: ended & ~jnp.isnan(value) for name, value in episodes.items() if value.ndim == 1}
    return Tally(
        {f"train/{name}": jnp.sum(jnp.where(rows, episodes[name], 0)) for name, rows in counted.items()}
        | {f"learner/{name}": value for name, value in figures.items()},
        {f"train/{name}": jnp.sum(rows) for name, rows in counted.items()}
        | {f"learner/{name}": jnp.int32(1) for name in figures},
        {name: first_fault(iteration, value) for name, value in (watched | figures).items()},
    )


def first_fault(iteration: Array, tree: Tree) -> Array:
    """`iteration` if any number of the tree is not finite, and otherwise `NEVER`."""
    total = sum(jnp.sum(leaf) for leaf in jax.tree.leaves(tree))
    return jnp.where(jnp.isfinite(total), NEVER, iteration)


def no_tally(like: Tally) -> Tally:
    sums, counts = jax.tree.map(jnp.zeros_like, like[:2])
    return Tally(sums, counts, dict.fromkeys(like.not_finite, jnp.int32(NEVER)))


def merge(one: Tally, other: Tally) -> Tally:
    sums, counts = jax.tree.map(jnp.add, one[:2], other[:2])
    return Tally(sums, counts, jax.tree.map(jnp.minimum, one.not_finite, other.not_finite))


def means(tally: Tally) -> dict[str, float]:
    """The mean of each metric that was counted at all."""
    sums, counts = jax.device_get(tally[:2])
    return {name: float(f"{sums[name] / counts[name]:.6g}") for name in sums if counts[name]}


def check_finite(tally: Tally, envs: int) -> None:
    """Raise `NotFiniteError`, naming the first source that was not finite."""
    faults = jax.device_get(tally.not_finite)
    first = min((name for name in (*SOURCES, *faults) if name in faults), key=faults.__getitem__)
    if faults[first] != NEVER:
        raise NotFiniteError(
            f"NaN or infinity in {SOURCES.get(first, first)} at step {int(faults[first]) * envs:,}"
        )
