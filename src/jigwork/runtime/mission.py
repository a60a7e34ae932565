"""The course of a docking: approach, check that the cart is there, back out after a miss, and undock."""

import math
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from jigwork.runtime.guard import Guard
from jigwork.runtime.poses import to_frame
from jigwork.runtime.shapes import Legs

SEARCH = 10.0
"""Seconds for which the robot waits to be shown the cart."""
PATIENCE = 2.5
"""Seconds for which it waits on a blocked way, or on legs that it cannot find."""
STALL = 6.0
"""Seconds without progress that make an approach a miss."""
GATE = 0.3
"""How far before the cart's mouth the robot's nose may come until the legs have been found."""
LOOK_BACK = 0.7
"""In reverse it steers for the point this far behind it on the cart's axis."""


class Phase(Enum):
    APPROACH = "approach"
    RETREAT = "retreat"
    UNDOCK = "undock"
    DOCKED = "docked"
    FAILED = "failed"
    IDLE = "idle"


class Evidence(NamedTuple):
    """The shares of the cart's visible legs that the lidars find where they belong, and see to be absent."""

    found: float
    absent: float


class Mission:
    """One docking or undocking. `reason` is empty while all goes as planned."""

    def __init__(self, guard: Guard, metadata: Mapping[str, Any], retries: int, phase: Phase) -> None:
        self.phase, self.reason = phase, ""
        cart, self._guard = metadata["rig"]["cart"], guard
        self._limit, self._retries, self._tries = metadata["goal"]["seconds"], retries, 1
        self._mouth = Legs(cart["legs"]).mouth - cart["dock_position"][0]
        self._back_to = self._mouth - guard.body.reach - 0.1
        self._seconds = 0.0
        self._begin(phase)

    def _begin(self, phase: Phase, reason: str = "") -> None:
        self.phase, self.reason = phase, reason
        self._least_error, self._stalled, self._blocked, self._waited = math.inf, 0.0, 0.0, 0.0
        self._has_found_legs = self._goes_straight = False

    @property
    def is_over(self) -> bool:
        return self.phase in (Phase.DOCKED, Phase.FAILED, Phase.IDLE)

    def end(self, phase: Phase, reason: str) -> None:
        self._begin(phase, reason)

    def spend(self, seconds: float, hindrance: str) -> None:
        """Let time pass, and fail when it is up. `hindrance` is what holds the robot now, if anything."""
        self._seconds += seconds
        if self._seconds > self._limit and not self.is_over:
            last = hindrance or self.reason
            self.end(Phase.FAILED, f"not done within {self._limit:g} s" + (f": {last}" if last else ""))

    def steer(
        self,
        seconds: float,
        pose: np.ndarray | None,
        claims_docked: bool,
        blocker: str,
        look: Callable[[], Evidence],
    ) -> np.ndarray | None:
        """The twist to drive, or None for the policy's.

        `pose` is the robot's in the dock's frame, if the cart is located. `blocker` says why the guard holds
        the robot still, if it does.
        """
        self._blocked = self._blocked + seconds if blocker else 0.0
        if pose is None:
            return self._wait(seconds, SEARCH, "the cart has not been seen")
        if self.phase is not Phase.APPROACH:
            return self._back_out(pose, blocker)
        x, y, yaw = pose.tolist()
        if not self._has_found_legs and x + self._guard.body.front > self._mouth - GATE:
            legs = look()
            if legs.absent >= 0.5 or not legs.found:
                return self._wait(
                    seconds, PATIENCE, "no cart: the lidars do not find its legs at the cart pose"
                )
            self._has_found_legs = True
        self.reason, self._waited = "", 0.0
        error = math.hypot(x, 2 * y, yaw / 2)
        self._stalled += seconds
        if error < self._least_error - 0.01:
            self._least_error, self._stalled = error, 0.0

        if claims_docked:
            legs = look()
            if legs.absent or legs.found < 0.5:
                self._miss(x, "the cart's legs are not where the rig has them")
            else:
                self.end(Phase.DOCKED, "in the dock")
        elif self._blocked > PATIENCE:
            self._miss(x, blocker)
        elif x > 0.3 or abs(yaw) > 2:
            self._miss(x, "went past the dock, or turned away from it")
        elif self._stalled > STALL:
            self._miss(x, f"came no nearer in {STALL:g} s")
        return None if self.phase is Phase.APPROACH else np.zeros(2)

    def _wait(self, seconds: float, limit: float, reason: str) -> np.ndarray:
        self.reason, self._waited = reason, self._waited + seconds
        if self._waited > limit:
            self.end(Phase.FAILED, reason)
        return np.zeros(2)

    def _miss(self, x: float, reason: str) -> None:
        if self._tries > self._retries or self._guard.low[0] == 0:
            self.end(Phase.FAILED, f"{reason}; gave up on try {self._tries}")
        else:
            self._tries += 1
            self._back_to = min(self._mouth - self._guard.body.reach - GATE, x - GATE)
            self._begin(Phase.RETREAT, f"{reason}; backing out for try {self._tries}")

    def _back_out(self, pose: np.ndarray, blocker: str) -> np.ndarray:
        """Pure pursuit in reverse along the cart's axis; straight back where that is blocked."""
        guard, left = self._guard, pose[0] - self._back_to
        is_stuck = self._blocked > PATIENCE or guard.low[0] == 0
        if self.phase is Phase.RETREAT and (left <= 0 or is_stuck):
            self._begin(Phase.APPROACH)
        elif left <= 0:
            self.end(Phase.IDLE, "undocked")
        elif is_stuck:
            self.end(Phase.FAILED, f"cannot undock: {blocker or 'the rig may not reverse'}")
        else:
            self._goes_straight = self._blocked > 0.5 or (self._goes_straight and abs(pose[2]) > 0.3)
            behind, aside = to_frame(pose, pose[0] - LOOK_BACK, 0.0)
            curvature = 0.0 if self._goes_straight else 2 * aside / (behind**2 + aside**2)
            speed = min(-guard.low[0], 0.05 + math.sqrt(guard.acceleration[0] * left / 2))
            return -min(speed, guard.high[1] / (abs(curvature) + 1e-6)) * np.array([1.0, curvature])
        return np.zeros(2)
