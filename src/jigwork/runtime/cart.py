"""Where the cart can be trusted to be. A network may take a box for its legs, so its belief is checked."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jigwork.runtime.guard import Guard
from jigwork.runtime.poses import compose, relative, to_frame, to_parent
from jigwork.runtime.shapes import Legs
from jigwork.runtime.surroundings import Sightings

TOLERANCE = 0.05
"""A leg is found if a lidar has seen something this near its surface."""
DETECTION_WEIGHT = 0.2
"""Of each detection in their running mean."""
OUTLIERS = 5
"""This many detections in a row, far from that mean, replace it."""
SLACK = np.array([0.07, 0.07, math.radians(4)])
"""How much further from the detections than the bias in training a belief may be."""

DISPUTED = "the policy and the detector disagree on where the cart is"
ABSENT = "the cart's legs are absent or hidden"
OCCUPIED = "an obstacle stands in the cart or its mouth"


class TrustedCart:
    """The policy's last belief that passed the checks, or else the detector's, in the odometry's frame."""

    def __init__(self, metadata: Mapping[str, Any], guard: Guard) -> None:
        cart, detector = metadata["rig"]["cart"], metadata["detector"]
        self._legs, self._guard = Legs([leg for leg in cart["legs"] if leg["visible"]]), guard
        self._dock_x, self._dock_y = cart["dock_position"]
        self._entry = guard.mouth - guard.body.front
        self._bound = SLACK + np.array(
            [detector["bias"], detector["bias"], math.radians(detector["bias_deg"])]
        )
        self._sight = guard.body.reach - guard.mouth + 0.5 + guard.stopping_distance(float(guard.high[0]))
        self._detected: np.ndarray | None = None
        self._outliers = 0
        self.pose: np.ndarray | None = None
        self.confirmed_at, self.doubt = -math.inf, ABSENT

    def detect(self, pose: np.ndarray) -> bool:
        """Take in a detection, unless it is an outlier. Several of those in a row mean another cart."""
        self._outliers = 0 if self.agrees(pose, 3) else self._outliers + 1
        if 0 < self._outliers < OUTLIERS:
            return False
        mean = pose if self._detected is None or self._outliers else self._detected
        self._detected, self._outliers = compose(mean, DETECTION_WEIGHT * relative(mean, pose)), 0
        if self.confirmed_at == -math.inf or not self.agrees(self.pose, 2):  # Or the cart has been moved.
            self.pose, self.confirmed_at = self._detected, -math.inf
        return True

    def agrees(self, pose: np.ndarray | None, bounds: float = 1) -> bool:
        """Whether a pose is as near the detections as their bias allows."""
        return self._detected is None or (abs(relative(self._detected, pose)) < bounds * self._bound).all()

    def confirm(self, belief: np.ndarray, seen: Sightings, time: float) -> None:
        """Trust `belief`, or say in `doubt` why not. Legs are looked for from near enough to stop in time."""
        if math.dist(belief[:2], seen.now.poses[0, :2]) > self._sight:
            return
        doubt = self._examine(belief, seen) or ("" if self.agrees(belief) else DISPUTED)
        if doubt:
            self.doubt = doubt
        else:
            self.pose, self.confirmed_at = belief, time

    def _examine(self, belief: np.ndarray, seen: Sightings) -> str:
        surroundings = self._guard.surroundings
        x, y = to_frame(belief, *surroundings.obstacles(seen))
        # Each point as the robot passes it, driving straight in from the mouth.
        ahead = x - np.minimum(np.maximum(x, self._entry), self._dock_x)
        if (self._guard.body.outside(ahead, y - self._dock_y)[x > self._entry] < -0.01).any():
            return OCCUPIED
        lacking = self._legs.distances(x, y).min(axis=1, initial=np.inf) > TOLERANCE
        if not lacking.any():
            return ""
        places = to_parent(belief, self._legs.x[lacking], self._legs.y[lacking])
        return (
            ABSENT if lacking.mean() >= 0.5 or (surroundings.sees_past(seen.now, *places) > 0).any() else ""
        )
