"""A compiled environment, an encoder and a learner fused into one program over one state tree."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Learner, Outcome, Task, Tree
from jigwork.core.errors import InputError
from jigwork.learn import replay
from jigwork.learn.policy import Policy, flatten, policy_sizes
from jigwork.learn.supervision import Supervision, start_supervision, supervise
from jigwork.training.episodes import blank, select
from jigwork.training.keys import stream_key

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


class Tally(NamedTuple):
    """What a stretch of iterations did."""

    sums: dict[str, Array]
    counts: dict[str, Array]
    not_finite: dict[str, Array]
    """For each source, the first iteration at which it was NaN or infinite; `NEVER` if none."""


NEVER = 2**31 - 1


class Program:
    """The pure functions of a run. Each iteration steps every environment once and updates once."""

    def __init__(self, config: RunConfig, task: Task) -> None:
        self.training, self.task, self.env = config.training, task, task.env()
        self.learner: Learner = config.learner_config.build()
        self._sampling = config.learner_config
        self._key = stream_key("training", config.seed)
        self._fresh = -(-self.training.envs // EXAMPLE_STRIDE)
        self._replay_length = self._sampling.replay_size // self.training.envs
        if self._replay_length <= 2 * self._sampling.n_step:
            raise InputError(f"{config.learner}.replay_size is too small for {self.training.envs} envs; raise it")
        # Under jit each of these is traced once, however often its shapes are asked for.
        self._reset = jax.jit(jax.vmap(self.env.reset))
        self._iterate = jax.jit(self._iteration)
        self.start = jax.jit(self._start)
        self.advance = jax.jit(self._advance, donate_argnums=0)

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
            (state, new), old = self._iterate(carry[0]), carry[1]
            sums, counts = jax.tree.map(jnp.add, old[:2], new[:2])
            return state, Tally(sums, counts, jax.tree.map(jnp.minimum, old.not_finite, new.not_finite))

        tally = blank(jax.eval_shape(self._iterate, state)[1])
        tally = tally._replace(not_finite=dict.fromkeys(tally.not_finite, jnp.int32(NEVER)))
        return jax.lax.while_loop(lambda carry: carry[0].iteration < until, step, (state, tally))

    def _rate_scale(self, iteration: Array) -> Array:
        """Rises from zero, then falls in a line to `final_rate`."""
        training = self.training
        rise = jnp.minimum(1.0, (iteration + 1) * training.envs / (training.warmup_steps + 1))
        return rise * (1 - (1 - training.final_rate) * iteration / training.iterations)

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
        supervision, encoder_loss = supervise(state.supervision, fresh, keys[3], training.encoder_batch_size, rate)

        losses = losses | {"encoder_loss": encoder_loss}
        tally = _tally(state.iteration, step, outcome.metrics | {"return": worlds.reward}, worlds.final, losses)
        return TrainState(state.iteration + 1, worlds, steps, supervision, learner), tally

    def _collect(self, train: TrainState, key: Array, reset_keys: Array) -> tuple[Worlds, replay.Step, Tree, Outcome]:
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


SOURCES = {
    "truth": "the simulator's state",
    "features": "the encoder's features",
    "action": "the actor's action",
    "reward": "the reward",
}
"""What a NaN can come from besides the losses, in the order that it would spread within an iteration."""


def _tally(iteration: Array, step: replay.Step, metrics: dict[str, Array], ended: Array, losses: dict[str, Array]) -> Tally:
    counted = {name: ended & ~jnp.isnan(value) for name, value in metrics.items() if value.ndim == 1}
    sums = {f"train/{name}": jnp.sum(jnp.where(rows, metrics[name], 0)) for name, rows in counted.items()}
    counts = {f"train/{name}": jnp.sum(rows) for name, rows in counted.items()}
    watched = {name: getattr(step, name) for name in SOURCES} | losses
    return Tally(
        sums | {f"learner/{name}": value for name, value in losses.items()},
        counts | {f"learner/{name}": jnp.int32(1) for name in losses},
        {name: jnp.where(jnp.all(jnp.isfinite(value)), NEVER, iteration) for name, value in watched.items()},
    )
