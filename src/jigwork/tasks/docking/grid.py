"""From a scan to an occupancy grid around the place where the cart is believed to be.

In that frame the legs stand still while the robot drives, so the network only has to read how far they are
from where they belong.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jigwork.runtime.poses import to_frame
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.rig import Bounds
from jigwork.tasks.docking.sensors import Beams

_BELOW, _BESIDE = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], np.float32)
"""The four cells around a place, from the top left one."""


def grid_window(config: DockingConfig) -> Bounds:
    """The centres of the outermost cells, in the cart's frame."""
    return config.rig.cart.window(config.perception.margin)


def occupancy(
    ranges: Float[Array, " beams"], cart: Float[Array, "*beams 3"], config: DockingConfig
) -> Float[Array, "cells cells"]:
    """How much surface the lidars see in each cell, from 0 towards 1.

    A hit is shared among its four nearest cells, which keeps its place within a cell, and it counts by the
    width of its beam, which makes the grid the same at any distance and any beam count.
    """
    cells, window = config.perception.cells, grid_window(config)
    length, width = (window.front - window.rear) / (cells - 1), (window.left - window.right) / (cells - 1)
    x, y, surface = Beams.of(config.rig).hits(ranges)
    x, y = to_frame(cart, x, y)
    grid = _splat(
        (x - window.rear) / length, (y - window.right) / width, surface / (length + width) * 4, cells
    )
    return grid / (1 + grid)


def _splat(row: Array, column: Array, weight: Array, cells: int) -> Float[Array, "cells cells"]:
    """Add each weight to the four cells around its place. What falls outside lands in a border, cut off."""
    side = cells + 3
    row, column = jnp.clip(row + 1, 0, cells + 1), jnp.clip(column + 1, 0, cells + 1)
    top, left = jnp.floor(row), jnp.floor(column)
    # XLA stores the result of a division, and would work out anything cheaper again for each of four cells.
    one = 1 + 0 * weight
    down, right, weight = ((values / one)[:, None] for values in (row - top, column - left, weight))
    # Broadcast, because stacking the four shares is twice as slow in XLA.
    shares = (1 - _BELOW + (2 * _BELOW - 1) * down) * (1 - _BESIDE + (2 * _BESIDE - 1) * right)
    corner = (top * side + left).astype(jnp.int32)
    sums = jnp.zeros((side * side, 4)).at[corner].add(weight * shares, mode="promise_in_bounds")
    sums = sums.reshape(side, side, 4)
    own, previous = slice(1, cells + 1), slice(0, cells)
    return sums[own, own, 0] + sums[own, previous, 1] + sums[previous, own, 2] + sums[previous, previous, 3]
