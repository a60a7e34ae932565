"""Classical perception for the stronger baseline: fit the cart's known legs to the scan.

A template search over the detector's possible errors finds the legs among the walls, and Gauss-Newton steps
on the hits near them refine the pose.
"""

import math
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jigwork.runtime.arrays import fold
from jigwork.runtime.poses import compose, relative, to_frame
from jigwork.runtime.shapes import Legs
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.grid import grid_window, occupancy
from jigwork.tasks.docking.rig import Cart
from jigwork.tasks.docking.sensors import Beams, Observation

SURFACE = 0.025
"""How near a leg's surface a hit must be to count for it."""


class Fit(NamedTuple):
    cart: Float[Array, "3"]
    scores: Float[Array, " candidates"]


class LegFitter:
    def __init__(self, config: DockingConfig) -> None:
        self.config = config
        shift = max(config.hard.bias, config.standard.bias) + 0.01
        turn = math.radians(max(config.hard.bias_deg, config.standard.bias_deg) + 0.5)
        shifts = np.linspace(-shift, shift, 9)
        self.candidates = np.array(list(product(shifts, shifts, np.linspace(-turn, turn, 7))), np.float32)
        self.lattice = np.array([shift / 4, shift / 4, turn / 3], np.float32)
        window, cells = grid_window(config), config.perception.cells
        rows, columns = (
            np.linspace(window.rear, window.front, cells),
            np.linspace(window.right, window.left, cells),
        )
        x, y = (axis.reshape(-1, 1) for axis in np.meshgrid(rows, columns, indexing="ij"))
        distance = _leg_distance(config.rig.cart, *to_frame(self.candidates, x, y))
        # A leg has free space around it and within it; a wall runs on through both.
        self.templates = (1.4 * np.exp(-((distance / 0.04) ** 2)) - 0.4 * (distance < 0.11)).astype(
            np.float32
        )

    def start(self) -> Fit:
        return Fit(jnp.zeros(3), jnp.zeros(len(self.candidates)))

    def __call__(self, fit: Fit, detected: Float[Array, "3"], observation: Observation) -> Fit:
        """Follow the legs for one step. `detected` is the filtered cart pose."""
        grid = occupancy(observation.ranges, detected, self.config)
        scores = 0.95 * fit.scores + grid.ravel() @ self.templates
        found = compose(detected, jnp.asarray(self.candidates)[jnp.argmax(scores)])
        carried = relative(observation.odometry, fit.cart)
        has_lost_them = jnp.any(jnp.abs(relative(found, carried)) > np.maximum(2 * self.lattice, 0.05))
        return Fit(self._refine(jnp.where(has_lost_them, found, carried), observation.ranges), scores)

    def _refine(self, cart: Float[Array, "3"], ranges: Array) -> Float[Array, "3"]:
        x, y, surface = Beams.of(self.config.rig).hits(ranges)
        x, y = to_frame(cart, x, y)
        distance, pull_back = jax.vjp(lambda x, y: _leg_distance(self.config.rig.cart, x, y), x, y)
        along, across = pull_back(jnp.ones_like(x))
        jacobian = jnp.stack([along, across, across * x - along * y])
        weighted = jacobian * (surface > 0) * jnp.exp(-((distance / SURFACE) ** 2) / 2)
        # The damping makes this a filter too: a few hits move the pose little.
        normal = jnp.sum(weighted[:, None] * jacobian, axis=-1) + jnp.diag(jnp.array([4.0, 4.0, 1.0]))
        adjugate = jnp.cross(normal[np.array([1, 2, 0])], normal[np.array([2, 0, 1])])
        return compose(cart, adjugate @ jnp.sum(weighted * distance, axis=-1) / (adjugate[0] @ normal[0]))


def _leg_distance(cart: Cart, x: Array, y: Array) -> Array:
    """The signed distance from points in the cart's frame to the nearest visible leg."""
    legs = Legs([vars(leg) for leg in cart.legs if leg.visible])
    return fold("minimum", legs.distances(x, y))
