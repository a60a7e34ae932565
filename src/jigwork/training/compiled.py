"""Training on a compiled environment: one program that acts and one that learns, run side by side.

In a round, one steps the environments `ROUND` times while the other learns from the round before. XLA hardly
shares so small a program among cores, and two compile at once. They keep in step, so a run repeats exactly.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jigwork.core.config import ROUND, RunConfig
from jigwork.core.contracts import Encoder, Learner, Outcome, Task, Tree
from jigwork.core.errors import InputError
from jigwork.learn import replay
from jigwork.learn.policy import Policy, flatten, policy_sizes
from jigwork.learn.supervision import Supervision, start_supervision, supervise
from jigwork.training.episodes import blank, select
from jigwork.training.keys import stream_key
from jigwork.training.tally import NEVER, Tally, tally_episodes, tally_losses, total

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


class Experience(NamedTuple):
    """A round's steps, and the encoder's examples from them, along a first axis."""

    steps: replay.Step
    examples: Tree


class Stores(NamedTuple):
    """What is too large to copy in every round."""

    replay: replay.Replay
    examples: Tree


class TrainState(NamedTuple):
    """All that changes in training, so that resuming equals never having stopped."""

    worlds: Worlds
    unlearned: Experience
    stores: Stores
    supervision: Supervision
    """Its examples are in `stores`."""
    learner: Tree


class Program:
    """The pure functions of a run. For each step of all the environments there is one update."""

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
        # Under jit this is traced once, however often it is used.
        self._reset = jax.jit(jax.vmap(self.env.reset))
        # It runs once, so optimising it would take longer than it saves.
        self._start = jax.jit(self._first_state, compiler_options={"xla_backend_optimization_level": 0})
        shapes, zero = self._start.eval_shape(), np.int32(0)
        # Traced now, so that a user's faulty part shows before any work.
        acting = jax.jit(self._act).trace(shapes.worlds, shapes.supervision.encoder, shapes.learner, zero)
        self.shapes: TrainState = shapes._replace(unlearned=acting.out_info[1])
        self._acting = acting

    def policy(self, state: TrainState) -> Policy:
        return Policy(state.supervision.encoder, self.learner.actor(state.learner))

    def prepare(self, state: TrainState | None) -> TrainState:
        """Compile, and return `state`, or the first one if it is None. Call it before `advance`."""
        _, unlearned, *learned = self.shapes
        with ThreadPoolExecutor(2) as threads:
            acting = threads.submit(self._acting.lower().compile)
            lowered = jax.jit(self._learn, donate_argnums=0).lower(*learned, unlearned, np.int32(0))
            learning = threads.submit(lowered.compile)
            state = state or self._start()
            self._stages = acting.result(), learning.result()
        return state

    def advance(self, state: TrainState, start: int, until: int) -> tuple[TrainState, Tally]:
        """Run the rounds from one iteration to another. It reuses the buffers of `state`."""
        act, learn = (partial(_finish, stage) for stage in self._stages)
        (worlds, unlearned, stores, supervision, learner), tallies = state, []
        if start == 0:
            worlds, unlearned, tally = act(worlds, supervision.encoder, learner, np.int32(0))
            tallies.append(tally)
        with ThreadPoolExecutor(1) as thread:
            for iteration in np.arange(start, until, ROUND, dtype=np.int32):
                acted = thread.submit(act, worlds, supervision.encoder, learner, iteration + ROUND)
                stores, supervision, learner, losses = learn(
                    stores, supervision, learner, unlearned, iteration
                )
                worlds, unlearned, tally = acted.result()
                tallies += [tally, losses]
        return TrainState(worlds, unlearned, stores, supervision, learner), total(tallies)

    def _first_state(self) -> TrainState:
        training = self.training
        keys = jax.random.split(jax.random.fold_in(self._key, NEVER), 2 + training.envs)
        encoder = self.task.encoder(keys[0])
        state = self._reset(keys[2:])
        truth = jax.eval_shape(self.env.truth, jax.tree.map(lambda x: x[0], state))
        sizes = policy_sizes(encoder, sum(x.size for x in jax.tree.leaves(truth)))
        memory = jax.vmap(encoder.start, axis_size=training.envs)()
        capacity = training.encoder_examples // self._fresh * self._fresh
        supervision = start_supervision(encoder, (encoder.start(), truth), capacity)
        return TrainState(
            worlds=Worlds(state, memory, (), jnp.zeros(training.envs, bool), jnp.zeros(training.envs)),
            unlearned=None,  # type: ignore[arg-type]
            stores=Stores(
                replay.empty_replay(self._replay_length, training.envs, sizes), supervision.examples
            ),
            supervision=supervision._replace(examples=None),
            learner=self.learner.init(keys[1], sizes),
        )

    def _rate_scale(self, iteration: Array) -> Array:
        """Rises from zero, then falls along a parabola to `final_rate`."""
        training = self.training
        rise = jnp.minimum(1.0, (iteration + 1) * training.envs / (training.warmup_steps + 1))
        return rise * training.rate_scale(1 - iteration / training.iterations)

    def _keys(self, iteration: Array) -> Array:
        return jax.random.split(jax.random.fold_in(self._key, iteration), 4 + self.training.envs)

    def _act(
        self, worlds: Worlds, encoder: Encoder, learner: Tree, start: Array
    ) -> tuple[Worlds, Experience, Tally]:
        def act(worlds: Worlds, iteration: Array) -> tuple[Worlds, Tree]:
            keys = self._keys(iteration)
            worlds, step, examples, outcome = self._collect(worlds, encoder, learner, keys[0], keys[4:])
            turn = (iteration * self._fresh + jnp.arange(self._fresh)) % self.training.envs
            watched = {"features": step.features, "action": step.action, "reward": step.reward}
            watched["next_state"] = jax.vmap(flatten)(jax.vmap(self.env.truth)(worlds.state))
            tally = tally_episodes(
                iteration, outcome.metrics | {"return": worlds.reward}, worlds.final, watched
            )
            return worlds, (Experience(step, jax.tree.map(lambda x: x[turn], examples)), tally)

        worlds, (experience, tally) = jax.lax.scan(act, worlds, start + jnp.arange(ROUND))
        return worlds, experience, tally

    def _learn(
        self, stores: Stores, supervision: Supervision, learner: Tree, experience: Experience, start: Array
    ) -> tuple[Stores, Supervision, Tree, Tally]:
        training, sampling = self.training, self._sampling

        def learn(carry: Tree, now: tuple[Experience, Array]) -> tuple[Tree, Tally]:
            (steps, supervision, learner), (fresh, iteration) = carry, now
            keys, scale = self._keys(iteration), self._rate_scale(iteration)
            steps = replay.add(steps, fresh.steps)
            batch = replay.sample(steps, keys[1], sampling.batch_size, sampling.n_step, sampling.discount)
            learner, losses = self.learner.update(learner, batch, keys[2], scale)
            supervision, losses["encoder_loss"] = supervise(
                supervision,
                fresh.examples,
                keys[3],
                training.encoder_batch_size,
                training.encoder_rate * scale,
            )
            return (steps, supervision, learner), tally_losses(iteration, losses)

        first = stores.replay, supervision._replace(examples=stores.examples), learner
        (steps, supervision, learner), tally = jax.lax.scan(
            learn, first, (experience, start + jnp.arange(ROUND))
        )
        return Stores(steps, supervision.examples), supervision._replace(examples=None), learner, tally

    def _collect(
        self, worlds: Worlds, encoder: Encoder, learner: Tree, key: Array, reset_keys: Array
    ) -> tuple[Worlds, replay.Step, Tree, Outcome]:
        """Step each environment. One whose episode has ended shows its final observation, then resets."""
        env = self.env
        memory = jax.vmap(encoder.remember)(worlds.memory, jax.vmap(env.observe)(worlds.state))
        features, truth = jax.vmap(encoder.features)(memory), jax.vmap(env.truth)(worlds.state)
        vector = jax.vmap(flatten)(features)
        carry, action = self.learner.act(learner, worlds.carry, vector, key)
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


def _finish(stage: Any, *arguments: Any) -> Any:
    return jax.block_until_ready(stage(*arguments))
