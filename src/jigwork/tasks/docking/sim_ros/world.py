"""Episodes that take one twist for each tick, as a real base does, and go on after their verdict."""

import itertools
import math
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jigwork.runtime.poses import compose
from jigwork.tasks.docking.arrival import Action
from jigwork.tasks.docking.config import TICK, Control, DockingConfig
from jigwork.tasks.docking.env import DockingEnv, State
from jigwork.tasks.docking.parts import Verdict
from jigwork.tasks.docking.sensors import Observation
from jigwork.training.keys import stream_key


class Worlds:
    """Hands out `eval`'s episodes in turn, all on one compiled program."""

    def __init__(self, config: DockingConfig, seed: int) -> None:
        self.config = config
        # Following a profile is the robot's work here, so the base adds no feedback.
        self._env = DockingEnv(replace(config, control=Control(period=TICK, tracking_gain=0.0)))
        self._key, self._numbers = stream_key("evaluation", seed), itertools.count()
        self.begin, self.step = jax.jit(self._begin), jax.jit(self._step)
        # Compiling at the first tick would stall the sensors.
        Episode(self, 0).advance((0.0, 0.0))

    def next_episode(self) -> "Episode":
        return Episode(self, next(self._numbers))

    def _begin(self, number: Array) -> tuple[State, Observation]:
        state = self._env.reset(jax.random.fold_in(self._key, number))
        return state, self._env.observe(state)

    def _step(
        self, state: State, twist: Array, claims: Array, is_timed: Array
    ) -> tuple[State, Observation, dict[str, Array]]:
        profile = jnp.broadcast_to(twist, (len(self._env.config.control.profile_times), 2))
        state, outcome = self._env.step(state, Action(profile, claims))
        state = state._replace(steps=jnp.where(is_timed, state.steps, 0))
        return state, self._env.observe(state), outcome.metrics


class Episode:
    """One robot in one scene. Its time runs from the first command to move."""

    def __init__(self, worlds: Worlds, number: int) -> None:
        self._worlds, self.number = worlds, number
        self._state, observation = worlds.begin(np.uint32(number))
        self.observation: Observation = jax.device_get(observation)
        self.pose = np.zeros(3)
        """By odometry, which starts at zero."""
        self._ticks, self._verdict = 0, ""

    def advance(self, twist: tuple[float, float], report: str = "") -> dict[str, Any] | None:
        """Drive for one tick. `report` is how the robot says that its docking has ended, if it just did.

        Returns the verdict and its figures at the tick that decides it, and again at any later contact.
        """
        if self._verdict == "contact":
            return None
        self._ticks += bool(self._ticks or any(twist))
        claims = report == "docked" and not self._verdict
        self._state, *rest = self._worlds.step(self._state, np.float32(twist), claims, self._ticks > 0)  # type: ignore[arg-type]
        self.observation, metrics = jax.device_get(rest)
        self.pose = compose(self.pose, self.observation.odometry.astype(float))
        verdict = next((name for name in Verdict._fields if metrics[name]), "")
        if verdict == "contact":
            self.observation = self.observation._replace(velocity=np.zeros(2))  # type: ignore[arg-type]
        elif self._verdict or not (verdict or report == "failed"):
            return None
        self._verdict = verdict or "gave_up"
        x, y, yaw = metrics["final_pose"].tolist()
        return {
            "verdict": self._verdict,
            "episode": self.number,
            "seconds": round(self._ticks * TICK, 2),
            "position_error": round(math.hypot(x, y), 4),
            "heading_error_deg": round(math.degrees(abs(yaw)), 2),
        }
