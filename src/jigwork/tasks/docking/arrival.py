"""Being in the dock, stopping there and saying so: one rule for the policy, the baselines and the judge."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jigwork.tasks.docking.config import DockingConfig, Goal

STILL = 0.6
"""The share of the goal's speeds that odometry must read less than; the rest is room for its noise."""


class Action(NamedTuple):
    profile: Float[Array, "knots 2"]
    """(v, w) at each of `control.profile_times`."""
    docked: Bool[Array, ""]
    """The claim to have docked. It stops the robot and ends the episode."""
    cart: Float[Array, "3"] | tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where the controller believes the cart to be, in the robot's frame; for the guard."""
    located: Bool[Array, ""] | bool = False
    """Whether `cart` means anything."""


def within(error: Float[Array, "3"], goal: Goal, share: float | Array = 1.0) -> Bool[Array, ""]:
    """Whether a pose in the dock's frame is within a share of the tolerance."""
    is_near = error[0] ** 2 + error[1] ** 2 <= (share * goal.position) ** 2
    return is_near & (jnp.abs(error[2]) <= share * math.radians(goal.heading_deg))


def stop_and_claim(
    profile: Float[Array, "knots 2"],
    arrived: Bool[Array, ""],
    held: Float[Array, ""],
    velocity: Float[Array, "2"],
    config: DockingConfig,
) -> tuple[Float[Array, ""], Action]:
    """Stop while `arrived`, and claim the dock once the wheels are still and no command can be on its way.

    `held` is the seconds for which it has been stopping; the first result is its next value.
    """
    speeds = jnp.abs(velocity) / jnp.array(config.goal.twist)
    docked = arrived & (speeds[0] < STILL) & (speeds[1] < STILL) & (held > config.max_delay - 1e-3)
    return jnp.where(arrived, held + config.control.period, 0.0), Action(
        jnp.where(arrived, 0.0, profile), docked
    )
