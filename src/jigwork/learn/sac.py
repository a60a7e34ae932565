"""Soft actor-critic (Haarnoja et al., 2018) with a tuned temperature and critics that read the truth."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jigwork.core.contracts import Diet, Inputs, Sizes, Tree
from jigwork.core.errors import InputError
from jigwork.learn.descent import descend, start_descent
from jigwork.learn.networks import Mlp, Senses
from jigwork.learn.replay import Transitions
from jigwork.learn.sac_config import SacConfig

Batch = Float[Array, " batch"]


class Actor(eqx.Module):
    """A Gaussian squashed into [-1, 1]. Called, it gives its most likely action."""

    network: Mlp
    senses: Senses

    def __call__(self, inputs: Inputs) -> Array:
        output = self.network(self.senses(inputs))
        return jnp.tanh(output[..., : output.shape[-1] // 2])

    def sample(self, inputs: Inputs, noise: Array) -> tuple[Array, Array]:
        """The action for standard normal `noise`, and its log-density."""
        return squashed_gaussian(*self.gaussian(inputs), noise)

    def gaussian(self, inputs: Inputs) -> tuple[Array, Array]:
        """The mean and the log of the deviation, before squashing."""
        mean, raw = jnp.split(self.network(self.senses(inputs)), 2, axis=-1)
        return mean, 3 * jnp.tanh(raw + 0.5) - 2


class Critics(eqx.Module):
    networks: tuple[Mlp, Mlp]
    senses: Senses

    def __call__(self, sensed: Array, action: Array) -> Float[Array, "2 batch"]:
        """`sensed` comes from `senses`, which is costly for images and serves more than one action."""
        inputs = jnp.concatenate([sensed, action], axis=-1)
        return jnp.stack([network(inputs)[..., 0] for network in self.networks])


class Weights(NamedTuple):
    actor: Actor
    critics: Critics
    log_temperature: Float[Array, ""]


class SacState(NamedTuple):
    weights: Weights
    target: Critics
    moments: Tree


def squashed_gaussian(mean: Array, log_std: Array, noise: Array) -> tuple[Array, Array]:
    """a = tanh(u) for u = mean + std * noise, and log p(a) = log N(u) - sum log(1 - tanh(u)**2)."""
    u = mean + jnp.exp(log_std) * noise
    log_normal = -(noise**2) / 2 - log_std - math.log(math.tau) / 2
    log_slope = 2 * (math.log(2) - u - jax.nn.softplus(-2 * u))
    return jnp.tanh(u), jnp.sum(log_normal - log_slope, axis=-1)


def critic_loss(
    q_t: Float[Array, "2 batch"],
    r_t: Batch,
    discount_t: Batch,
    q_next: Float[Array, "2 batch"],
    log_p_next: Batch,
    temperature: Array,
) -> Batch:
    """sum_i (Q_i - y)**2 / 2, where y = r + discount * (min_i Q'_i - temperature * log p')."""
    y = r_t + discount_t * (jnp.minimum(*q_next) - temperature * log_p_next)
    return jnp.sum((q_t - jax.lax.stop_gradient(y)) ** 2, axis=0) / 2


def actor_loss(q_t: Float[Array, "2 batch"], log_p_t: Batch, temperature: Array) -> Batch:
    """temperature * log p - min_i Q_i, for an action that the actor draws now."""
    return jax.lax.stop_gradient(temperature) * log_p_t - jnp.minimum(*q_t)


def temperature_loss(log_temperature: Array, log_p_t: Batch, target_entropy: float) -> Batch:
    """log(temperature) * (entropy - target): the temperature rises while there is too little entropy."""
    return log_temperature * (-jax.lax.stop_gradient(log_p_t) - target_entropy)


@dataclass(frozen=True)
class Sac:
    """See `core.contracts.Learner`."""

    config: SacConfig
    consumes: ClassVar[Diet] = "transitions"
    separates_rewards: ClassVar[bool] = False

    def init(self, key: Array, sizes: Sizes) -> SacState:
        if sizes.choices:
            raise InputError("sac needs continuous actions, and these are discrete; use ppo, dqn or es")
        config, keys = self.config, jax.random.split(key, 5)
        plain, privileged = Senses(sizes, keys[3]), Senses(sizes, keys[4], privileged=True)
        actor = Actor(Mlp((plain.width, *config.actor_layers, 2 * sizes.action), keys[0]), plain)
        layers = (privileged.width + sizes.action, *config.critic_layers, 1)
        critics = Critics((Mlp(layers, keys[1]), Mlp(layers, keys[2])), privileged)
        weights = Weights(actor, critics, jnp.log(jnp.float32(config.temperature)))
        return SacState(weights, critics, start_descent(weights))

    def actor(self, state: SacState) -> Actor:
        return state.weights.actor

    def first_carry(self, actor: Actor) -> Tree:
        """The exploring noise, if it lasts."""
        return jnp.zeros(len(actor.network.layers[-1].bias) // 2) if self.config.noise_memory else ()

    def act(
        self, actor: Actor, carry: Tree, inputs: Inputs, key: Array, step: Array
    ) -> tuple[Tree, Array, Tree]:
        config, (mean, log_std) = self.config, actor.gaussian(inputs)
        noise = jax.random.normal(key, mean.shape)
        if config.noise_memory:
            kept = 1 - 1 / np.resize(np.array(config.noise_memory, np.float32), len(mean))[:, None]
            carry = noise = kept * carry + np.sqrt(1 - kept**2) * noise
        if config.exploration_steps:
            log_std = jnp.maximum(log_std, jnp.log(jnp.maximum(1 - step / config.exploration_steps, 1e-6)))
        return carry, squashed_gaussian(mean, log_std, noise)[0], None

    def update(
        self, state: SacState, batch: Transitions, key: Array, rate_scale: Array
    ) -> tuple[SacState, dict[str, Array]]:
        noise = jax.random.normal(key, (2, *batch.action.shape))
        gradient, figures = jax.grad(self.loss, has_aux=True)(state.weights, state.target, batch, noise)
        weights, moments = descend(
            state.weights, gradient, state.moments, self.config.learning_rate * rate_scale
        )
        target = optax.incremental_update(weights.critics, state.target, self.config.target_rate)
        return SacState(weights, target, moments), figures

    def loss(
        self, weights: Weights, target: Critics, batch: Transitions, noise: Array
    ) -> tuple[Array, dict[str, Array]]:
        """The sum of the three losses. Each reaches only its own weights, so one gradient serves all."""
        temperature = jnp.exp(weights.log_temperature)
        next_action, log_p_next = weights.actor.sample(batch.next, noise[1])
        q_next = target(target.senses(batch.next), next_action)
        sensed = weights.critics.senses(batch.now)
        q_taken = weights.critics(sensed, batch.action)
        action, log_p = weights.actor.sample(batch.now, noise[0])
        q_drawn = jax.lax.stop_gradient(weights.critics)(jax.lax.stop_gradient(sensed), action)
        target_entropy = self.config.target_entropy * action.shape[-1]

        def mean(values: Batch) -> Array:
            return jnp.mean(batch.weight * values)

        losses = {
            "critic_loss": mean(
                critic_loss(q_taken, batch.reward, batch.discount, q_next, log_p_next, temperature)
            ),
            "actor_loss": mean(actor_loss(q_drawn, log_p, temperature)),
            "temperature_loss": mean(temperature_loss(weights.log_temperature, log_p, target_entropy)),
        }
        return sum(losses.values(), jnp.zeros(())), losses | {
            "temperature": temperature,
            "entropy": mean(-log_p),
        }
