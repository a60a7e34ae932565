"""Where the cart can be trusted to be. A network may take a box for its legs, so its belief is checked."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jigwork.runtime.poses import to_frame, to_parent
from jigwork.runtime.shapes import Legs
from jigwork.runtime.surroundings import NOWHERE, Sightings, Surroundings

TOLERANCE = 0.05
"""A leg is found if a lidar has seen something this near its surface."""
MOVED = 0.4
"""A detection this far from the confirmed pose means that the cart has been moved."""


class TrustedCart:
    """The last pose at which the lidars found the legs; until then, the detector's. In the odometry's frame."""

    def __init__(self, cart: Mapping[str, Any], surroundings: Surroundings) -> None:
        self._legs, self._surroundings = Legs([leg for leg in cart["legs"] if leg["visible"]]), surroundings
        self.pose: np.ndarray | None = None
        self.confirmed_at = -math.inf

    def detect(self, pose: np.ndarray) -> None:
        if self.pose is None or self.confirmed_at == -math.inf or math.dist(pose[:2], self.pose[:2]) > MOVED:
            self.pose, self.confirmed_at = pose, -math.inf

    def confirm(self, belief: np.ndarray, seen: Sightings, time: float) -> None:
        """Trust `belief` if half of the legs are found there, and the lidars see through none of the rest."""
        x, y = self._surroundings.obstacles(seen)
        real = np.flatnonzero(x < NOWHERE / 2)
        distances = self._legs.distances(*to_frame(belief, x[real], y[real]))
        lacking = distances.min(axis=1, initial=np.inf) > TOLERANCE
        if lacking.any():
            places = to_parent(belief, self._legs.x[lacking], self._legs.y[lacking])
            if lacking.mean() > 0.5 or (self._surroundings.sees_past(seen.now, *places) > 0).any():
                return
        self.pose, self.confirmed_at = belief, time
