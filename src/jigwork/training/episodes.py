"""Runs numbered episodes of a compiled environment to their ends, for validation and evaluation."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jigwork.core.contracts import CompiledEnv, Controller, Outcome, Tree
from jigwork.core.errors import EnvError

SLOTS = 64
"""Episodes in flight. A slot takes the next as soon as its own ends, so a long one holds up no other."""


class _Slots(NamedTuple):
    number: Int[Array, " slots"]
    fresh: Bool[Array, " slots"]
    state: Tree
    memory: Tree
    reward: Array
    steps: Int[Array, " slots"]


def select(chosen: Bool[Array, " batch"], these: Tree, those: Tree) -> Tree:
    """Rows of `these` where chosen, and of `those` elsewhere."""
    return jax.tree.map(lambda a, b: jnp.where(chosen.reshape(-1, *[1] * (b.ndim - 1)), a, b), these, those)


def blank(like: Tree, *leading: int) -> Tree:
    """Zeros shaped as `like`, under leading axes."""
    return jax.tree.map(lambda x: jnp.zeros((*leading, *x.shape), x.dtype), like)


def worth(reward: Array, weights: tuple[float, ...]) -> Array:
    """The weighted sum of rewards along a last axis, which a single reward does not have."""
    return reward * weights[0] if len(weights) == 1 else reward @ np.array(weights, np.float32)


def first_memory(controller: Controller, key: Array) -> Tree:
    """A controller that draws at random has a `begin`, which takes its episode's key."""
    return (
        controller.begin(jax.random.fold_in(key, 1)) if hasattr(controller, "begin") else controller.start()
    )


def _play(env: CompiledEnv, controller: Controller, state: Tree, memory: Tree) -> tuple[Tree, Tree, Outcome]:
    memory, action = controller(memory, env.observe(state))
    state, outcome = env.step(state, action)
    return state, memory, outcome


def run_episodes(
    env: CompiledEnv, controller: Controller, key: Array, count: int, weights: tuple[float, ...] = (1.0,)
) -> dict[str, np.ndarray]:
    """Each metric, and `return`, of episodes 0 to count - 1. Episode n is the same for every count."""
    found, overran = _run_episodes(env, controller, key, count, weights)
    if overran:
        raise EnvError(
            f"{type(env).__name__}: an episode went on past max_steps ({env.max_steps}); by then its step "
            "must give truncated or terminated"
        )
    return {name: np.asarray(values) for name, values in found.items()}


@eqx.filter_jit
def _run_episodes(
    env: CompiledEnv, controller: Controller, key: Array, count: int, weights: tuple[float, ...]
) -> tuple[dict[str, Array], Array]:
    width = min(SLOTS, count)
    reset = jax.jit(jax.vmap(lambda number: env.reset(jax.random.fold_in(key, number))))
    play = jax.jit(jax.vmap(lambda state, memory: _play(env, controller, state, memory)))

    def advance(carry: tuple[_Slots, dict[str, Array]]) -> tuple[_Slots, dict[str, Array]]:
        slots, results = carry
        state = select(slots.fresh, reset(slots.number), slots.state)
        first = jax.vmap(lambda number: first_memory(controller, jax.random.fold_in(key, number)))(
            slots.number
        )
        state, memory, outcome = play(state, select(slots.fresh, first, slots.memory))
        reward = jnp.where(slots.fresh, 0, slots.reward) + worth(outcome.reward, weights)
        done = outcome.terminated | outcome.truncated
        row = jnp.where(done, slots.number, count)
        figures = outcome.metrics | {"return": reward}
        results = {name: results[name].at[row].set(figures[name], mode="drop") for name in results}
        number = jnp.where(done, jnp.max(slots.number) + jnp.cumsum(done), slots.number)
        return _Slots(number, done, state, memory, reward, jnp.where(done, 0, slots.steps + 1)), results

    def overran(slots: _Slots) -> Array:
        return jnp.max(slots.steps) >= env.max_steps

    numbers = jnp.arange(width)
    state, memory = blank(jax.eval_shape(reset, numbers)), blank(controller.start(), width)
    metrics = jax.eval_shape(play, state, memory)[2].metrics
    results = {name: jnp.zeros((count, *x.shape[1:])) for name, x in metrics.items()} | {
        "return": jnp.zeros(count)
    }
    slots = _Slots(numbers, jnp.ones(width, bool), state, memory, jnp.zeros(width), jnp.zeros(width, int))
    slots, results = jax.lax.while_loop(
        lambda carry: (jnp.min(carry[0].number) < count) & ~overran(carry[0]), advance, (slots, results)
    )
    return results, overran(slots)


def record_episodes(env: CompiledEnv, controller: Controller, key: Array, numbers: np.ndarray) -> list[Tree]:
    """The states of the given episodes, from first to last along a first axis."""
    states, done = jax.device_get(_record_episodes(env, controller, key, jnp.asarray(numbers)))
    ends = np.argmax(done, axis=1) + 2
    return [jax.tree.map(lambda x, i=i: x[i, : ends[i]], states) for i in range(len(numbers))]


@eqx.filter_jit
def _record_episodes(
    env: CompiledEnv, controller: Controller, key: Array, numbers: Array
) -> tuple[Tree, Array]:
    def advance(carry: tuple[Tree, Tree], _: None) -> tuple[tuple[Tree, Tree], tuple[Tree, Array]]:
        state, memory, outcome = _play(env, controller, *carry)
        return (state, memory), (carry[0], outcome.terminated | outcome.truncated)

    def record(number: Array) -> tuple[Tree, Array]:
        own = jax.random.fold_in(key, number)
        start = env.reset(own), first_memory(controller, own)
        return jax.lax.scan(advance, start, length=env.max_steps + 1)[1]

    return jax.vmap(record)(numbers)
