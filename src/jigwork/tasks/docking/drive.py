"""The differential drive: delay, dead band, motor lag, limits and slip."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jigwork.tasks.docking.config import TICK
from jigwork.tasks.docking.rig import Robot


class Flaws(NamedTuple):
    """How one robot's drive falls short of its commands."""

    delay: Float[Array, ""]
    lag: Float[Array, ""]
    """The motors' time constant."""
    dead_band: Float[Array, "2"]
    slip: Float[Array, "2"]
    """The share of the wheels' speed and turn rate that does not reach the floor."""
    veer: Float[Array, ""]
    """Radians turned for each metre driven, unseen by odometry."""


class Drive(NamedTuple):
    commands: Float[Array, "ticks 2"]
    """Newest first, as far back as the longest delay."""
    wheels: Float[Array, "2"]
    """The twist of the wheels, which is what odometry measures."""


def twist_of_shares(shares: Float[Array, "... 2"], robot: Robot) -> Float[Array, "... 2"]:
    """From -1 to 1 onto the robot's limits, so that zero stands still."""
    low, high = jnp.array(robot.twist_range)
    return shares * jnp.where(shares > 0, high, -low)


def at_rest(max_delay: float) -> Drive:
    """A drive that has been given no command."""
    return Drive(jnp.zeros((int(max_delay / TICK) + 2, 2)), jnp.zeros(2))


def drive_tick(drive: Drive, command: Float[Array, "2"], robot: Robot, flaws: Flaws) -> Drive:
    """The drive one tick after `command` is sent."""
    low, high = jnp.array(robot.twist_range)
    commands = jnp.concatenate([jnp.clip(command, low, high)[None], drive.commands[:-1]])
    arrived = jnp.sum(_arriving(drive, flaws)[:, None] * commands, axis=0)
    wanted = jnp.where(jnp.abs(arrived) < flaws.dead_band, 0.0, arrived)
    change = (wanted - drive.wheels) * (1 - jnp.exp(-TICK / jnp.maximum(flaws.lag, 1e-6)))
    most = TICK * jnp.array(robot.acceleration)
    return Drive(commands, drive.wheels + jnp.clip(change, -most, most))


def _arriving(drive: Drive, flaws: Flaws) -> Float[Array, " ticks"]:
    """The share of a tick for which each past command is the one at the motors."""
    return jnp.maximum(0.0, 1 - jnp.abs(jnp.arange(len(drive.commands)) - flaws.delay / TICK))


def fastest_pending(drive: Drive, flaws: Flaws) -> Float[Array, "2"]:
    """The largest speed and turn rate among the wheels and the commands still on their way."""
    pending = jnp.arange(len(drive.commands)) < flaws.delay / TICK
    return jnp.maximum(jnp.abs(drive.wheels), jnp.max(jnp.abs(drive.commands) * pending[:, None], axis=0))


def ground_twist(wheels: Float[Array, "2"], flaws: Flaws) -> Float[Array, "2"]:
    """How the robot really moves when its wheels turn at `wheels`."""
    return wheels * (1 - flaws.slip) + jnp.array([0.0, 1.0]) * flaws.veer * wheels[0]
