"""Runs the policy at its own period, whatever the rate of calls, and follows its profile in between."""

import math
from pathlib import Path

import numpy as np

from jigwork.runtime.model import MEMORY, NEXT_MEMORY, PolicyError, open_model
from jigwork.runtime.odometer import Odometer
from jigwork.runtime.poses import advance, compose, relative
from jigwork.runtime.trajectory import follow, mean_twist

_OUTPUTS = ["profile", "docked", "cart", "located", NEXT_MEMORY]


class Pilot:
    """Poses here are in the odometry's frame."""

    def __init__(self, policy: str | Path | bytes) -> None:
        self.session, self.metadata = open_model(policy)
        if self.metadata["task"] != "docking":
            raise PolicyError(f"the policy is for the task '{self.metadata['task']}', not for docking")
        self._control = self.metadata["control"]
        self._memory_shape = self.session.get_inputs()[-1].shape
        self.reset()

    def reset(self) -> None:
        """Forget the cart."""
        self.cart: np.ndarray | None = None
        """Where the policy believes it to be."""
        self.detection: np.ndarray | None = None
        """The detector's latest, until a decision takes it up."""
        self.claims_docked = False
        self.inputs = {MEMORY: np.zeros(self._memory_shape, np.float32)}
        """Of the last decision."""
        self._memory = self.inputs[MEMORY]
        self._profile = np.zeros((len(self._control["profile_times"]), 2))
        self._origin, self._reference = np.zeros(3), np.zeros(3)
        self.decided_at = self._due = self._followed = -math.inf

    def restart_from(self, cart: np.ndarray | None) -> None:
        """Have the next decision start its belief afresh, from `cart`."""
        self._memory, self.detection = np.zeros_like(self._memory), cart

    def is_due(self, time: float, interval: float) -> bool:
        """Whether this call, of those `interval` apart, is the nearest to the time of the next decision."""
        return time >= self._due - interval / 2 and time > self.decided_at

    def decide(self, odometer: Odometer, ranges: np.ndarray, scanned_from: np.ndarray) -> None:
        """Ask the policy, which is shown the rig's beams and the pose that each lidar scanned from."""
        pose, period = odometer.pose, self._control["period"]
        detection = pose if self.detection is None else self.detection
        places = [relative(pose, place) for place in (detection, *scanned_from)]
        poses = np.array([relative(self._origin, pose), *places], np.float32)
        self.inputs = {
            "ranges": ranges,
            "cart_pose": poses[1],
            "cart_seen": np.array(self.detection is not None),
            "velocity": odometer.velocity.astype(np.float32),
            "odometry": poses[0],
            "scan_poses": poses[2:],
            MEMORY: self._memory,
        }
        self._profile, docked, cart, located, memory = self.session.run(_OUTPUTS, self.inputs)
        is_sound = math.isfinite(memory.sum() + cart.sum())
        if not math.isfinite(self._profile.sum()):  # The guard stops for NaN, and `math` raises for infinity.
            self._profile[:] = np.nan
        self._memory = memory if is_sound else np.zeros_like(memory)
        self.cart = compose(pose, cart) if located and is_sound else None
        self.claims_docked, self.detection = bool(docked), None
        self._origin = self._reference = pose
        self.decided_at = self._followed = odometer.time
        self._due = self._due + period if odometer.time < self._due + period / 2 else odometer.time + period

    def twist(self, odometer: Odometer, interval: float) -> np.ndarray:
        """What the base controller commands for the next `interval` seconds."""
        times, elapsed = self._control["profile_times"], odometer.time - self.decided_at
        if elapsed > 2 * self._control["period"]:
            return np.zeros(2)
        if elapsed == 0:  # The trajectory starts where the robot is, so there is nothing to correct.
            return mean_twist(self._profile, times, elapsed, interval)
        since, self._followed = self._followed - self.decided_at, odometer.time
        planned = mean_twist(self._profile, times, since, elapsed - since)
        self._reference = advance(self._reference, planned, elapsed - since)
        gain = self._control["tracking_gain"]
        return follow(self._profile, times, self._reference, odometer.pose, elapsed, interval, gain)[0]
