"""Double DQN (van Hasselt et al., 2016), with a value for each reward and one choice by their weighted sum.

An action of several choices is worth the sum of their values, so each can be chosen alone.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from jigwork.core.contracts import Diet, Inputs, Sizes, Tree
from jigwork.core.errors import InputError
from jigwork.learn.chooser import Mask, best, draw, pick
from jigwork.learn.descent import descend, start_descent
from jigwork.learn.dqn_config import DqnConfig
from jigwork.learn.grid_network import GridNetwork
from jigwork.learn.networks import Network
from jigwork.learn.replay import Transitions

Values = Float[Array, "... rewards action choices"]


class QNetwork(eqx.Module):
    """Called, it gives the best action that the mask allows."""

    network: Network | GridNetwork
    sizes: Sizes = eqx.field(static=True)

    def __call__(self, inputs: Inputs) -> Int[Array, "... action"]:
        return greedy(self.values(inputs), self.sizes.reward_weights, inputs.mask)

    def values(self, inputs: Inputs) -> Values:
        """The state's value, plus each choice's lead over the mean (Wang et al., 2016).

        On a grid, where many choices are never allowed and their mean says nothing, each has its own.
        """
        output, sizes = self.network(inputs), self.sizes
        if sizes.is_grid:
            by_choice = output.reshape(*output.shape[:-3], sizes.choices, -1)
            return jnp.swapaxes(by_choice, -1, -2)[..., None, :]
        output = output.reshape(*output.shape[:-1], -1, sizes.action, sizes.choices + 1)
        return output[..., :1] + output[..., 1:] - jnp.mean(output[..., 1:], axis=-1, keepdims=True)


class DqnState(NamedTuple):
    online: QNetwork
    target: QNetwork
    moments: Tree


def greedy(q: Values, weights: tuple[float, ...], mask: Mask) -> Int[Array, "... action"]:
    """argmax_a sum_k w_k Q_k(a), over the allowed a."""
    return best(jnp.sum(q * jnp.array(weights)[:, None, None], axis=-3), mask)


def double_q_target(
    r_t: Float[Array, "batch rewards"],
    discount_t: Float[Array, " batch"],
    q_next_online: Values,
    q_next_target: Values,
    weights: tuple[float, ...],
    mask_next: Mask,
) -> Float[Array, "batch rewards"]:
    """y_k = r_k + discount * Q'_k(a), where the online network chooses one a for all the rewards."""
    return r_t + discount_t[:, None] * pick(q_next_target, greedy(q_next_online, weights, mask_next)[:, None])


@dataclass(frozen=True)
class Dqn:
    """See `core.contracts.Learner`."""

    config: DqnConfig
    consumes: ClassVar[Diet] = "transitions"
    separates_rewards: ClassVar[bool] = True

    def init(self, key: Array, sizes: Sizes) -> DqnState:
        if not sizes.choices:
            raise InputError("dqn needs discrete actions, and these are continuous; use sac, ppo or es")
        online = QNetwork(self._network(key, sizes), sizes._replace(truth=0))
        return DqnState(online, online, start_descent(online))

    def _network(self, key: Array, sizes: Sizes) -> Network | GridNetwork:
        config, rewards = self.config, len(sizes.reward_weights)
        if not sizes.is_grid:
            return Network(sizes, config.layers, rewards * sizes.action * (sizes.choices + 1), key)
        ((rows, columns, planes),) = sizes.images
        outputs = rewards * sizes.choices // (rows * columns)
        return GridNetwork(planes, config.channels, config.blocks, config.kernel, outputs, key)

    def actor(self, state: DqnState) -> QNetwork:
        return state.online

    def act(
        self, actor: QNetwork, carry: Tree, inputs: Inputs, key: Array, step: Array
    ) -> tuple[Tree, Array, Tree]:
        config, keys, action = self.config, jax.random.split(key), actor(inputs)
        chance = jnp.maximum(1 - step / config.exploration_steps, config.exploration)
        random = draw(jnp.zeros((*action.shape, actor.sizes.choices)), inputs.mask, keys[0])
        return carry, jnp.where(jax.random.uniform(keys[1], (len(action), 1)) < chance, random, action), None

    def update(
        self, state: DqnState, batch: Transitions, key: Array, rate_scale: Array
    ) -> tuple[DqnState, dict[str, Array]]:
        online, config = state.online, self.config
        y = double_q_target(
            batch.reward.reshape(len(batch.reward), -1),
            batch.discount,
            online.values(batch.next),
            state.target.values(batch.next),
            online.sizes.reward_weights,
            batch.next.mask,
        )

        def loss(online: QNetwork) -> Array:
            q = pick(online.values(batch.now), batch.action[:, None])
            return jnp.mean(batch.weight[:, None] * (q - y) ** 2) / 2

        value, gradient = jax.value_and_grad(loss)(online)
        online, moments = descend(online, gradient, state.moments, config.learning_rate * rate_scale)
        target = optax.incremental_update(online, state.target, config.target_rate)
        return DqnState(online, target, moments), {"critic_loss": value}
