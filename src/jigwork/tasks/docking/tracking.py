"""The cart's pose in the robot's frame: averaged over detections, and carried on odometry between them."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jigwork.runtime.poses import relative, wrap
from jigwork.tasks.docking.sensors import Observation


class Track(NamedTuple):
    cart: Float[Array, "3"]
    detections: Float[Array, ""]

    @staticmethod
    def empty() -> "Track":
        return Track(jnp.zeros(3), jnp.zeros(()))


def track_cart(track: Track, observation: Observation, least_weight: float | Array) -> Track:
    """A running mean of the detections, in which the newest never weighs less than `least_weight`."""
    carried = relative(observation.odometry, track.cart)
    detections = track.detections + jnp.where(observation.cart_seen, 1.0, 0.0)
    surprise = jnp.where(observation.cart_seen, observation.cart_pose - carried, 0.0)
    surprise = jnp.concatenate([surprise[:2], wrap(surprise[2:])])
    return Track(carried + jnp.maximum(1 / jnp.maximum(detections, 1), least_weight) * surprise, detections)
