"""Our simulator as a Stable-Baselines3 VecEnv, with every help that we can give a peer.

The simulator, the pose filter and the grids are our compiled code. The peer need not learn when it has
docked, as our policy must: ground truth stops the robot and makes the claim for it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box
from jaxtyping import Array
from stable_baselines3.common.vec_env import VecEnv

from benchmarks.docking.goal import EPISODES
from jigwork.core.contracts import Tree
from jigwork.learn.policy import flatten
from jigwork.tasks.docking import DockingConfig
from jigwork.tasks.docking.arrival import within
from jigwork.tasks.docking.encoder import TOLERANCE_USED, DockingEncoder, Memory
from jigwork.tasks.docking.env import DockingEnv
from jigwork.training.episodes import select
from jigwork.training.keys import Stream, stream_key


class _Untrained(DockingEncoder):
    """Our encoder without its network: the peer has the grids to learn from."""

    def locate(self, memory: Memory) -> tuple[Array, Array]:
        return jnp.zeros(3), jnp.zeros(3)


class PeerEnv(VecEnv):
    """An observation is the grids, then our actor's other inputs, then, if asked for, our critics' truth."""

    def __init__(
        self, config: DockingConfig, envs: int, with_truth: bool, stream: Stream = "training", seed: int = 0
    ) -> None:
        self._env, self._with_truth, self._key = (
            DockingEnv(config, stream == "training"),
            with_truth,
            stream_key(stream, seed),
        )
        self._encoder = jax.eval_shape(lambda: _Untrained(config, self._key))
        self._begin, self._step = jax.jit(jax.vmap(self._begin_one)), jax.jit(jax.vmap(self._step_one))
        self._select = jax.jit(select)
        _, state, observation = jax.eval_shape(self._begin_one, 0)
        self.grid_shape = self._encoder.start().grids.shape
        self.truth_size = jax.eval_shape(lambda state: flatten(self._env.truth(state)), state).size
        spaces = Box(-np.inf, np.inf, observation.shape), Box(-1, 1, (self._encoder.sizes.action,))
        self.render_mode = None
        super().__init__(envs, *spaces)

    def _look(self, memory: Memory, state: Tree) -> tuple[Memory, Tree, Array]:
        memory = self._encoder.remember(memory, self._env.observe(state))
        truth = self._env.truth(state) if self._with_truth else ()
        return memory, state, flatten((memory.grids, self._encoder.features(memory), truth))

    def _begin_one(self, number: Array) -> tuple[Memory, Tree, Array]:
        return self._look(self._encoder.start(), self._env.reset(jax.random.fold_in(self._key, number)))

    def _step_one(self, world: tuple[Memory, Tree, Array], action: Array) -> tuple[Tree, Tree]:
        memory, state, _ = world
        arrived = within(self._env.dock_error(state), self._env.config.goal, TOLERANCE_USED)
        memory, command = self._encoder.drive(memory, action, arrived)
        state, outcome = self._env.step(state, command)
        return self._look(memory, state), outcome

    def reset(self) -> np.ndarray:
        self._births, self._spare = 0, np.zeros(self.num_envs, bool)
        self._world = self._begin(np.arange(self.num_envs))
        return np.array(self._world[2])

    def step_async(self, actions: np.ndarray) -> None:
        self._world, self._outcome = self._step(self._world, actions)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        outcome, final = jax.device_get((self._outcome, self._world[2]))
        done = outcome.terminated | outcome.truncated
        infos: list[dict[str, Any]] = [{} for _ in done]
        for i in np.flatnonzero(done):
            infos[i] = {"terminal_observation": final[i], "TimeLimit.truncated": outcome.truncated[i]}
        if done.any():
            # New episodes are made a batch at a time, and again only when an environment has used its own.
            if (done & ~self._spare).any():
                self._births += self.num_envs
                self._fresh, self._spare[:] = self._begin(self._births + np.arange(self.num_envs)), True
            self._world = self._select(done, self._fresh, self._world)
            self._spare &= ~done
        return np.array(self._world[2]), outcome.reward, done, infos

    def success(self, model: Any) -> float:
        """The share of these environments' first episodes in which the model docks."""
        world = self._begin(np.arange(self.num_envs))
        running, docked = np.ones(self.num_envs, bool), 0
        while running.any():
            world, outcome = self._step(world, model.predict(np.array(world[2]), deterministic=True)[0])
            docked += np.sum(running * np.asarray(outcome.metrics["success"]))
            running &= ~np.asarray(outcome.terminated | outcome.truncated)
        return float(docked / self.num_envs)

    def close(self) -> None:
        pass

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError

    def env_method(self, method_name: str, *_: Any, **__: Any) -> list[Any]:
        raise NotImplementedError

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs


def judging_env(with_truth: bool) -> PeerEnv:
    """The episodes that our own policy is judged on."""
    return PeerEnv(DockingConfig(scenario="hard"), EPISODES, with_truth, "evaluation")
