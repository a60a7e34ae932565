"""Proximal policy optimisation (Schulman et al., 2017), with a critic that reads the truth.

Steps come from weights that are a round or more old. So the clip is around the weights at the start of the
update, and an importance weight makes up for the older ones (Hilton et al., 2021).
"""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jigwork.core.contracts import Diet, Inputs, Sizes, Tree
from jigwork.learn.chooser import Chooser
from jigwork.learn.descent import descend, start_descent
from jigwork.learn.networks import Mlp
from jigwork.learn.ppo_config import PpoConfig
from jigwork.learn.replay import Step

Series = Float[Array, "time envs"]
Flags = Bool[Array, "time envs"]
Batch = Float[Array, " batch"]
MOST_IMPORTANCE = 2.0
FAINTEST = 0.03
"""Advantages that vary by less are not scaled up. Until a sparse reward is found, they are only noise."""


class Weights(NamedTuple):
    actor: Chooser
    critic: Mlp

    def __call__(self, inputs: Inputs) -> tuple[Array, Batch]:
        """The actor's output, and the value. They share the convolutions, which are most of the work."""
        sensed = self.actor.network.senses(inputs)
        known = sensed
        if self.actor.is_ranking:
            allowed = True if inputs.mask is None else inputs.mask[:, 0, :, None]
            counts = jnp.broadcast_to(allowed, (*sensed.shape[:-1], 1))
            known = jnp.sum(jnp.where(counts, sensed, 0), axis=1) / jnp.maximum(jnp.sum(counts, axis=1), 1)
        if inputs.truth is not None:
            known = jnp.concatenate([known, inputs.truth], axis=-1)
        return self.actor.head(sensed), self.critic(known)[:, 0]


class PpoState(NamedTuple):
    weights: Weights
    moments: Tree


class Samples(NamedTuple):
    """Rows of zero `weight` are not transitions."""

    inputs: Inputs
    action: Array
    log_p: Batch
    advantage: Batch
    target: Batch
    weight: Batch
    importance: Batch


def surprises(r_t: Series, v_t: Series, terminated: Flags, discount: float) -> Series:
    """d_t = r_t + discount * v_t+1 - v_t.

    Only a termination drops v_t+1: after a time limit the final observation is bootstrapped from.
    """
    return r_t + discount * jnp.where(terminated, 0, jnp.roll(v_t, -1, axis=0)) - v_t


def advantages(
    r_t: Series, v_t: Series, terminated: Flags, final: Flags, discount: float, trace: float
) -> Series:
    """A_t = d_t + discount * trace * A_t+1, and zero at a final step. The last must be marked as one."""
    d_t = surprises(r_t, v_t, terminated, discount)

    def back(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        advantage = jnp.where(now[1], 0, now[0] + discount * trace * later)
        return advantage, advantage

    return jax.lax.scan(back, jnp.zeros_like(d_t[0]), (d_t, final), reverse=True)[1]


def best_level(r_t: Series, v_t: Series, terminated: Flags, final: Flags, discount: float) -> Array:
    """The number that, added to every value, makes the mean of d_t zero.

    The critic need then learn only how states differ. While it climbed to the level itself, its errors
    would pass for advantages.
    """
    d_t = surprises(r_t, v_t, terminated, discount)
    leak_t = jnp.where(terminated, 1, 1 - discount)
    return jnp.sum(jnp.where(final, 0, d_t)) / jnp.maximum(jnp.sum(jnp.where(final, 0, leak_t)), 1)


def clipped_loss(ratio: Batch, advantage: Batch, clip: float) -> Batch:
    """-min(ratio * A, clip(ratio, 1 - clip, 1 + clip) * A)."""
    return -jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)


@dataclass(frozen=True)
class Ppo:
    """See `core.contracts.Learner`."""

    config: PpoConfig
    consumes: ClassVar[Diet] = "rollouts"
    separates_rewards: ClassVar[bool] = False

    def init(self, key: Array, sizes: Sizes) -> PpoState:
        config, keys = self.config, jax.random.split(key)
        actor = Chooser(sizes, config.actor_layers, config.deviation, keys[0])
        known = actor.network.senses.width + sizes.truth
        weights = Weights(actor, Mlp((known, *config.critic_layers, 1), keys[1]))
        # Random values would pass for advantages, and steer the policy before any reward has.
        weights = eqx.tree_at(lambda w: w.critic.layers[-1].weight, weights, replace_fn=jnp.zeros_like)
        return PpoState(weights, start_descent(weights))

    def actor(self, state: PpoState) -> Chooser:
        return state.weights.actor

    def act(
        self, actor: Chooser, carry: Tree, inputs: Inputs, key: Array, step: Array
    ) -> tuple[Tree, Array, Tree]:
        output = actor.output(inputs)
        action = actor.sample(output, inputs.mask, key)
        return carry, action, actor.assess(output, inputs.mask, action)[0]

    def update(
        self, state: PpoState, batch: Step, key: Array, rate_scale: Array, holds_actor: Array | None = None
    ) -> tuple[PpoState, dict[str, Array]]:
        """`batch` is a rollout, [time, envs]. While it `holds_actor`, only the critic changes."""
        config, samples = self.config, self.samples(state.weights, batch)
        count = len(samples.weight)
        size = min(config.batch_size, count)

        def learn(state: PpoState, chosen: Array) -> tuple[PpoState, dict[str, Array]]:
            some = jax.tree.map(lambda x: x.at[chosen].get(mode="promise_in_bounds"), samples)
            gradient, figures = jax.grad(self.loss, has_aux=True)(state.weights, some)
            rate = config.learning_rate * rate_scale
            weights, moments = descend(state.weights, gradient, state.moments, rate)
            if holds_actor is not None:
                actor = jax.tree.map(partial(jnp.where, holds_actor), state.weights.actor, weights.actor)
                weights = weights._replace(actor=actor)
            return PpoState(weights, moments), figures

        # Drawn with replacement, since a shuffle is a sort, which is slow to compile.
        chosen = jax.random.bits(key, (config.epochs * (count // size), size)) % count
        state, figures = jax.lax.scan(learn, state, chosen)
        return state, {name: values[-1] for name, values in figures.items()}

    def samples(self, weights: Weights, rollout: Step) -> Samples:
        """A rollout's steps along one axis, with normalised advantages."""
        config, final = self.config, rollout.final.at[-1].set(True)
        steps = jax.tree.map(lambda x: x.reshape(final.size, *x.shape[2:]), rollout)
        (output, value), weight = weights(steps.inputs), 1.0 - final.ravel()
        log_p = weights.actor.assess(output, steps.mask, steps.action)[0]
        series = rollout.reward, value.reshape(final.shape), rollout.terminated, final
        level = best_level(*series, config.discount)
        advantage = advantages(
            series[0], series[1] + level, *series[2:], config.discount, config.trace
        ).ravel()
        shares = weight / jnp.maximum(jnp.sum(weight), 1)
        centred = advantage - shares @ advantage
        normalised = centred * jax.lax.rsqrt(shares @ centred**2 + FAINTEST**2)
        importance = jnp.minimum(jnp.exp(log_p - steps.note), MOST_IMPORTANCE)
        return Samples(steps.inputs, steps.action, log_p, normalised, value + advantage, weight, importance)

    def loss(self, weights: Weights, batch: Samples) -> tuple[Array, dict[str, Array]]:
        (output, value), config = weights(batch.inputs), self.config
        log_p, entropy = weights.actor.assess(output, batch.inputs.mask, batch.action)
        shift = jnp.minimum(log_p - batch.log_p, 10)
        ratio = jnp.exp(shift)
        each = {
            "actor_loss": batch.importance * clipped_loss(ratio, batch.advantage, config.clip),
            "critic_loss": (value - batch.target) ** 2 / 2,
            "entropy": entropy,
            "divergence": ratio - 1 - shift,
        }
        means = dict(zip(each, jnp.mean(batch.weight * jnp.stack(list(each.values())), axis=1), strict=True))
        # The clip only removes the gain of going far. Momentum and other steps' gains still carry it there.
        is_far = means["divergence"] > config.most_divergence
        acting = jnp.where(
            is_far, means["divergence"], means["actor_loss"] - config.entropy * means["entropy"]
        )
        return acting + means["critic_loss"], means
