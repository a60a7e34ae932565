"""How a run acts and learns, as pure functions that are the same for every kind of environment."""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Controller, Inputs, Learner, Task, Tree
from jigwork.core.errors import InputError
from jigwork.core.spaces import TRUTH
from jigwork.learn import replay
from jigwork.learn.normaliser import Scales, measured, normalise
from jigwork.learn.policy import Policy, as_inputs, flatten
from jigwork.learn.replay import Step
from jigwork.learn.supervision import Supervision, example_shapes, start_supervision, supervise
from jigwork.training.episodes import select, worth
from jigwork.training.keys import stream_key
from jigwork.training.tally import NEVER, Tally, tally_losses
from jigwork.training.teachers import find_teacher

EXAMPLE_STRIDE = 4
"""Each environment gives the encoder an example this often; neighbouring steps teach it little more."""


class Mind(NamedTuple):
    """What is carried from step to step of an episode, for each environment."""

    memory: Tree
    carry: Tree
    teacher: Tree


class Experience(NamedTuple):
    """A round's steps, and the encoder's examples from them, along a first axis."""

    steps: Step
    examples: Tree = None


class Stores(NamedTuple):
    """What is too large to copy in every round."""

    replay: replay.Replay | None
    examples: Tree


class Learned(NamedTuple):
    supervision: Supervision
    """Its examples are in `Stores`."""
    learner: Tree
    scales: Scales | None


class TrainState(NamedTuple):
    """All that changes in training, so that resuming equals never having stopped. Only a compiled
    environment has the first two; other kinds restart their open episodes."""

    worlds: Tree
    unlearned: Experience | None
    stores: Stores
    supervision: Supervision
    learner: Tree
    scales: Scales | None

    @property
    def learned(self) -> Learned:
        return Learned(self.supervision, self.learner, self.scales)


class Agent:
    """A task's encoder and a learner, put together. An iteration is one step of all the environments."""

    def __init__(self, config: RunConfig, task: Task) -> None:
        self.config, self.training, self.task = config, config.training, task
        self.learner: Learner = config.learner_config.build()
        self.key, self.weights = stream_key("training", config.seed), task.reward_weights
        self.teacher: Controller | None = None
        if self.learner.consumes == "demonstrations":
            self.teacher = find_teacher(config, task)

    def keys(self, iteration: Array | int, count: int) -> Array:
        return jax.random.split(jax.random.fold_in(self.key, iteration), count)

    def first(self, truth: Tree = ()) -> Learned:
        """What is learned at the start. `truth` has the shapes of one environment's."""
        keys = self.keys(NEVER, 2)
        encoder = self.task.encoder(keys[0])
        size = sum(part.size for part in jax.tree.leaves(truth))
        sizes = encoder.sizes._replace(truth=size, reward_weights=self.weights)
        scales = Scales.empty(sizes) if self.training.normalise else None
        return Learned(start_supervision(encoder), self.learner.init(keys[1], sizes), scales)

    def policy(self, learned: Learned) -> Policy:
        normaliser = learned.scales.features if learned.scales else None
        return Policy(learned.supervision.encoder, self.learner.actor(learned.learner), normaliser)

    def first_mind(self, policy: Policy, envs: int) -> Mind:
        def start() -> Mind:
            carry = self.learner.first_carry(policy.actor) if hasattr(self.learner, "first_carry") else ()
            return Mind(policy.start(), carry, self.teacher.start() if self.teacher else ())

        return jax.vmap(start, axis_size=envs)()

    def forget(self, policy: Policy, mind: Mind, fresh: Bool[Array, " envs"]) -> Mind:
        """`mind`, with that of a new episode where `fresh`."""
        return select(fresh, self.first_mind(policy, len(fresh)), mind)

    def act(
        self,
        policy: Policy,
        mind: Mind,
        observation: Tree,
        truth: Tree,
        key: Array,
        step: Array,
        told: Tree = None,
    ) -> tuple[Mind, Step, Tree, Tree]:
        """The next mind, the step without its outcome, the action in the task's units, and the encoder's
        examples. All have the environments along a first axis. A teacher observes what it is `told`,
        if anything."""
        encoder, taught = policy.encoder, mind.teacher
        memory = jax.vmap(encoder.remember)(mind.memory, observation)
        features = jax.vmap(encoder.features)(memory)
        inputs: Inputs = jax.vmap(as_inputs)(features)
        if jax.tree.leaves(truth):
            inputs = inputs._replace(truth=jax.vmap(flatten)(truth))
        if self.teacher:
            taught, advice = jax.vmap(self.teacher.__call__)(taught, observation if told is None else told)
            inputs = inputs._replace(advice=jax.vmap(encoder.label)(advice))
        scaled = normalise(policy.normaliser, inputs)
        carry, action, note = self.learner.act(policy.actor, mind.carry, scaled, key, step)
        next_memory, command = jax.vmap(encoder.command)(memory, features, action)
        outcome: Tree = dict.fromkeys(("reward", "terminated", "final"))
        taken = Step(**inputs._asdict(), **outcome, action=action, note=note)
        examples = (memory, truth) if jax.tree.leaves(encoder) else None
        return Mind(next_memory, carry, taught), taken, command, examples

    def act_on_host(
        self, policy: Policy, mind: Mind, shown: dict[str, Array], key: Array, step: Array
    ) -> tuple[Mind, Step, Tree, Tree]:
        """`act`, on what a tick shows. Its truth is kept from every policy, even from one that teaches."""
        seen = {name: values for name, values in shown.items() if name != TRUTH}
        told = seen if isinstance(self.teacher, Policy) else shown
        return self.act(policy, mind, seen, shown.get(TRUTH, ()), key, step, told)

    def some_examples(self, examples: Tree, iteration: Array) -> Tree:
        """Those whose turn it is."""

        def some(values: Array) -> Array:
            count = -(-len(values) // EXAMPLE_STRIDE)
            return values[(iteration * count + jnp.arange(count)) % len(values)]

        return jax.tree.map(some, examples)

    def store_shapes(self, experience: Experience, ticks: int) -> Stores:
        """The shapes of the stores for rounds like `experience`. They start as zeros."""
        config, shapes = self.config.learner_config, jax.tree.map(_one_row, experience)
        examples = example_shapes(shapes.examples, self.training.encoder_examples)
        if self.learner.consumes not in ("transitions", "demonstrations"):
            return Stores(None, examples)
        rows, lanes = experience.steps.final.shape
        like = shapes.steps
        if not self.learner.separates_rewards:
            like = like._replace(reward=jax.ShapeDtypeStruct((lanes,), np.float32))
        row_bytes = sum(math.prod(x.shape) * x.dtype.itemsize for x in jax.tree.leaves(like))
        length = min(config.replay_size // lanes, int(self.training.replay_gigabytes * 2**30 / row_bytes))
        if length <= max(2 * config.n_step, rows // ticks):
            raise InputError(
                f"replay is too small for {self.training.envs} envs; raise {self.config.learner}.replay_size "
                "or training.replay_gigabytes"
            )
        return Stores(replay.replay_shapes(length - length % (rows // ticks), like), examples)

    def rate_scale(self, iteration: Array) -> Array:
        """Rises from zero, then falls along a parabola to `final_rate`."""
        training = self.training
        rise = jnp.minimum(1.0, (iteration + 1) * training.envs / (training.warmup_steps + 1))
        return rise * training.rate_scale(1 - iteration / training.iterations)

    def learn(
        self, stores: Stores, learned: Learned, experience: Experience, start: Array, ticks: int
    ) -> tuple[Stores, Learned, list[Tally]]:
        """Learn from a round that began at iteration `start`. It enters replay in `ticks` equal parts."""
        (supervision, learner, scales), steps = learned, experience.steps
        summed = worth(steps.reward, self.weights)
        if scales:
            real = 1.0 - steps.final
            scales = Scales(
                measured(scales.features, steps.features, real, steps.mask),
                measured(scales.reward, summed[..., None], real),
            )
        if not self.learner.separates_rewards:
            steps = steps._replace(reward=summed)

        def tick(carry: Tree, now: tuple[Step | None, Tree, Array]) -> tuple[Tree, Tally]:
            (ring, supervision, learner), (fresh, examples, iteration) = carry, now
            keys, scale = self.keys(iteration, 4), self.rate_scale(iteration)
            figures: dict[str, Array] = {}
            if fresh is not None:
                ring, count = replay.add(ring, fresh), self.training.updates * self.training.round // ticks
                learner, figures = self._replay(ring, learner, scales, keys, scale, count)
            if examples is not None:
                supervision, figures["encoder_loss"] = self.supervise(supervision, examples, keys[3], scale)
            return (ring, supervision, learner), tally_losses(iteration, figures)

        ring, supervision, tallies = stores.replay, supervision._replace(examples=stores.examples), []
        if ring or experience.examples:
            parts = jax.tree.map(lambda x: x.reshape(ticks, -1, *x.shape[1:]), steps) if ring else None
            (ring, supervision, learner), tally = jax.lax.scan(
                tick, (ring, supervision, learner), (parts, experience.examples, start + jnp.arange(ticks))
            )
            tallies.append(tally)
        if self.learner.consumes == "rollouts":
            inputs, key = _normalised(scales, steps.inputs), self.keys(start, 4)[2]
            rollout = steps._replace(**inputs._asdict(), reward=_scaled(scales, steps.reward))
            update: Any = self.learner.update
            if share := getattr(self.config.learner_config, "critic_share", 0):
                update = partial(update, holds_actor=start < share * self.training.iterations)
            learner, figures = update(learner, rollout, key, self.rate_scale(start))
            tallies.append(jax.tree.map(lambda x: x[None], tally_losses(start, figures)))
        learned = Learned(supervision._replace(examples=None), learner, scales)
        return Stores(ring, supervision.examples), learned, tallies

    def supervise(
        self, state: Supervision, fresh: Tree, key: Array, scale: Array
    ) -> tuple[Supervision, Array]:
        training = self.training
        return supervise(state, fresh, key, training.encoder_batch_size, training.encoder_rate * scale)

    def _replay(
        self, ring: replay.Replay, learner: Tree, scales: Scales | None, keys: Array, scale: Array, count: int
    ) -> tuple[Tree, dict[str, Array]]:
        """Make `count` updates, and give the figures of the last."""
        config = self.config.learner_config

        def update(learner: Tree, keys: Array) -> tuple[Tree, dict[str, Array]]:
            batch = replay.sample(ring, keys[0], config.batch_size, config.n_step, config.discount)
            now, then = (_normalised(scales, inputs) for inputs in (batch.now, batch.next))
            batch = batch._replace(now=now, next=then, reward=_scaled(scales, batch.reward))
            return self.learner.update(learner, batch, keys[1], scale)

        if count == 1:
            return update(learner, keys[1:3])
        learner, figures = jax.lax.scan(update, learner, jax.random.split(keys[1], (count, 2)))
        return learner, {name: values[-1] for name, values in figures.items()}


def zeros(shapes: Tree) -> Tree:
    """Arrays of these shapes, made by way of the host, since `jnp.zeros` would compile a program for each."""
    return jax.device_put(jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes), may_alias=False)


def _one_row(x: jax.ShapeDtypeStruct) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(x.shape[1:], x.dtype)


def _normalised(scales: Scales | None, inputs: Inputs) -> Inputs:
    return normalise(scales.features, inputs) if scales else inputs


def _scaled(scales: Scales | None, reward: Array) -> Array:
    return reward * scales.reward_factor if scales else reward
