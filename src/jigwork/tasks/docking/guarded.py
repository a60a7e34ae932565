"""The simulator with the robot's guard between the controller and the motors, for `eval`."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jigwork.core.contracts import CompiledEnv, Outcome
from jigwork.core.settings import to_table
from jigwork.runtime.guard import Cause, Guard, Motion, Verdict
from jigwork.runtime.poses import compose
from jigwork.runtime.surroundings import NOWHERE, Sightings
from jigwork.runtime.trajectory import mean_twist
from jigwork.tasks.docking.arrival import Action
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.env import DockingEnv, State


class Watch(NamedTuple):
    """The guard's part of an episode's state."""

    pose: Float[Array, "3"]
    """By odometry."""
    seen: Sightings
    verdict: Verdict
    sent: Float[Array, "steps 2"]
    """The ramp at each of the last steps, newest first."""
    interventions: Int[Array, ""]


class GuardedEnv(DockingEnv):
    """The guard acts once for each decision, as it does on a robot that calls it at the policy's rate."""

    def __init__(self, config: DockingConfig) -> None:
        # Nothing may change a command after the guard, so the base controller adds no feedback.
        super().__init__(replace(config, control=replace(config.control, tracking_gain=0.0)))
        self.guard = Guard(to_table(config.rig), config.max_delay, config.noise.motor_lag)
        period = config.control.period
        ages = period * np.arange(max(1, np.ceil(config.max_delay / period - 1e-6)))
        self.seconds_pending = np.clip(
            np.subtract.outer(self.guard.delays, ages), 0, period, dtype=np.float32
        )

    def reset(self, key: Array) -> State:
        sent = np.zeros((self.seconds_pending.shape[1], 2), np.float32)
        watch = Watch(jnp.zeros(3), self.guard.surroundings.start(), self.guard.at_rest(), sent, jnp.int32(0))  # type: ignore[arg-type]
        return super().reset(key)._replace(watch=jax.tree.map(jnp.asarray, watch))

    def step(self, state: State, action: Action) -> tuple[State, Outcome]:
        control, watch, observation = self.config.control, state.watch, self.observe(state)
        pose = compose(watch.pose, observation.odometry)
        poses = jnp.broadcast_to(pose, (len(self.guard.mounts), 3))
        seen = self.guard.surroundings.see(watch.seen, observation.ranges, poses, watch.verdict.ramp[0] < 0)
        pending = jnp.sum(self.seconds_pending[:, :, None] * watch.sent, axis=1)
        verdict = self.guard.check(
            watch.verdict,
            mean_twist(action.profile, control.profile_times, 0.0, control.period),
            Motion(pose, observation.velocity, pending, control.period),
            seen,
            jnp.where(action.located, compose(pose, action.cart), NOWHERE),
        )
        allowed = action._replace(profile=jnp.broadcast_to(verdict.twist, action.profile.shape))
        after, outcome = super().step(state, allowed)
        count = watch.interventions + ((verdict.cause != Cause.NONE) & (watch.verdict.cause == Cause.NONE))
        watch = Watch(pose, seen, verdict, jnp.concatenate([verdict.ramp[None], watch.sent[:-1]]), count)
        metrics = outcome.metrics | {"interventions": count.astype(jnp.float32)}
        return after._replace(watch=watch), outcome._replace(metrics=metrics)


def judging_env(config: DockingConfig) -> CompiledEnv:
    """Where a policy or a baseline is judged."""
    return GuardedEnv(config) if config.guard else DockingEnv(config)
