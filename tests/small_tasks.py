"""Compiled tasks whose right answers can be worked out by hand."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from jigwork.core.contracts import CompiledEnv, Outcome
from jigwork.core.settings import settings
from jigwork.core.spaces import Space, Spaces
from jigwork.learn.space_task import Rule, SpaceTask

TASKS = {"fork": "small_tasks:ForkTask", "trap": "small_tasks:TrapTask"}


@settings
class ForkConfig:
    """Action 0 pays 1 and terminates; action 1 pays 0.5, and time runs out."""

    terminates: bool = False
    """Whether action 1 terminates too."""


@dataclass(eq=False)
class Fork(CompiledEnv):
    """With a discount of 0.9, action 1 is worth 5 if it is bootstrapped from, and otherwise 0.5."""

    terminates: bool
    max_steps = 1
    spaces = Spaces({"observation": Space((1,))}, Space.choice(2))

    def reset(self, key):
        return jnp.ones(1)

    def observe(self, state):
        return state

    def step(self, state, action):
        terminated = (action == 0) | self.terminates
        return state, Outcome(jnp.where(action == 0, 1.0, 0.5), terminated, ~terminated, {"action": action})


class ForkTask(SpaceTask):
    config_type = ForkConfig

    def env(self, training=False):
        return Fork(self.config.terminates)


@settings
class TrapConfig:
    """A forbidden action pays the most."""


class Trap(CompiledEnv):
    """Nothing but the mask says which actions are forbidden."""

    max_steps = 5
    spaces = Spaces({"steps": Space(())}, Space.choice(4), mask="allowed")

    def reset(self, key):
        return {"key": key, "steps": jnp.int32(0), "trespasses": jnp.int32(0)}

    def observe(self, state):
        allowed = jax.random.bernoulli(jax.random.fold_in(state["key"], state["steps"]), shape=(4,))
        return {"steps": state["steps"], "allowed": allowed.at[3].set(~allowed[2])}

    def step(self, state, action):
        trespass = ~self.observe(state)["allowed"][action]
        state = state | {"steps": state["steps"] + 1, "trespasses": state["trespasses"] + trespass}
        metrics = {"trespasses": state["trespasses"]}
        return state, Outcome(1.0 * trespass, jnp.bool(False), state["steps"] >= self.max_steps, metrics)


class TrapTask(SpaceTask):
    config_type = TrapConfig

    def env(self, training=False):
        return Trap()

    def heuristics(self):
        return {"careless": Rule(lambda seen: jnp.int32(0))}
