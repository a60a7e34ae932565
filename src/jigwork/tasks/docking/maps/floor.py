"""A map as the simulator needs it: which cells are solid, how far each is from one, and their outline.

The floor's frame has its axes along the grid, and its zero near the free cells. Single precision is enough
there, wherever the map's origin lies.
"""

from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage
from scipy.spatial import KDTree

from jigwork.core.errors import InputError
from jigwork.runtime.poses import compose
from jigwork.tasks.docking.maps.files import OccupancyMap

TILE = 8
"""Cells along the side of a tile. Edges are filed by tile, so that those near a robot are found at once."""
MAX_FACES = 8_000_000


class Floor:
    """All that is not free is solid: occupied cells, unknown ones, and the outside."""

    def __init__(self, occupancy: OccupancyMap) -> None:
        free, self.resolution = occupancy.free, occupancy.header.resolution
        rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
        if not len(rows):
            raise InputError("no cell is free; check negate and free_thresh")
        # Cropped to the free cells and one solid cell all round, which no ray and no robot gets past.
        crop = np.s_[rows[0] : rows[-1] + 3, columns[0] : columns[-1] + 3]
        self.free = np.pad(free, 1)[crop]
        self.occupied = np.pad(occupancy.occupied, 1)[crop]
        corner = np.array([columns[0] - 1, rows[0] - 1, 0]) * self.resolution
        self.origin = compose(np.array(occupancy.header.origin), corner)
        """The floor's frame in the map's."""

        faces = 2 * sum(np.count_nonzero(grid[1:] & ~grid[:-1]) for grid in (self.free, self.free.T))
        if faces > MAX_FACES:
            raise InputError(
                f"its walls have {faces:,} cell faces, more than the {MAX_FACES:,} that a map may have; "
                "crop it, or clear its speckle"
            )
        corners, tiles = _outline(self.free)
        self.tiles = tuple(-(-size // TILE) for size in self.free.shape)
        number = tiles[:, 1] * self.tiles[1] + tiles[:, 0]
        self.edges = (corners[np.argsort(number, kind="stable")] * self.resolution).astype(np.float32)
        """[edges, 2, 2]: the ends of each straight piece of the outline. The free side is on the right."""
        counts = np.bincount(number, minlength=self.tiles[0] * self.tiles[1])
        self.first_edge = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        """For each tile, row by row, where its edges begin."""

    @cached_property
    def leeway(self) -> Int[np.ndarray, "rows columns"]:
        """King's moves from each cell to the nearest solid one, up to 255."""
        moves = ndimage.distance_transform_cdt(self.free, "chessboard")
        return np.minimum(moves, 255, out=moves).astype(np.uint8)

    @cached_property
    def _middles(self) -> KDTree:
        return KDTree(self.edges.mean(axis=1), balanced_tree=False)

    def edges_near(
        self, points: Float[np.ndarray, "n 2"], radius: float
    ) -> tuple[Int[np.ndarray, " pairs"], Float[np.ndarray, "pairs 2 2"]]:
        """Pairs of a point's index and an edge, among them every edge within `radius` of that point."""
        pairs = KDTree(points).sparse_distance_matrix(
            self._middles, radius + TILE * self.resolution / 2, output_type="ndarray"
        )
        return pairs["i"], self.edges[pairs["j"]]

    def at(self, grid: Bool[np.ndarray, "rows columns"], points: Float[np.ndarray, "n 2"]) -> np.ndarray:
        """The cells of `free` or `occupied` under points. The outside reads as the border."""
        last = np.array(grid.shape[::-1]) - 1
        column, row = np.clip(points / self.resolution, 0, last).astype(int).T
        return grid[row, column]

    def blocks(self, centre: Float[np.ndarray, "2"], reach: float) -> Float[np.ndarray, "n 4 2"]:
        """Rectangles that together cover the solid cells within `reach` of a point on both axes."""
        low, high = np.floor((centre + np.array([[-reach], [reach]])) / self.resolution).astype(int)
        columns, rows = (np.arange(first, last + 1) for first, last in zip(low, high, strict=True))
        solid = ~self.free.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
        bottoms = np.flatnonzero(np.r_[True, np.any(solid[1:] != solid[:-1], axis=1)])
        band, ends = np.nonzero(np.diff(solid[bottoms], axis=1, prepend=False, append=False))
        left, right = ends[::2], ends[1::2]
        bottom, top = bottoms[band[::2]], np.r_[bottoms[1:], len(rows)][band[::2]]
        corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
        return (corners.transpose(2, 0, 1) + low) * self.resolution


def _outline(
    free: Bool[np.ndarray, "rows columns"],
) -> tuple[Int[np.ndarray, "edges 2 2"], Int[np.ndarray, "edges 2"]]:
    """The faces between free and solid cells, joined into straight edges within a tile; and their tiles.

    Edges run anticlockwise around what is solid, so each corner starts one, as `geometry.Outline` needs.
    """
    edges = []
    for is_turned, grid in enumerate((free, free.T)):
        for is_free_below, faces in enumerate((grid[1:] & ~grid[:-1], grid[:-1] & ~grid[1:])):
            line, place = np.nonzero(faces)
            begins = (
                (np.diff(line, prepend=-1) != 0) | (np.diff(place, prepend=-1) != 1) | (place % TILE == 0)
            )
            first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
            ends = np.array([[place[first], line[first] + 1], [place[last] + 1, line[first] + 1]], np.int32)
            ends = ends[::-1] if is_free_below == is_turned else ends
            edges.append((ends[:, ::-1] if is_turned else ends).transpose(2, 0, 1))
    corners = np.concatenate(edges)
    return corners, corners.min(axis=1) // TILE
