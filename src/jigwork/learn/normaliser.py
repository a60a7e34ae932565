"""Running statistics that bring any environment's features and rewards to the scale that networks like."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jigwork.core.contracts import Inputs, Sizes

CLIP = 10.0
"""Standard deviations. A feature that has hardly varied yet must not swamp the rest."""
HORIZON = 10.0
"""Rewards are scaled to a root mean square of one over this, which keeps discounted sums near one."""
COUNTLESS = 1e30
"""Moments of so many rows are not moved by any more."""


class Moments(NamedTuple):
    """Of the rows seen so far."""

    rows: Float[Array, ""]
    mean: Float[Array, " size"]
    variance: Float[Array, " size"]

    @staticmethod
    def empty(size: int) -> "Moments":
        return Moments(jnp.zeros(()), jnp.zeros(size), jnp.ones(size))

    @staticmethod
    def of(rows: Float[Array, "rows size"], weights: Float[Array, " rows"]) -> "Moments":
        shares = (weights / jnp.maximum(jnp.sum(weights), 1))[:, None]
        mean = jnp.sum(shares * rows, axis=0)
        return Moments(jnp.sum(weights), mean, jnp.sum(shares * (rows - mean) ** 2, axis=0))

    def merge(self, other: "Moments") -> "Moments":
        """Chan's formula, which loses nothing when the mean is far from zero."""
        count = self.rows + other.rows
        share, shift = other.rows / jnp.maximum(count, 1), other.mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * other.variance
        return Moments(count, self.mean + share * shift, variance)

    def settled(self) -> "Moments":
        """For a normaliser that will not follow a feature that begins to vary later, which must then not be
        magnified."""
        is_constant = self.variance <= 1e-10 * np.square(self.mean)
        return self._replace(
            variance=jnp.where(is_constant, np.maximum(np.square(self.mean), 1), self.variance)
        )

    def frozen(self) -> "Moments":
        """`settled`, and such that merging changes nothing."""
        return self.settled()._replace(rows=jnp.float32(COUNTLESS))


class Scales(NamedTuple):
    """`features` leaves out the flags. `reward` is of the weighted sum, so the weights keep their meaning."""

    features: Moments
    reward: Moments

    @staticmethod
    def empty(sizes: Sizes) -> "Scales":
        return Scales(Moments.empty(sizes.features - sizes.flags), Moments.empty(1))

    @property
    def reward_factor(self) -> Float[Array, ""]:
        power = self.reward.variance[0] + self.reward.mean[0] ** 2
        return jnp.where(power > 0, jax.lax.rsqrt(power), 1.0) / HORIZON


def measured(moments: Moments, features: Array | None, weights: Array, mask: Array | None = None) -> Moments:
    """`moments` with more features, which may have any leading axes. Of a ranking's rows, only those count
    that the `mask` allows."""
    size = len(moments.mean)
    if features is None or size == 0:
        return moments
    if features.ndim > weights.ndim + 1:
        allowed = True if mask is None else mask[..., 0, :]
        weights = jnp.broadcast_to(weights[..., None] * allowed, features.shape[:-1])
    return moments.merge(Moments.of(features[..., :size].reshape(-1, size), weights.ravel()))


def normalise(moments: Moments | None, inputs: Inputs) -> Inputs:
    """Inputs whose features have about zero mean and unit variance."""
    if moments is None or inputs.features is None or (size := len(moments.mean)) == 0:
        return inputs
    # The floor grows with the mean, since a constant feature varies by that much in rounding.
    spread = jnp.sqrt(moments.variance + 1e-10 * moments.mean**2 + 1e-20)
    scaled = jnp.clip((inputs.features[..., :size] - moments.mean) / spread, -CLIP, CLIP)
    if size < inputs.features.shape[-1]:
        scaled = jnp.concatenate([scaled, inputs.features[..., size:]], axis=-1)
    return inputs._replace(features=scaled)
