"""A task's compiled environment in Gymnasium's terms: what the single and the vector adapter share."""

import json
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces as gym
from jaxtyping import Array, Bool, UInt32

from jigwork.core import registry
from jigwork.core.contracts import Env, HostEnv, Outcome, Task, Tree, is_plain
from jigwork.core.errors import InputError
from jigwork.core.settings import lay_over, to_table
from jigwork.core.spaces import MASK
from jigwork.envs.spaces import gym_space, key, observation_space
from jigwork.learn.randomness import hashed_key
from jigwork.learn.space_encoder import SpaceEncoder
from jigwork.training.episodes import blank, select, worth
from jigwork.training.plain_check import check_plain_env

Words = UInt32[np.ndarray, "envs 2"]
"""For each environment, the random words that decide an episode."""


class Report(NamedTuple):
    """What Gymnasium's `step` returns, for a batch."""

    observation: Tree
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, np.ndarray]
    """What goes with every observation: the mask."""
    parts: dict[str, np.ndarray]
    """What goes with every reward: `rewards`, if it is the sum of several."""
    metrics: dict[str, np.ndarray]
    """For the last step of an episode."""


class Simulation:
    """Steps a batch of environments by one compiled call. It holds no state, so adapters share it."""

    def __init__(self, name: str, task: Task, env: Env) -> None:
        if not is_plain(env):
            raise InputError(
                f"the task '{name}' cannot be a Gymnasium environment: its plain_env() must give a compiled "
                "environment that has `spaces`, or a host environment that has `lanes`"
            )
        check_plain_env(env, task.reward_weights)
        self._env, self.spaces, self._weights = env, env.spaces, task.reward_weights
        self._encoder, self._observations = SpaceEncoder(self.spaces), observation_space(self.spaces)
        self._actions = gym_space(self.spaces.action)
        # Under jit these are traced once, however often they are used.
        self._reset = jax.jit(jax.vmap(lambda words: env.reset(hashed_key(words))))
        self._show = jax.jit(jax.vmap(self._shown))
        self._begin, self._advance = jax.jit(self._begun), jax.jit(self._advanced)

    def reset(self, words: Words) -> tuple[Tree, Tree, dict[str, np.ndarray]]:
        """The first states, their observations and their info."""
        state, (observation, info) = self._begin(words)
        return state, self._arranged(observation), _fetched(info)

    def step(
        self, state: Tree, actions: Any, restart: tuple[Bool[np.ndarray, " envs"], Words] | None = None
    ) -> tuple[Tree, Report]:
        """`restart` marks the environments that begin a new episode in place of this step."""
        state, observation, rest = self._advance(state, self._checked(actions, state), restart)
        return state, Report(self._arranged(observation), *_fetched(rest))

    def _checked(self, actions: Any, state: Tree) -> np.ndarray:
        """Numbers beyond a Box are clipped, as libraries with a Gaussian policy expect."""
        space, count, given = self.spaces.action, len(jax.tree.leaves(state)[0]), np.asarray(actions)
        if given.size == count * space.size and given.shape[:1] == (count,) and given.dtype.kind in "biuf":
            rows = given.reshape(count, space.size)
            clipped = np.clip(rows, space.low, space.high)
            if np.array_equal(rows, clipped.round()) if space.is_choice else np.isfinite(clipped).all():
                return clipped.astype(space.dtype).reshape(count, *space.shape)
        raise InputError(f"each of {count} action(s) must be in {self._actions}, and they are {given!s:.200}")

    def _arranged(self, fields: dict[str, Array]) -> Tree:
        """A batch of observations, with the structure and the types of their space."""
        is_dict = isinstance(self._observations, gym.Dict)
        parts: Any = self._observations if is_dict else dict.fromkeys(fields, self._observations)
        found = {
            name: np.array(fields[name], part.dtype).reshape(-1, *part.shape) for name, part in parts.items()
        }
        return found if is_dict else found.popitem()[1]

    def _shown(self, state: Tree) -> tuple[dict[str, Array], dict[str, Array]]:
        fields, mask = self._encoder.remember((), self._env.observe(state)), self.spaces.mask
        info = {MASK: fields[mask].astype(jnp.int8)} if mask else {}
        return {key(name): fields[name] for name in self.spaces.observation}, info

    def _begun(self, words: Array) -> tuple[Tree, Tree]:
        state = self._reset(words)
        return state, self._show(state)

    def _advanced(self, state: Tree, actions: Array, restart: tuple[Array, Array] | None) -> Tree:
        outcome: Outcome
        state, outcome = jax.vmap(self._env.step)(state, actions)
        if restart is not None:
            fresh, words = restart
            state = jax.lax.cond(fresh.any(), lambda: select(fresh, self._reset(words), state), lambda: state)
            outcome = select(fresh, blank(outcome), outcome)
        observation, info = self._show(state)
        rewards, terminated, truncated, metrics = outcome
        parts = {"rewards": rewards} if len(self._weights) > 1 else {}
        return (
            state,
            observation,
            (worth(rewards, self._weights), terminated, truncated, info, parts, metrics),
        )


_IN_USE: WeakValueDictionary[tuple[str, str], Simulation] = WeakValueDictionary()


def open_simulation(task: str, render_mode: str | None, settings: dict[str, Any]) -> Simulation | HostEnv:
    """Environments with the same settings get the same one, so that sixteen copies compile once. A host
    environment with `lanes` is Gymnasium's already, and needs none."""
    if render_mode is not None:
        # Stable-Baselines3 asks for a mode, and asks again for none after this kind of error.
        raise TypeError(f"the task '{task}' does not render, so render_mode must be None")
    config = lay_over(registry.task_type(task).config_type(), settings, task)
    identity = task, json.dumps(to_table(config))
    if found := _IN_USE.get(identity):
        return found
    env = (built := registry.make_task(task, config)).plain_env()
    if isinstance(env, HostEnv) and env.lanes:
        return env
    return _IN_USE.setdefault(identity, Simulation(task, built, env))


def draw_words(generator: np.random.Generator) -> UInt32[np.ndarray, "2"]:
    """The words of an environment's next episode."""
    return generator.integers(1 << 32, size=2, dtype=np.uint32)


def refuse_options(options: dict[str, Any] | None) -> None:
    if options:
        raise InputError(f"reset takes no options, and was given {list(options)}; settings go to make")


def _fetched(tree: Tree) -> Tree:
    """Copies, since a caller may keep them or write to them."""
    return jax.tree.map(np.array, tree)
