"""Docking in plain arrays, for other libraries' learners."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jigwork.core.contracts import CompiledEnv, Outcome
from jigwork.core.spaces import Space, Spaces
from jigwork.tasks.docking.arrival import Action, within
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.drive import twist_of_shares
from jigwork.tasks.docking.env import DockingEnv, State
from jigwork.tasks.docking.sensors import Beams


class PlainDocking(CompiledEnv):
    """See `core.contracts.PlainEnv`. The action is the profile, as shares of the robot's limits.

    The dock is claimed for a robot that stands still in it: if the claim were a part of the action, a
    learner that explores would end its episodes at the first step.
    """

    def __init__(self, config: DockingConfig) -> None:
        self._env, self._config, self._farthest = DockingEnv(config), config, Beams.of(config.rig).farthest
        observation = {
            "ranges": Space(self._farthest.shape, (0.0,), (float(self._farthest.max()),)),
            "cart_pose": Space((3,)),
            "cart_seen": Space((), (0.0,), (1.0,)),
            "velocity": Space((2,)),
            "odometry": Space((3,)),
        }
        self.spaces = Spaces(observation, Space((2 * len(config.control.profile_times),), (-1.0,), (1.0,)))

    @property
    def max_steps(self) -> int:
        return self._env.max_steps

    def reset(self, key: Array) -> State:
        return self._env.reset(key)

    def observe(self, state: State) -> dict[str, Array]:
        """A beam with no return reads as its lidar's farthest range."""
        seen = self._env.observe(state)
        return seen._replace(ranges=jnp.minimum(seen.ranges, self._farthest))._asdict()

    def step(self, state: State, action: Float[Array, " 2*knots"]) -> tuple[State, Outcome]:
        env, config = self._env, self._config
        docked = env.is_stopped(state) & within(env.dock_error(state), config.goal)
        return env.step(state, Action(twist_of_shares(action.reshape(-1, 2), config.rig.robot), docked))
