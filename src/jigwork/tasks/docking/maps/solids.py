"""What a robot's lidars and its body meet on a floor. Poses are in the floor's frame."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jigwork.runtime.poses import to_parent
from jigwork.tasks.docking.geometry import Outline, swept_clearance, touches
from jigwork.tasks.docking.maps.floor import TILE, Floor
from jigwork.tasks.docking.maps.rays import cast_on_cells, cell_at, cell_under, in_blocks
from jigwork.tasks.docking.sensors import Beams

HORIZON = 0.4
"""Clearance is exact up to this many metres, and stops there. The reward needs 0.15."""
BATCH = 32
"""Edges that are checked at once."""


class Solids:
    """A floor's arrays on the device."""

    def __init__(self, floor: Floor) -> None:
        self._resolution, self._tiles = floor.resolution, floor.tiles
        arrays = in_blocks(floor.leeway), floor.edges.reshape(-1, 4), floor.first_edge
        self._leeway, self._edges, self._first_edge = jax.device_put(arrays)

    def ranges(self, pose: Float[Array, "3"], beams: Beams) -> Float[Array, " beams"]:
        """The distance along each beam to the first solid cell, or infinity past the lidar's range."""
        size = self._resolution
        x, y = to_parent(pose, beams.x, beams.y)
        heading = to_parent(pose.at[:2].set(0), np.cos(beams.bearing), np.sin(beams.bearing))
        limit = jnp.asarray(beams.farthest / size)
        return size * cast_on_cells(self._leeway, (x / size, y / size), heading, limit)

    def clearance(self, body: Outline, path: Float[Array, "poses 3"], reach: float) -> Float[Array, ""]:
        """The least distance from a body on `path` to a solid cell; zero or less is contact.

        The body must stay within `reach` of the path's first point.
        """
        first, counts = self._edges_around(path[0], reach + HORIZON)
        ends = jnp.cumsum(counts)

        def check(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            done, least = carry
            number = jnp.minimum(done + jnp.arange(BATCH), ends[-1] - 1)
            row = jnp.sum(number[:, None] >= ends, axis=1)
            ax, ay, bx, by = self._edges.take((first + counts - ends)[row] + number, axis=0, mode="clip").T
            edges = Outline((ax, ay), (bx, by), jnp.zeros(BATCH))
            gap = jnp.where(touches(body, path[0], edges), 0.0, swept_clearance(body, path, edges))
            return done + BATCH, jnp.minimum(least, gap)

        # A body deep inside a solid area meets no edge.
        x, y = to_parent(path[0], body.start[0][0, 0], body.start[1][0, 0])
        corner = cell_under(self._leeway, x / self._resolution, y / self._resolution)
        start = jnp.int32(0), jnp.where(cell_at(self._leeway, *corner) > 0, jnp.float32(HORIZON), 0.0)
        return jax.lax.while_loop(lambda carry: carry[0] < ends[-1], check, start)[1]

    def _edges_around(self, pose: Array, radius: float) -> tuple[Array, Array]:
        """For each row of tiles within `radius`, where its edges within `radius` begin, and how many."""
        (rows, columns), side = self._tiles, TILE * self._resolution
        low, high = (jnp.floor((pose[:2] + way * radius) / side).astype(jnp.int32) for way in (-1, 1))
        row = low[1] + jnp.arange(math.ceil(2 * radius / side) + 1)
        start = jnp.clip(row, 0, rows - 1) * columns
        first, last = (self._first_edge[start + jnp.clip(x, 0, columns)] for x in (low[0], high[0] + 1))
        return first, jnp.where((row >= 0) & (row < rows) & (row <= high[1]), last - first, 0)
