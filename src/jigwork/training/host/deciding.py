"""The agent's `act`, compiled, for arrays on the host."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from jigwork.core.contracts import Tree
from jigwork.learn.checkpoints import named_leaves
from jigwork.learn.policy import Policy
from jigwork.training.agent import Agent
from jigwork.training.compiling import brisk
from jigwork.training.host.actor import Decision


class Decider:
    """An `actor.Decide`. Those of one run that differ in `salt` draw other random numbers."""

    def __init__(self, agent: Agent, salt: int = 0) -> None:
        self._agent, self._decide = agent, jax.jit(self._act, compiler_options=brisk())
        self._clock = np.array([salt, 0, 0], np.uint32)

    def load(self, policy: Policy, step: int) -> None:
        """Act from now on with `policy`, which has been trained for `step` steps."""
        # Flattened once, since doing so at every call takes longer than the network.
        self._weights, self._structure = jax.tree.flatten(policy)
        self._clock[2] = step

    def __call__(
        self, mind: list[np.ndarray] | None, observation: dict[str, Any], fresh: np.ndarray
    ) -> Decision:
        if mind is None:
            policy = jax.tree.unflatten(self._structure, self._weights)
            shapes = jax.eval_shape(lambda policy: self._agent.first_mind(policy, len(fresh)), policy)
            mind = [np.zeros(x.shape, x.dtype) for x in jax.tree.leaves(shapes)]
        self._clock[1] += 1
        mind, record, command = self._decide(self._weights, mind, observation, fresh, self._clock.copy())
        record = {name: np.asarray(values) for name, values in record.items()}
        return Decision([np.asarray(part) for part in mind], record, np.asarray(command))

    def _act(
        self, weights: list[Array], parts: list[Array], observation: Tree, fresh: Array, clock: Array
    ) -> Tree:
        agent, policy = self._agent, jax.tree.unflatten(self._structure, weights)
        mind = jax.tree.unflatten(jax.tree.structure(agent.first_mind(policy, len(fresh))), parts)
        key = jax.random.fold_in(
            jax.random.fold_in(jax.random.fold_in(agent.key, clock[0]), clock[1]), clock[2]
        )
        mind, step, command, _ = agent.act_on_host(
            policy, agent.forget(policy, mind, fresh), observation, key, clock[2]
        )
        return jax.tree.leaves(mind), named_leaves(step), command
