"""The classical controller: the method of Nav2's docking server, on the policy's sensors and limits.

It filters the detected pose, drives to a staging pose, approaches by the law of Park and Kuipers (ICRA 2011)
while it checks the way for collisions, and backs out to try again after a miss. Beyond Nav2 it allows for
delay and trims its last centimetres, since the tolerance here needs both.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jigwork.core.contracts import Contender
from jigwork.runtime.poses import advance, compose, invert, relative, to_frame, wrap
from jigwork.tasks.docking.arrival import Action, stop_and_claim, within
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.guarded import judging_env
from jigwork.tasks.docking.leg_fit import Fit, LegFitter
from jigwork.tasks.docking.sensors import Beams, Observation
from jigwork.tasks.docking.tracking import Track, track_cart

PERIOD = 0.1
RETRIES = 3
STAGE, APPROACH, TRIM, RETREAT, GIVEN_UP = range(5)


class Gains(NamedTuple):
    """Found by `python -m benchmarks.docking.tune_baseline`; the defaults are those of `nav2_legs`."""

    k_phi: float = 3.4
    k_delta: float = 1.32
    beta: float = 0.043
    """With Nav2's lambda of 2."""
    slowest: float = 0.074
    braking: float = 0.69
    """The deceleration into the dock, in m/s**2, if the rig has that much."""
    overshoot: float = 0.18
    """How far past the dock the law aims."""
    staging: float = 0.11
    """From the cart's mouth to the circle that the robot sweeps at the staging pose."""
    staging_tolerance: float = 0.37
    filter_weight: float = 0.077
    lead: float = 0.155
    """Seconds of delay allowed for."""
    horizon: float = 0.37
    """Metres of the path checked for collisions."""
    tolerance: float = 0.92
    """The share of the goal's tolerance that counts as docked."""
    trim: float = 2.1
    """The gain of the last corrections, per second."""


TUNED = {
    "nav2": Gains(
        k_phi=4.7,
        k_delta=1.0,
        beta=0.032,
        slowest=0.069,
        braking=0.84,
        overshoot=0.21,
        staging=0.11,
        staging_tolerance=0.3,
        filter_weight=0.11,
        lead=0.12,
        horizon=0.28,
        tolerance=0.61,
        trim=3.3,
    ),
    "nav2_legs": Gains(),
}


class Memory(NamedTuple):
    track: Track
    fit: Fit | None
    phase: Int[Array, ""]
    retries: Int[Array, ""]
    held: Float[Array, ""]


def curvature(target: Float[Array, "3"], k_phi: float, k_delta: float) -> Float[Array, ""]:
    """Park and Kuipers' law, for a target in the robot's frame."""
    sight = jnp.arctan2(target[1], target[0])
    phi, delta = wrap(target[2] - sight), -sight
    steering = k_delta * (delta - jnp.arctan(-k_phi * phi)) + (
        1 + k_phi / (1 + (k_phi * phi) ** 2)
    ) * jnp.sin(delta)
    return -steering / jnp.maximum(jnp.linalg.norm(target[:2]), 1e-3)


class Nav2Docking(eqx.Module):
    """See `core.contracts.Controller`. With a `fitter` it corrects the detected pose by the legs."""

    gains: Gains
    config: DockingConfig = eqx.field(static=True)
    fitter: LegFitter | None = eqx.field(static=True)

    def start(self) -> Memory:
        fit = self.fitter.start() if self.fitter else None
        return Memory(Track.empty(), fit, jnp.int32(STAGE), jnp.int32(0), jnp.zeros(()))

    def __call__(self, memory: Memory, observation: Observation) -> tuple[Memory, Action]:
        config, gains, rig = self.config, self.gains, self.config.rig
        track = track_cart(memory.track, observation, gains.filter_weight)
        fit = self.fitter(memory.fit, track.cart, observation) if self.fitter and memory.fit else None
        cart = fit.cart if fit else track.cart
        now = invert(compose(cart, jnp.array(rig.cart.dock_pose)))
        pose = advance(now, observation.velocity, gains.lead)

        ahead = jnp.array([1.0, 0.0, 0.0])
        staging = ahead * (rig.cart.bounds.rear - rig.cart.dock_position[0] - rig.robot.reach - gains.staging)
        room = gains.tolerance * config.goal.position
        placed = within(pose, config.goal, gains.tolerance)

        phase = memory.phase
        staged = (jnp.linalg.norm((pose - staging)[:2]) < gains.staging_tolerance) | (pose[0] > staging[0])
        is_back = pose[0] < staging[0] + 0.1
        phase = jnp.where(((phase == STAGE) & staged) | ((phase == RETREAT) & is_back), APPROACH, phase)
        phase = jnp.where((phase == APPROACH) & (pose[0] > -room / 2), TRIM, phase)
        blocked = (phase == APPROACH) & ~is_back & self._would_collide(now, observation.ranges)
        missed = blocked | (
            (phase == TRIM) & (jnp.abs(now[1]) > config.goal.position * (1 + gains.tolerance) / 2)
        )
        phase = jnp.where(missed, jnp.where(memory.retries < RETRIES, RETREAT, GIVEN_UP), phase)

        braking = jnp.minimum(gains.braking, 0.6 * rig.robot.max_acceleration)
        stopping_speed = jnp.sqrt(2 * braking * jnp.maximum(-pose[0] - room, 0))
        trim = -gains.trim * pose[::2]
        least = (
            jnp.array([config.noise.dead_band_speed, math.radians(config.noise.dead_band_turn_rate_deg)])
            * 1.1
        )
        is_off = (
            jnp.abs(pose[::2]) > jnp.array([config.goal.position, math.radians(config.goal.heading_deg)]) / 4
        )
        placed |= ~jnp.any(is_off)
        twist = jnp.stack(
            [
                self._steer(relative(pose, staging), rig.robot.max_speed),
                self._steer(
                    relative(pose, ahead * gains.overshoot), jnp.minimum(rig.robot.max_speed, stopping_speed)
                ),
                jnp.where(is_off, jnp.sign(trim) * jnp.maximum(jnp.abs(trim), least), 0.0),
                self._back_out(pose),
                jnp.zeros(2),
            ]
        )[phase]
        profile = jnp.broadcast_to(twist, (len(config.control.profile_times), 2))
        held, action = stop_and_claim(
            profile, (phase == TRIM) & placed, memory.held, observation.velocity, config
        )
        action = action._replace(cart=cart, located=track.detections > 0)
        return Memory(track, fit, phase, memory.retries + missed, held), action

    def _steer(self, target: Float[Array, "3"], fastest: float | Array) -> Float[Array, "2"]:
        """Slow down in curves, and keep the curvature where the turn rate is at its limit."""
        gains, turn_limit = self.gains, self.config.rig.robot.twist_range[1][1]
        k = curvature(target, gains.k_phi, gains.k_delta)
        speed = jnp.maximum(fastest / (1 + gains.beta * k**2), gains.slowest)
        speed = jnp.minimum(speed, turn_limit / (jnp.abs(k) + 1e-6))
        return jnp.stack([speed, speed * k])

    def _back_out(self, pose: Float[Array, "3"]) -> Float[Array, "2"]:
        """The same law with the robot turned round, chasing a point on the cart's axis."""
        target = relative(pose, jnp.array([pose[0] - 1.0, 0.0, 0.0])) * jnp.array([-1.0, -1.0, 1.0])
        return self._steer(target, self.config.rig.robot.max_reverse_speed) * jnp.array([-1.0, 1.0])

    def _would_collide(self, now: Float[Array, "3"], ranges: Array) -> Bool[Array, ""]:
        """Whether the law's path to the dock, over the horizon, takes the robot onto what the lidars see."""
        gains, robot, samples = self.gains, self.config.rig.robot, 4
        x, y, surface = Beams.of(self.config.rig).hits(ranges)
        stride = jnp.clip(-now[0], 0, gains.horizon) / (2 * samples)

        def roll(pose: Array, _: None) -> tuple[Array, Array]:
            k = curvature(
                relative(pose, jnp.array([1.0, 0.0, 0.0]) * gains.overshoot), gains.k_phi, gains.k_delta
            )
            pose = advance(pose, jnp.stack([1.0, k]), stride)
            return pose, relative(now, pose)

        x, y = to_frame(jax.lax.scan(roll, now, length=2 * samples)[1][1::2, None], x, y)
        body = robot.bounds
        if robot.radius:
            inside = x**2 + y**2 < robot.radius**2
        else:
            inside = (x > body.rear) & (x < body.front) & (y > body.right) & (y < body.left)
        return jnp.any(inside & (surface > 0))


def baselines(config: DockingConfig) -> dict[str, Contender]:
    """`nav2` trusts the detector, as Nav2 does; `nav2_legs` also fits the legs to the scan.

    Both send twists straight to the drive, at the lidar's 10 Hz.
    """
    config = replace(config, control=replace(config.control, period=PERIOD, tracking_gain=0.0))
    env, gains = judging_env(config), jax.tree.map(jnp.float32, TUNED)
    return {
        "nav2": Contender(env, Nav2Docking(gains["nav2"], config, None)),
        "nav2_legs": Contender(env, Nav2Docking(gains["nav2_legs"], config, LegFitter(config))),
    }
