"""A compiled environment, an encoder and a learner fused into one program over one state tree."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Learner, Outcome, Task, Tree
from jigwork.core.errors import InputError
from jigwork.learn import replay
from jigwork.learn.policy import Policy, flatten, policy_sizes
from jigwork.learn.supervision import Supervision, start_supervision, supervise
from jigwork.training.episodes import blank, select
from jigwork.training.keys import stream_key
from jigwork.training.tally import NEVER, Tally, merge, no_tally, tally_iteration

EXAMPLE_STRIDE = 4
"""Each environment gives the encoder an example this often; neighbouring steps teach it little more."""


class Worlds(NamedTuple):
    """The environments, along a first axis."""

    state: Tree
    memory: Tree
    carry: Tree
    final: Bool[Array, " envs"]
    """Whether `state` is the last of its episode."""
    reward: Float[Array, " envs"]
    """The episode's, so far."""


class TrainState(NamedTuple):
    """All that changes in training, so that resuming equals never having stopped."""

    iteration: Int[Array, ""]
    worlds: Worlds
    replay: replay.Replay
    supervision: Supervision
    learner: Tree


class Program:
    """The pure functions of a run. Each iteration steps every environment once and updates once."""

    def __init__(self, config: RunConfig, task: Task) -> None:
        self.training, self.task = config.training, task
        self.env, self.validation_env = task.env(training=True), task.env()
        self.learner: Learner = config.learner_config.build()
        self._sampling = config.learner_config
        self._key = stream_key("training", config.seed)
        self._fresh = -(-self.training.envs // EXAMPLE_STRIDE)
        self._replay_length = self._sampling.replay_size // self.training.envs
        if self._replay_length <= 2 * self._sampling.n_step:
            raise InputError(
                f"{config.learner}.replay_size is too small for {self.training.envs} envs; raise it"
            )
        # Under jit each of these is traced once, however often its shapes are asked for.
        self._reset = jax.jit(jax.vmap(self.env.reset))
        self._iterate = jax.jit(self._iteration)
        # It runs once, so optimising it would take longer than it saves.
        self.start = jax.jit(self._start, compiler_options={"xla_backend_optimization_level": 0})
        self.shapes: TrainState = self.start.eval_shape()
        # A user's faulty part shows here, before any work.
        self._traced = jax.jit(self._advance, donate_argnums=0).trace(self.shapes, np.int32(0))

    def compile(self) -> Callable[[TrainState, np.int32], tuple[TrainState, Tally]]:
        """The function that runs a state on until an iteration. It reuses that state's buffers."""
        return self._traced.lower().compile()

    def policy(self, state: TrainState) -> Policy:
        return Policy(state.supervision.encoder, self.learner.actor(state.learner))

    def _start(self) -> TrainState:
        training = self.training
        keys = jax.random.split(jax.random.fold_in(self._key, NEVER), 2 + training.envs)
        encoder = self.task.encoder(keys[0])
        state = self._reset(keys[2:])
        truth = jax.eval_shape(self.env.truth, jax.tree.map(lambda x: x[0], state))
        sizes = policy_sizes(encoder, sum(x.size for x in jax.tree.leaves(truth)))
        memory = jax.vmap(encoder.start, axis_size=training.envs)()
        capacity = training.encoder_examples // self._fresh * self._fresh
        return TrainState(
            iteration=jnp.int32(0),
            worlds=Worlds(state, memory, (), jnp.zeros(training.envs, bool), jnp.zeros(training.envs)),
            replay=replay.empty_replay(self._replay_length, training.envs, sizes),
            supervision=start_supervision(encoder, (encoder.start(), truth), capacity),
            learner=self.learner.init(keys[1], sizes),
        )

    def _advance(self, state: TrainState, until: Array) -> tuple[TrainState, Tally]:
        def step(carry: tuple[TrainState, Tally]) -> tuple[TrainState, Tally]:
            state, tally = self._iterate(carry[0])
            return state, merge(carry[1], tally)

        start = state, no_tally(jax.eval_shape(self._iterate, state)[1])
        return jax.lax.while_loop(lambda carry: carry[0].iteration < until, step, start)

    def _rate_scale(self, iteration: Array) -> Array:
        """Rises from zero, then falls along a parabola to `final_rate`."""
        training = self.training
        rise = jnp.minimum(1.0, (iteration + 1) * training.envs / (training.warmup_steps + 1))
        return rise * training.rate_scale(1 - iteration / training.iterations)

    def _iteration(self, state: TrainState) -> tuple[TrainState, Tally]:
        training, sampling = self.training, self._sampling
        keys = jax.random.split(jax.random.fold_in(self._key, state.iteration), 4 + training.envs)
        worlds, step, examples, outcome = self._collect(state, keys[0], keys[4:])
        rate_scale = self._rate_scale(state.iteration)

        steps = replay.add(state.replay, step)
        batch = replay.sample(steps, keys[1], sampling.batch_size, sampling.n_step, sampling.discount)
        learner, losses = self.learner.update(state.learner, batch, keys[2], rate_scale)

        turn = (state.iteration * self._fresh + jnp.arange(self._fresh)) % training.envs
        fresh = jax.tree.map(lambda x: x[turn], examples)
        rate = training.encoder_rate * rate_scale
        supervision, encoder_loss = supervise(
            state.supervision, fresh, keys[3], training.encoder_batch_size, rate
        )

        watched = {"features": step.features, "action": step.action, "reward": step.reward}
        watched["next_state"] = jax.vmap(flatten)(jax.vmap(self.env.truth)(worlds.state))
        episodes = outcome.metrics | {"return": worlds.reward}
        tally = tally_iteration(
            state.iteration, episodes, worlds.final, losses | {"encoder_loss": encoder_loss}, watched
        )
        return TrainState(state.iteration + 1, worlds, steps, supervision, learner), tally

    def _collect(
        self, train: TrainState, key: Array, reset_keys: Array
    ) -> tuple[Worlds, replay.Step, Tree, Outcome]:
        """Step each environment. One whose episode has ended shows its final observation, then resets."""
        env, encoder, worlds = self.env, train.supervision.encoder, train.worlds
        memory = jax.vmap(encoder.remember)(worlds.memory, jax.vmap(env.observe)(worlds.state))
        features, truth = jax.vmap(encoder.features)(memory), jax.vmap(env.truth)(worlds.state)
        vector = jax.vmap(flatten)(features)
        carry, action = self.learner.act(train.learner, worlds.carry, vector, key)
        next_memory, command = jax.vmap(encoder.command)(memory, features, action)
        state, outcome = jax.vmap(env.step)(worlds.state, command)

        final = worlds.final
        reward = jnp.where(final, 0.0, outcome.reward)
        step = replay.Step(vector, jax.vmap(flatten)(truth), action, reward, outcome.terminated, final)
        worlds = Worlds(
            state=select(final, self._reset(reset_keys), state),
            memory=select(final, encoder.start(), next_memory),
            carry=select(final, blank(carry), carry),
            final=(outcome.terminated | outcome.truncated) & ~final,
            reward=jnp.where(final, 0.0, worlds.reward + reward),
        )
        return worlds, step, (memory, truth), outcome
