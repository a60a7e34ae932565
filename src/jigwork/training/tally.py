"""What a stretch of iterations did: means of its metrics, and where a NaN first showed."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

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


def tally_episodes(
    iteration: Array, episodes: dict[str, Array], ended: Bool[Array, " envs"], watched: dict[str, Array]
) -> Tally:
    """The metrics of the episodes that ended in one step, and whether what is `watched` was finite."""
    metrics = {f"train/{name}": value for name, value in episodes.items() if value.ndim == 1}
    values = jnp.stack(list(metrics.values()))
    counted = ended & ~jnp.isnan(values)
    totals = jnp.stack([jnp.sum(value, dtype=jnp.float32) for value in watched.values()])
    return Tally(
        sums=jnp.sum(jnp.where(counted, values, 0), axis=1),
        counts=jnp.sum(counted, axis=1),
        not_finite=jnp.where(jnp.isfinite(totals), NEVER, iteration),
        names=tuple(metrics),
        sources=tuple(watched),
    )


def tally_losses(iteration: Array, figures: dict[str, Array]) -> Tally:
    """The figures of one update."""
    values, names = jnp.stack(list(figures.values())), tuple(f"learner/{name}" for name in figures)
    not_finite = jnp.where(jnp.isfinite(values), NEVER, iteration)
    return Tally(values, jnp.ones_like(values), not_finite, names, tuple(figures))


def tally_finished(episodes: Sequence[dict[str, float]]) -> list[Tally]:
    """The metrics of episodes that were played on the host, but for those that are arrays."""
    if not episodes:
        return []
    names = [name for name, value in episodes[0].items() if not np.ndim(value)]
    values = np.array([[episode[name] for name in names] for episode in episodes])
    parts: Any = np.nan_to_num(values), ~np.isnan(values), np.zeros((1, 0), np.int32)
    return [Tally(parts[0], parts[1], parts[2], tuple(f"train/{name}" for name in names), ())]


def total(tallies: Sequence[Tally]) -> Tally:
    """One tally of all. Each has its iterations along a first axis."""
    kinds = defaultdict(list)
    for tally in tallies:
        kinds[tally.names, tally.sources].append(tally)

    def combine(field: str, reduce: Callable[..., np.ndarray]) -> Any:
        stacks = (np.concatenate([getattr(tally, field) for tally in kind]) for kind in kinds.values())
        return np.concatenate([reduce(stack, axis=0) for stack in stacks])

    names, sources = (sum(parts, ()) for parts in zip(*kinds, strict=True))
    return Tally(
        combine("sums", np.sum), combine("counts", np.sum), combine("not_finite", np.min), names, sources
    )


def summarise(tallies: Sequence[Tally], weights: Tree, envs: int) -> dict[str, float]:
    """The means of a stretch. Raises `NotFiniteError` if it, or the `weights` after it, were not finite."""
    if not tallies:
        return {}
    tally = total(tallies)
    check_finite(tally, weights, envs)
    return means(tally)


def means(tally: Tally) -> dict[str, float]:
    """The mean of each metric that was counted at all."""
    rows = zip(tally.names, tally.sums.tolist(), tally.counts.tolist(), strict=True)
    return {name: float(f"{total / count:.6g}") for name, total, count in rows if count}


def check_finite(tally: Tally, weights: Tree, envs: int) -> None:
    """Raise `NotFiniteError`, naming the first source that was not finite."""
    faults = dict(zip(tally.sources, tally.not_finite.tolist(), strict=True))
    first = min((name for name in (*SOURCES, *faults) if name in faults), key=faults.__getitem__, default="")
    if faults.get(first, NEVER) != NEVER:
        raise NotFiniteError(
            f"NaN or infinity in {SOURCES.get(first, first)} at step {faults[first] * envs:,}"
        )
    # The last update has had no loss to show a fault in, and may be about to be saved.
    check_weights(weights)


def check_weights(weights: Tree) -> None:
    """Raise `NotFiniteError`, naming the first array that is not finite."""
    for name, leaf in named_leaves(weights).items():
        if not np.isfinite(np.array(leaf)).all():
            raise NotFiniteError(f"NaN or infinity in the weights, at {name}")
