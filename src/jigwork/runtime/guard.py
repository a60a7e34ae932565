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
from jigwork.runtime.poses import advance, to_parent
from jigwork.runtime.shapes import Body, Legs
from jigwork.runtime.surroundings import NOWHERE, Sightings, Surroundings

MARGIN, FLARE = 0.005, 0.03
"""The room kept all round the outline, and how much more for each metre along the braking path."""
STAND_OFF = 0.03
"""The room kept in the direction of travel."""
STEP = 0.15
"""The most that the outline moves between two poses that are checked."""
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
    """The integral of `Verdict.ramp` over the last `Guard.delay` seconds: what may not have arrived yet."""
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


class Guard:
    """For one rig, whose commands take up to `delay` seconds to reach motors with a time constant `lag`."""

    def __init__(self, rig: Mapping[str, Any], delay: float, lag: float, stale_after: float = 0.25) -> None:
        robot = rig["robot"]
        self.delay, self._lag, self._stale_after = delay, lag, stale_after
        self.body = Body(robot)
        self.mounts = [Mount.of(lidar) for lidar in robot["lidars"]]
        self.surroundings = Surroundings(self.mounts, self.body)
        self._hidden = Legs([leg for leg in rig["cart"]["legs"] if not leg["visible"]]).outline()
        turn = math.radians(robot["max_turn_rate_deg"])
        self.low = np.array([-robot["max_reverse_speed"], -turn], np.float32)
        self.high = np.array([robot["max_speed"], turn], np.float32)
        brisk = robot["max_acceleration"], math.radians(robot["max_turn_acceleration_deg"])
        self.acceleration = np.array(brisk, np.float32)
        self._levers = np.array([1.0, self.body.lever], np.float32)
        # Fractions of the two stretches of a braking path: what is on its way, and what is yet to be sent.
        self._pending = _fractions(np.max(self._levers * self.high * (delay + lag)))
        self._braking = _fractions(np.max(self._levers * self._travel(self.high, LONGEST_HOLD)))

    def at_rest(self) -> Verdict:
        """The verdict before the first."""
        return Verdict(np.zeros(2, np.float32), np.zeros(2, np.float32), np.array(Cause.NONE, np.int32))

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

        pending = motion.pending + self._lag * motion.velocity
        committed = [advance(motion.pose, pending, share) for share in self._pending]
        is_unseen = wanted[0] < 0
        if matters(is_unseen):
            end = advance(committed[-1], self._travel(wanted, hold), 1.0)
            is_unseen &= ~self.surroundings.is_known(seen, *to_parent(end, *self.body.rear))
            wanted = xp.where(is_unseen & np.array([True, False]), brake, wanted)

        points = self._points(seen, cart)

        def is_clear(poses: list[Array]) -> Array:
            return self._is_clear(xp.asarray([motion.pose, *poses], np.float32), *points)

        def stop_after(twist: Array, share: float = 1.0) -> Array:
            travel = self._travel(twist, hold)
            length = abs(travel) @ self._levers
            return advance(committed[-1], travel * (1 + STAND_OFF * length / (length**2 + 1e-8)), share)

        is_way_clear = is_clear(committed + [stop_after(wanted, share) for share in self._braking])
        is_hindered, allowed = ~is_way_clear.all(), wanted
        is_too_late = is_hindered
        if matters(is_hindered):
            choices = [brake + share * (wanted - brake) for share in SHARES]
            rest = advance(committed[-1], self._travel(brake, hold), 1.0)
            is_end_clear = is_clear([rest, *map(stop_after, choices)])
            gentler = brake
            for index, choice in enumerate(choices):
                gentler = xp.where(is_way_clear[:-1].all() & is_end_clear[index + 1], choice, gentler)
            allowed = xp.where(is_hindered, gentler, wanted)
            can_brake = is_way_clear[: len(committed)].all() & is_end_clear[0]
            is_too_late = is_hindered & ~can_brake & (gentler == brake).all()

        findings = {
            Cause.OBSTACLE: is_hindered,
            Cause.UNSEEN: is_unseen,
            Cause.TOO_LATE: is_too_late,
            Cause.NOT_FINITE: ~is_finite,
            Cause.BLIND: seen.is_blind,
            Cause.STALE_SCAN: not motion.scan_age <= self._stale_after,
            Cause.STALE_ODOMETRY: not motion.odometry_age <= self._stale_after,
        }
        cause = (xp.asarray(list(findings.values())) * _CAUSES).max()
        # A sudden stop is seen through, so that the ramp never has to jump back up.
        cause = xp.maximum(cause, last.cause * ((last.cause >= Cause.TOO_LATE.value) & brake.any()))
        is_sudden = cause >= Cause.TOO_LATE.value
        return Verdict(xp.where(is_sudden, 0.0, allowed), xp.where(is_sudden, brake, allowed), cause)

    def _travel(self, twist: Array, hold: float) -> Array:
        """The metres and radians covered by holding a twist, and then braking."""
        return twist * (hold + abs(twist) / (2 * self.acceleration))

    def _points(self, seen: Sightings, cart: Array) -> tuple[Array, Array]:
        """The x and y of all that the robot must keep clear of."""
        x, y = self.surroundings.obstacles(seen)
        xp = namespace(x)
        if self._hidden.size:
            hidden_x, hidden_y = to_parent(cart, *self._hidden)
            x, y = xp.concatenate([x, hidden_x]), xp.concatenate([y, hidden_y])
        if xp is not np:  # JAX needs arrays of a fixed size.
            return x, y
        real = np.flatnonzero(x < NOWHERE / 2)
        return x[real], y[real]

    def _is_clear(self, path: Array, x: Array, y: Array) -> Array:
        """For each pose after the first, which is the present one, whether the robot may be there."""
        xp = namespace(path)
        clearance = self.body.clearance(path, x, y)
        moved = path[1:] - path[0]
        margin = MARGIN + FLARE * xp.hypot(moved[:, :1], moved[:, 1:2])
        # A point that is too near already blocks only what would bring it nearer, so the robot can leave.
        return ~(clearance[1:] < xp.minimum(margin, clearance[0] - 1e-4)).any(axis=1)


def _fractions(length: float) -> list[float]:
    """Even steps along a stretch of path, up to one."""
    steps = min(max(math.ceil(length / STEP), 1), 64)
    return [(step + 1) / steps for step in range(steps)]
