"""The course of a docking: approach, check that the cart is there, back out after a miss, and undock."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from jigwork.runtime.guard import Guard
from jigwork.runtime.manoeuvres import BackingOut, Trim
from jigwork.runtime.poses import advance
from jigwork.runtime.shapes import Legs

SEARCH = 10.0
"""Seconds for which the robot waits to be shown the cart."""
PATIENCE = 2.5
"""Seconds for which it waits on a blocked way, or on legs that it cannot find."""
STALL = 6.0
"""Seconds without progress that make an approach a miss."""
DOUBT = 0.35
"""Seconds for which the legs may go unconfirmed in the cart, or at its mouth."""
RUN_UP = 0.3
"""How much further a robot backs out for another try than to undock."""
DITHER = 1.5
"""Seconds at the dock after which a policy that has not stopped is taken to be hunting to and fro."""


class Phase(Enum):
    APPROACH = "approach"
    RETREAT = "retreat"
    UNDOCK = "undock"
    DOCKED = "docked"
    FAILED = "failed"
    IDLE = "idle"


class Situation(NamedTuple):
    """What a mission goes by at one step."""

    pose: np.ndarray | None
    """The robot's in the dock's frame, if the cart is located."""
    velocity: np.ndarray
    pending: np.ndarray
    """The metres and radians commanded that, at the middle delay, are yet to be driven."""
    twist: np.ndarray
    """The policy's."""
    claims_docked: bool
    unconfirmed: float
    """Seconds since the lidars last found the legs where the policy has them."""
    doubt: str
    """Why they last did not."""
    blocker: str
    """Why the guard holds the robot still, if it does."""


class Mission:
    """One docking or undocking. `reason` is empty while all goes as planned."""

    def __init__(self, guard: Guard, metadata: Mapping[str, Any], retries: int, phase: Phase) -> None:
        self.phase, self.reason = phase, ""
        cart, self._guard = metadata["rig"]["cart"], guard
        self._goal, self._retries, self._tries = metadata["goal"], retries, 1
        # Behind this x the robot cannot reach the cart, whichever way it turns.
        self._gate = Legs(cart["legs"]).mouth - cart["dock_position"][0] - guard.body.reach - 0.15
        self._back_to = self._gate
        self._seconds = 0.0
        self._begin(phase)

    def _begin(self, phase: Phase, reason: str = "") -> None:
        self.phase, self.reason = phase, reason
        self._least_error, self._stalled, self._blocked, self._waited = math.inf, 0.0, 0.0, 0.0
        self._dithered, self._blocker = 0.0, ""
        self._backing, self._trim = BackingOut(self._guard), Trim()

    @property
    def is_over(self) -> bool:
        return self.phase in (Phase.DOCKED, Phase.FAILED, Phase.IDLE)

    def end(self, phase: Phase, reason: str) -> None:
        self._begin(phase, reason)

    def spend(self, seconds: float, hindrance: str) -> None:
        """Let time pass, and fail when it is up. `hindrance` is what holds the robot now, if anything."""
        self._seconds += seconds
        if self._seconds > self._goal["seconds"] and not self.is_over:
            last = hindrance or self.reason
            self.end(
                Phase.FAILED, f"not done within {self._goal['seconds']:g} s" + (f": {last}" if last else "")
            )

    def steer(self, seconds: float, now: Situation) -> np.ndarray:
        """The twist to drive."""
        self._blocked = self._blocked + seconds if now.blocker else 0.0
        if now.pose is None:
            self.reason, self._waited = "the cart has not been seen", self._waited + seconds
            if self._waited > SEARCH:
                self.end(Phase.FAILED, self.reason)
            return np.zeros(2)
        if self.phase is not Phase.APPROACH:
            return self._back_out(seconds, now.pose, now.blocker)
        (x, y, yaw), speed = now.pose.tolist(), now.velocity[0]
        if now.unconfirmed > DOUBT and x + self._guard.stopping_distance(speed) > self._gate:
            self.reason, self._waited = now.doubt, self._waited + seconds
            if self._waited > PATIENCE:
                self._miss(x, self.reason)
            return np.zeros(2)
        self.reason, self._waited = "", 0.0
        self._note_progress(seconds, math.hypot(x, 2 * y, yaw / 2))

        if now.claims_docked and now.unconfirmed == 0:
            self.end(Phase.DOCKED, "in the dock")
        elif self._blocked > PATIENCE:
            self._miss(x, now.blocker)
        elif x > 0.3 or abs(yaw) > math.pi / 2:
            self._miss(x, "went past the dock, or turned away from it")
        elif self._stalled > STALL:
            self._miss(x, f"came no nearer in {STALL:g} s")
        if self.phase is not Phase.APPROACH:
            return np.zeros(2)
        is_at_dock = abs(x) < 0.08 and abs(y) < 0.7 * self._goal["position"]
        self._dithered = self._dithered + seconds if is_at_dock else 0.0
        if self._dithered > DITHER and now.twist.any():
            return self._trim.twist(seconds, advance(now.pose, now.pending, 1.0), now.velocity)
        return now.twist

    def _miss(self, x: float, reason: str) -> None:
        if self._tries > self._retries or self._guard.low[0] == 0:
            self.end(Phase.FAILED, f"{reason}; gave up on try {self._tries}")
        else:
            self._tries += 1
            self._back_to = min(self._gate, x) - RUN_UP
            self._begin(Phase.RETREAT, f"{reason}; backing out for try {self._tries}")

    def _back_out(self, seconds: float, pose: np.ndarray, blocker: str) -> np.ndarray:
        left = pose[0] - self._back_to
        self._note_progress(seconds, left)
        self._blocker = blocker or self._blocker
        is_stuck = self._stalled > STALL or self._guard.low[0] == 0
        if self.phase is Phase.RETREAT and (left <= 0 or is_stuck):
            self._begin(Phase.APPROACH)
        elif left <= 0:
            self.end(Phase.IDLE, "undocked")
        elif is_stuck:
            cause = (
                "the rig may not reverse" if self._guard.low[0] == 0 else self._blocker or "it does not move"
            )
            self.end(Phase.FAILED, f"cannot undock: {cause}")
        else:
            return self._backing.twist(seconds, pose, left, bool(blocker))
        return np.zeros(2)

    def _note_progress(self, seconds: float, error: float) -> None:
        self._stalled += seconds
        if error < self._least_error - 0.01:
            self._least_error, self._stalled = error, 0.0
