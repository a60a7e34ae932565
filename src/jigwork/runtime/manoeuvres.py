"""The two plain laws that a mission drives by where the policy cannot. Poses are in the dock's frame."""

import math

import numpy as np

from jigwork.runtime.guard import Guard
from jigwork.runtime.poses import to_frame

LOOK_BACK = 0.7
"""In reverse the robot steers for the point this far behind it on the cart's axis."""
PURSUE, ALIGN, STRAIGHT = range(3)


class BackingOut:
    """Pure pursuit in reverse. Where that is blocked, the robot turns to the axis and tries straight back."""

    def __init__(self, guard: Guard) -> None:
        self._guard, self._way, self._blocked, self._straight_until = guard, PURSUE, 0.0, 0.0

    def twist(self, seconds: float, pose: np.ndarray, left: float, is_blocked: bool) -> np.ndarray:
        """`left` is the distance still to go."""
        guard, (x, _, yaw) = self._guard, pose.tolist()
        self._blocked = self._blocked + seconds if is_blocked else 0.0
        is_done = (False, abs(yaw) < 0.03, x < self._straight_until)[self._way]
        if is_done or self._blocked > 0.6:
            self._way, self._blocked, self._straight_until = (self._way + 1) % 3, 0.0, x - 0.2
        if self._way == ALIGN:
            return np.array([0.0, -math.copysign(0.04 + abs(yaw), yaw)])
        behind, aside = to_frame(pose, x - LOOK_BACK, 0.0)
        curvature = 2 * aside / (behind**2 + aside**2) if self._way == PURSUE else 0.0
        speed = min(-guard.low[0], 0.05 + math.sqrt(guard.acceleration[0] * left / 2))
        return -min(speed, guard.high[1] / (abs(curvature) + 1e-6)) * np.array([1.0, curvature])


class Trim:
    """A crawl to the dock along the axis and in heading, which settles despite delay and dead band."""

    def __init__(self) -> None:
        self._least = np.array([0.025, 0.025])

    def twist(self, seconds: float, resting: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """`resting` is where the robot will be once the commands on their way have arrived."""
        error = resting[::2]
        is_off = np.abs(error) > 0.006
        is_stuck = is_off & (np.abs(velocity) < 0.01)
        self._least = np.minimum(self._least + 0.01 * seconds * is_stuck, 0.08)
        return -np.sign(error) * is_off * np.maximum(np.abs(error), self._least)
