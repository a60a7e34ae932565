"""Evolution strategies (Salimans et al., 2017): mirrored noise on the weights, judged by whole episodes."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int

from jigwork.core.contracts import Diet, Inputs, Sizes, Tree
from jigwork.learn.chooser import Chooser
from jigwork.learn.descent import descend, start_descent
from jigwork.learn.es_config import EsConfig

Returns = Float[Array, " members"]


class EsState(NamedTuple):
    actor: Chooser
    moments: Tree


def centred_ranks(returns: Returns) -> Returns:
    """Ranks from -1/2 to 1/2, equal for equal returns. A NaN counts for nothing."""
    lead = returns[:, None] - returns
    return (jnp.sum(lead > 0, axis=1) - jnp.sum(lead < 0, axis=1)) / (2 * (len(returns) - 1))


def ascent(returns: Returns, noise: Float[Array, "pairs weights"]) -> Float[Array, " weights"]:
    """mean_i (u_2i - u_2i+1) * noise_i for the ranks u, over the pairs of which both have a score."""
    ranks = centred_ranks(returns)
    return (
        jnp.where(jnp.isnan(returns[::2] - returns[1::2]), 0, ranks[::2] - ranks[1::2]) @ noise / len(noise)
    )


def _noise(key: Array, pairs: Int[Array, " pairs"], size: int) -> Float[Array, "pairs size"]:
    return jax.vmap(lambda pair: jax.random.normal(jax.random.fold_in(key, pair), (size,)))(pairs)


@dataclass(frozen=True)
class Es:
    """See `core.contracts.Learner`. Members 2i and 2i + 1 have opposite noise, and play the same case."""

    config: EsConfig
    consumes: ClassVar[Diet] = "returns"
    separates_rewards: ClassVar[bool] = False

    def init(self, key: Array, sizes: Sizes) -> EsState:
        actor = Chooser(sizes, self.config.layers, 1.0, key)
        return EsState(actor, start_descent(actor))

    def actor(self, state: EsState) -> Chooser:
        return state.actor

    def members(self, actor: Chooser, key: Array, numbers: Int[Array, " members"]) -> Chooser:
        """Some of the generation that `key` decides, along a first axis."""
        centre, unravel = ravel_pytree(actor)
        steps = self.config.deviation * (1 - 2 * (numbers % 2))
        return jax.vmap(unravel)(centre + steps[:, None] * _noise(key, numbers // 2, len(centre)))

    def act(
        self, actor: Chooser, carry: Tree, inputs: Inputs, key: Array, step: Array
    ) -> tuple[Tree, Array, Tree]:
        """`actor` is from `members`, one for each row of the inputs."""
        return carry, jax.vmap(Chooser.__call__)(actor, inputs), None

    def update(
        self, state: EsState, batch: Returns, key: Array, rate_scale: Array
    ) -> tuple[EsState, dict[str, Array]]:
        """`key` is the one that `members` had."""
        centre, unravel = ravel_pytree(state.actor)
        direction = ascent(batch, _noise(key, jnp.arange(len(batch) // 2), len(centre)))
        rate = self.config.learning_rate * rate_scale
        actor, moments = descend(state.actor, unravel(-direction), state.moments, rate)
        return EsState(actor, moments), {"gradient_norm": jnp.linalg.norm(direction)}
