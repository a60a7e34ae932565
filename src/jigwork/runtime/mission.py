"""The course of a docking: approach, check that the cart is there, back out after a miss, and undock."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from jigwork.runtime.guard import Guard
from jigwork.runtime.manoeuvres import BackingOut, Trim
from jigwork.runtime.poses import advance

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
PAST = 0.3
"""Metres beyond the dock that make a miss."""
CLAIM = 0.25
"""Seconds for which the policy must keep up its claim, so that fresh scans can overturn it."""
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
        cart, self._guard = metadata["rig"]["cart"], guard
        self._goal, self._retries, self._tries = metadata["goal"], retries, 1
        # Behind this x the robot cannot reach the cart, whichever way it turns.
        self._back_to = self._gate = guard.mouth - cart["dock_position"][0] - guard.body.reach - 0.15
        self._began, self._has_started = math.inf, False
        self.enter(phase)

    def enter(self, phase: Phase, reason: str = "") -> None:
        self.phase, self.reason = phase, reason
        self._least_error, self._stalled, self._blocked, self._waited = math.inf, 0.0, 0.0, 0.0
        self._dithered, self._claimed, self._blocker = 0.0, 0.0, ""
        self._backing, self._trim = BackingOut(self._guard), Trim()

    @property
    def is_over(self) -> bool:
        return self.phase in (Phase.DOCKED, Phase.FAILED, Phase.IDLE)

    def check_time(self, time: float, hindrance: str) -> None:
        """Fail when the time is up. `hindrance` is what holds the robot now, if anything."""
        self._began, limit = min(self._began, time), self._goal["seconds"]
        if time - self._began > limit and not self.is_over:
            self.enter(
                Phase.FAILED,
                ": ".join(filter(None, [f"not done within {limit:g} s", hindrance or self.reason])),
            )

    def steer(self, seconds: float, now: Situation) -> np.ndarray:
        """The twist to drive."""
        self._blocked = self._blocked + seconds if now.blocker else 0.0
        if now.pose is None:
            if self._waits(seconds, "the cart has not been seen") > SEARCH:
                self.enter(Phase.FAILED, self.reason)
        elif abs(now.pose[2]) > math.pi / 2 or (now.pose[0] > PAST and not self._has_started):
            if (
                self._waits(seconds, "the cart is behind the robot or faces away; check its x axis")
                > PATIENCE
            ):
                self.enter(Phase.FAILED, self.reason)
        elif self.phase is Phase.APPROACH:
            self._has_started = True
            return self._approach(seconds, now, now.pose)
        else:
            return self._back_out(seconds, now.pose, now.blocker)
        return np.zeros(2)

    def _waits(self, seconds: float, reason: str) -> float:
        """How long it has now stood for `reason`."""
        self.reason, self._waited = reason, seconds + self._waited * (reason == self.reason)
        return self._waited

    def _approach(self, seconds: float, now: Situation, pose: np.ndarray) -> np.ndarray:
        (x, y, yaw), twist = pose.tolist(), now.twist
        if now.unconfirmed > DOUBT:
            if x > self._gate - 0.05:
                if self._waits(seconds, now.doubt) > PATIENCE:
                    self._miss(x, self.reason)
                return np.zeros(2)
            # Slowly enough to stop at the gate, should the legs not have been found by then.
            if (needed := self._guard.stopping_distance(max(twist[0], now.velocity[0]))) > self._gate - x:
                twist = twist * (self._gate - x) / needed
        self.reason = ""
        self._note_progress(seconds, math.hypot(x, 2 * y, yaw / 2))
        self._claimed = self._claimed + seconds if now.claims_docked else 0.0
        if self._claimed >= CLAIM and now.unconfirmed == 0:
            self.enter(Phase.DOCKED, "in the dock")
        elif self._blocked > PATIENCE:
            self._miss(x, now.blocker)
        elif x > PAST:
            self._miss(x, "went past the dock")
        elif self._stalled > STALL:
            self._miss(x, f"came no nearer in {STALL:g} s")
        if self.phase is not Phase.APPROACH:
            return np.zeros(2)
        is_at_dock = abs(x) < 0.08 and abs(y) < 0.7 * self._goal["position"]
        self._dithered = self._dithered + seconds if is_at_dock else 0.0
        if is_at_dock and x > self._goal["position"] / 2:  # An overshoot at full gain begets the next.
            self._dithered = math.inf
        if self._dithered > DITHER and twist.any():
            return self._trim.twist(seconds, advance(pose, now.pending, 1.0), now.velocity)
        return twist

    def _miss(self, x: float, reason: str) -> None:
        if self._tries > self._retries or self._guard.low[0] == 0:
            self.enter(Phase.FAILED, f"{reason}; gave up on try {self._tries}")
        else:
            self._tries += 1
            self._back_to = min(self._gate, x) - RUN_UP
            self.enter(Phase.RETREAT, f"{reason}; backing out for try {self._tries}")

    def _back_out(self, seconds: float, pose: np.ndarray, blocker: str) -> np.ndarray:
        left = pose[0] - self._back_to
        self._note_progress(seconds, left)
        self._blocker = blocker or self._blocker
        is_stuck = self._stalled > STALL or self._guard.low[0] == 0
        if self.phase is Phase.RETREAT and (left <= 0 or is_stuck):
            self.enter(Phase.APPROACH)
        elif left <= 0:
            self.enter(Phase.IDLE, "undocked")
        elif is_stuck:
            cause = (
                "the rig may not reverse" if self._guard.low[0] == 0 else self._blocker or "it does not move"
            )
            self.enter(Phase.FAILED, f"cannot undock: {cause}")
        else:
            return self._backing.twist(seconds, pose, left, bool(blocker))
        return np.zeros(2)

    def _note_progress(self, seconds: float, error: float) -> None:
        self._stalled += seconds
        if error < self._least_error - 0.01:
            self._least_error, self._stalled = error, 0.0
