"""What a user may tell a replay about a log. All of it has a default, which the replay then states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from jigwork.core.errors import InputError

NONE = "none"
"""In place of a topic: use none."""


@dataclass(frozen=True, kw_only=True)
class ReplayOptions:
    scans: Sequence[str] = ()
    """A topic for each of the rig's lidars, in its order."""
    mounts: Sequence[Sequence[float]] = ()
    """x, y and yaw in degrees of each lidar that has a topic, on the log's robot."""
    raw_scans: bool = False
    """Hand scans over as they are, even where the log's lidar is not mounted as the rig's."""
    odometry: str | None = None
    velocity: Sequence[float] | None = None
    """A steady v, and w in degrees a second, in place of odometry."""
    cart_topic: str | None = None
    cart: Sequence[float] | None = None
    """x, y and yaw in degrees, in the robot's frame when the replay starts, in place of a topic."""
    base_frame: str | None = None
    flaser_fov_deg: float | None = None
    start: float = 0.0
    """Seconds from the start of the log."""
    seconds: float = math.inf
    stale_after: float = 0.25
    """As for `DockingController`."""

    def __post_init__(self) -> None:
        vectors = [("cart", self.cart, 3), ("velocity", self.velocity, 2)]
        for name, values, size in vectors + [("mount", mount, 3) for mount in self.mounts]:
            if values is not None and (len(values) != size or not all(abs(value) < 1e3 for value in values)):
                raise InputError(f"--{name} must be {size} numbers, each within 1000 of zero, not {values}")
        rules = {
            "--start must be zero or more": 0 <= self.start < math.inf,
            "--seconds must be more than zero": self.seconds > 0,
            "--flaser-fov must be from 1 to 360": self.flaser_fov_deg is None
            or 1 <= self.flaser_fov_deg <= 360,
            "give --cart or --cart-topic, not both": self.cart is None or self.cart_topic is None,
            "give --velocity or --odometry, not both": self.velocity is None or self.odometry is None,
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(rule)
