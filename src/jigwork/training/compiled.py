"""Training on a compiled environment: one program that acts and one that learns, run side by side.

In a round, one steps the environments while the other learns from the round before. XLA hardly shares so
small a program among cores, and two compile at once. They keep in step, so a run repeats exactly.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jigwork.core.contracts import CompiledEnv, Outcome, Tree
from jigwork.learn.policy import Policy, flatten
from jigwork.learn.replay import Step
from jigwork.training.agent import Agent, Experience, Learned, Mind, TrainState, zeros
from jigwork.training.compiling import UNOPTIMISED
from jigwork.training.episodes import select, worth
from jigwork.training.loop import Hurry, Stretch
from jigwork.training.program import STRETCH
from jigwork.training.scoring import Scoring
from jigwork.training.tally import NEVER, Tally, summarise, tally_episodes


class Worlds(NamedTuple):
    """The environments and their `Mind`, along a first axis."""

    state: Tree
    memory: Tree
    carry: Tree
    teacher: Tree
    final: Bool[Array, " envs"]
    """Whether `state` is the last of its episode."""
    reward: Float[Array, " envs"]
    """The episode's, so far."""


class CompiledProgram:
    """See `training.program.Program`."""

    def __init__(self, agent: Agent, env: CompiledEnv) -> None:
        self._agent, self._env, self._training = agent, env, agent.training
        # Under jit this is traced once, however often it is used.
        self._reset = jax.jit(jax.vmap(env.reset))
        self._first = jax.jit(self._first_state, compiler_options=UNOPTIMISED)
        worlds, learned = self._first.eval_shape()
        # Traced now, so that a user's faulty part shows before any work.
        self._acting = jax.jit(self._act).trace(worlds, agent.policy(learned), np.int32(0))
        experience = self._acting.out_info[1]
        stores = agent.store_shapes(experience, self._training.round)
        self.shapes = TrainState(worlds, experience, stores, *learned)

    def first(self) -> TrainState:
        worlds, learned = self._first()
        return TrainState(worlds, None, zeros(self.shapes.stores), *learned)

    def start(self, state: TrainState | None, step: int, scoring: Scoring | None) -> None:
        shapes, self._iteration = self.shapes, step // self._training.envs
        learn = jax.jit(partial(self._agent.learn, ticks=self._training.round), donate_argnums=0)
        with ThreadPoolExecutor(2) as threads:
            acting = threads.submit(self._acting.lower().compile)
            lowered = learn.lower(shapes.stores, shapes.learned, shapes.unlearned, np.int32(0))
            learning = threads.submit(lowered.compile)
            self._state, self._stages = state or self.first(), (acting.result(), learning.result())

    def advance(self, hurry: Hurry) -> Stretch:
        training, policy = self._training, self._agent.policy
        act, learn = (partial(_finish, stage) for stage in self._stages)
        (worlds, unlearned, stores, *_), learned, tallies = self._state, self._state.learned, []
        if unlearned is None:
            worlds, unlearned, tally = act(worlds, policy(learned), np.int32(0))
            tallies.append(tally)
        until = min(self._iteration + max(STRETCH // training.round, 1) * training.round, training.iterations)
        with ThreadPoolExecutor(1) as thread:
            for iteration in np.arange(self._iteration, until, training.round, dtype=np.int32):
                acted = thread.submit(act, worlds, policy(learned), iteration + training.round)
                stores, learned, losses = learn(stores, learned, unlearned, iteration)
                worlds, unlearned, tally = acted.result()
                tallies += [tally, *losses]
        self._state, self._iteration = TrainState(worlds, unlearned, stores, *learned), until
        return Stretch(until * training.envs, summarise(tallies, learned, training.envs))

    def policy(self) -> Policy:
        return self._agent.policy(self._state.learned)

    def state(self) -> TrainState:
        return self._state

    def close(self) -> None:
        return

    def _first_state(self) -> tuple[Worlds, Learned]:
        agent, envs = self._agent, self._training.envs
        state = self._reset(agent.keys(NEVER, 2 + envs)[2:])
        learned = agent.first(jax.eval_shape(self._env.truth, jax.tree.map(lambda x: x[0], state)))
        mind = agent.first_mind(agent.policy(learned), envs)
        return Worlds(state, *mind, jnp.zeros(envs, bool), jnp.zeros(envs)), learned

    def _act(self, worlds: Worlds, policy: Policy, start: Array) -> tuple[Worlds, Experience, Tally]:
        def act(worlds: Worlds, iteration: Array) -> tuple[Worlds, Tree]:
            worlds, step, examples, outcome = self._collect(worlds, policy, iteration)
            truth = jax.vmap(self._env.truth)(worlds.state)
            watched = {"features": step.features, "action": step.action, "reward": step.reward}
            watched["next_state"] = jax.vmap(flatten)(truth) if jax.tree.leaves(truth) else None
            tally = tally_episodes(
                iteration,
                outcome.metrics | {"return": worlds.reward},
                worlds.final,
                {name: values for name, values in watched.items() if values is not None},
            )
            return worlds, (Experience(step, self._agent.some_examples(examples, iteration)), tally)

        worlds, (experience, tally) = jax.lax.scan(act, worlds, start + jnp.arange(self._training.round))
        return worlds, experience, tally

    def _collect(
        self, worlds: Worlds, policy: Policy, iteration: Array
    ) -> tuple[Worlds, Step, Tree, Outcome]:
        """Step each environment. One whose episode has ended shows its final observation, then resets."""
        agent, env, final = self._agent, self._env, worlds.final
        keys = agent.keys(iteration, 4 + len(final))
        mind, step, command, examples = agent.act(
            policy,
            Mind(worlds.memory, worlds.carry, worlds.teacher),
            jax.vmap(env.observe)(worlds.state),
            jax.vmap(env.truth)(worlds.state),
            keys[0],
            iteration * len(final),
        )
        state, outcome = jax.vmap(env.step)(worlds.state, command)
        reward = select(final, jnp.float32(0), outcome.reward.astype(jnp.float32))
        worlds = Worlds(
            select(final, self._reset(keys[4:]), state),
            *agent.forget(policy, mind, final),
            final=(outcome.terminated | outcome.truncated) & ~final,
            reward=jnp.where(final, 0.0, worlds.reward + worth(reward, agent.weights)),
        )
        return (
            worlds,
            step._replace(reward=reward, terminated=outcome.terminated, final=final),
            examples,
            outcome,
        )


def _finish(stage: Any, *arguments: Any) -> Any:
    return jax.block_until_ready(stage(*arguments))
