"""The guard between a controller and the motors. A robot runs it on NumPy, and `eval` runs it on JAX.

It lets a command through if the robot could still brake to a stop after it without touching anything.
"""

import math
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from jigwork.runtime.arrays import Array, matters, namespace
from jigwork.runtime.mount import Mount
from jigwork.runtime.poses import advance, to_frame, to_parent
from jigwork.runtime.shapes import Body, Legs
from jigwork.runtime.surroundings import Sightings, Surroundings
from jigwork.runtime.sweep import Sweep

MARGIN = 0.015
"""The room kept all round the outline."""
STAND_OFF = 0.02
"""How much more is kept in the direction of travel."""
SETTLE = 0.3
"""Seconds for which the way must stay clear before a robot that was stopped moves again."""
LONGEST_HOLD = 0.1
"""A command is taken to stand this long at least, since the next call may be that far off."""
SHARES = 0.25, 0.5
"""Where the wanted command is blocked, these shares of the way from braking to it are tried."""


class Cause(IntEnum):
    """Why the guard held a command back. From `TOO_LATE` on, it commands zero at once."""

    NONE = 0
    OBSTACLE = 1
    UNSEEN = 2
    TOO_LATE = 3
    NOT_FINITE = 4
    BLIND = 5
    STALE_SCAN = 6
    STALE_ODOMETRY = 7


_CAUSES = np.arange(1, len(Cause), dtype=np.int32)


class Motion(NamedTuple):
    """What the robot knows of its own motion, and of its senses' age."""

    pose: Array
    """In the odometry's frame."""
    velocity: Array
    pending: Array
    """[delays, 2]: the integral of `Verdict.ramp` back over each of `Guard.delays`: what is on its way."""
    seconds: float
    """Since the last command."""
    scan_age: float = 0.0
    odometry_age: float = 0.0


class Verdict(NamedTuple):
    twist: Array
    """For the motors."""
    ramp: Array
    """The same, except that after a sudden stop it falls no faster than the rig can brake."""
    cause: Array
    wait: Array
    """What is left of `SETTLE`."""


class Guard:
    """For one rig, whose commands take up to `delay` seconds to reach motors with a time constant `lag`."""

    def __init__(self, rig: Mapping[str, Any], delay: float, lag: float, stale_after: float = 0.25) -> None:
        robot = rig["robot"]
        self.lag, self.stale_after = lag, stale_after
        self.body = Body(robot)
        self.mounts = [Mount.of(lidar) for lidar in robot["lidars"]]
        self.surroundings = Surroundings(self.mounts, self.body)
        self.mouth = Legs(rig["cart"]["legs"]).mouth
        """Where the cart begins, along its own x."""
        self._hidden = Legs([leg for leg in rig["cart"]["legs"] if not leg["visible"]]).outline()
        turn = math.radians(robot["max_turn_rate_deg"])
        self.low = np.array([-robot["max_reverse_speed"], -turn], np.float32)
        self.high = np.array([robot["max_speed"], turn], np.float32)
        brisk = robot["max_acceleration"], math.radians(robot["max_turn_acceleration_deg"])
        self.acceleration = np.array(brisk, np.float32)
        self._levers = np.array([1.0, self.body.lever], np.float32)
        self.allow_for(delay)

    def allow_for(self, delay: float) -> None:
        """Set the longest delay."""
        self.delays, lag = (0.0, delay / 2, delay), self.lag
        # Fractions of the two stretches of a braking path: what is on its way, and what is yet to be sent.
        # A circle has no edges to carry a check from pose to pose, so its poses must overlap closely.
        step, fastest = self.body.radius / 2 or 0.3, np.maximum(self.high, -self.low)
        self._pending = _fractions(np.max(self._levers * fastest * (delay + lag)), step)
        self._braking = _fractions(np.max(self._levers * self._travel(fastest, LONGEST_HOLD)), step)

    def at_rest(self) -> Verdict:
        """The verdict before the first."""
        still = np.zeros(2, np.float32)
        return Verdict(still, still, np.int32(Cause.NONE), np.float32(0))

    def check(self, last: Verdict, wanted: Array, motion: Motion, seen: Sightings, cart: Array) -> Verdict:
        """What may be sent in place of the twist `wanted`.

        `cart` places the cart's hidden parts in the odometry's frame; `NOWHERE` if it is unknown.
        """
        xp = namespace(wanted)
        is_finite = xp.isfinite(wanted.sum())
        change, hold = self.acceleration * motion.seconds, max(motion.seconds, LONGEST_HOLD)
        slowest, fastest = last.ramp - change, last.ramp + change
        wanted = xp.minimum(xp.maximum(xp.where(is_finite, wanted, 0.0), self.low), self.high)
        wanted = xp.minimum(xp.maximum(wanted, slowest), fastest)
        brake = xp.minimum(xp.maximum(slowest, 0.0), fastest)

        pending = xp.asarray(motion.pending) + self.lag * motion.velocity
        is_unseen = wanted[0] < 0
        if matters(is_unseen):
            end = advance(advance(motion.pose, pending[-1], 1.0), self._travel(wanted, hold, STAND_OFF), 1.0)
            is_unseen &= ~self.surroundings.is_known(seen, *to_parent(end, *self.body.rear))
            wanted = xp.where(is_unseen & np.array([True, False]), brake, wanted)

        farthest = abs(pending).max(axis=0) + self._travel(xp.maximum(abs(wanted), abs(brake)), hold)
        x, y = self._points(seen, cart, motion.pose, farthest @ self._levers + STAND_OFF + MARGIN)
        allowed, is_hindered = wanted, np.False_
        is_too_late = is_stuck = is_hindered
        if len(x):
            sweep = Sweep(self.body, x, y, motion.pose).along(pending, self._pending)

            def keeps_clear(twist: Array) -> Array:
                return sweep.along(self._travel(twist, hold, STAND_OFF), self._braking).keeps(MARGIN)

            is_hindered = ~keeps_clear(wanted)
            if matters(is_hindered):
                gentler = brake
                for share in SHARES:
                    choice = brake + share * (wanted - brake)
                    gentler = xp.where(keeps_clear(choice), choice, gentler)
                allowed, is_stuck = xp.where(is_hindered, gentler, wanted), is_hindered & ~gentler.any()
                can_brake = sweep.along(self._travel(brake, hold), self._braking).keeps(0.0)
                is_too_late = is_hindered & (gentler == brake).all() & ~can_brake
        # Otherwise each scan whose noise happened to flatter would let the robot creep a little nearer.
        wait = xp.where(is_stuck, SETTLE, xp.maximum(last.wait - motion.seconds, 0.0))
        is_hindered, allowed = is_hindered | (wait > 1e-3), xp.where(wait > 1e-3, brake, allowed)

        findings = {
            Cause.OBSTACLE: is_hindered,
            Cause.UNSEEN: is_unseen,
            Cause.TOO_LATE: is_too_late,
            Cause.NOT_FINITE: ~is_finite,
            Cause.BLIND: seen.is_blind,
            Cause.STALE_SCAN: not motion.scan_age <= self.stale_after,
            Cause.STALE_ODOMETRY: not motion.odometry_age <= self.stale_after,
        }
        cause = (xp.asarray(list(findings.values())) * _CAUSES).max()
        # A sudden stop is seen through, so that the ramp never has to jump back up.
        cause = xp.maximum(cause, last.cause * ((last.cause >= Cause.TOO_LATE.value) & brake.any()))
        is_sudden = cause >= Cause.TOO_LATE.value
        return Verdict(xp.where(is_sudden, 0.0, allowed), xp.where(is_sudden, brake, allowed), cause, wait)

    def stopping_distance(self, speed: float) -> float:
        """How far the robot runs on from a steady speed, at the longest delay."""
        return speed * (self.delays[-1] + self.lag + LONGEST_HOLD + abs(speed) / (2 * self.acceleration[0]))

    def _travel(self, twist: Array, hold: float, further: float = 0.0) -> Array:
        """The metres and radians of holding a twist, braking, and moving the outline some metres further."""
        travel = twist * (hold + abs(twist) / (2 * self.acceleration))
        if not further:
            return travel
        length = abs(travel) @ self._levers
        return travel * (1 + further * length / (length**2 + 1e-8))

    def _points(self, seen: Sightings, cart: Array, pose: Array, within: Array) -> tuple[Array, Array]:
        """The x and y of what to keep clear of. NumPy gives only those `within` a distance of the outline."""
        x, y = self.surroundings.obstacles(seen)
        xp = namespace(x)
        if self._hidden.size:
            hidden_x, hidden_y = to_parent(cart, *self._hidden)
            x, y = xp.concatenate([x, hidden_x]), xp.concatenate([y, hidden_y])
        if xp is not np:
            return x, y
        near = np.flatnonzero(self.body.outside(*to_frame(pose, x, y)) < within)
        return x[near], y[near]


def _fractions(length: float, step: float) -> list[float]:
    """Even steps along a stretch of path, up to one."""
    steps = min(max(math.ceil(length / step), 1), 64)
    return [(index + 1) / steps for index in range(steps)]
