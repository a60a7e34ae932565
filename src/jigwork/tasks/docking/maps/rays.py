"""Exact ray casting on a floor's cells, at a cost that depends on the view and not on the map's size.

A ray jumps to the edge of the largest free square around its cell, until it stands in a solid cell.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Float, Int, UInt8

THINNING, FEWEST = 8, 16
"""Most rays end within a few jumps, and those that graze a wall take hundreds. So whenever only one in
`THINNING` is still going, those go on alone, until there are `FEWEST`."""


class _Rays(NamedTuple):
    """In cells, and mirrored so that every ray heads up and to the right."""

    column: Int[Array, "..."]
    row: Int[Array, "..."]
    """The cell where it starts."""
    x: Float[Array, "..."]
    y: Float[Array, "..."]
    """Where in that cell."""
    cos: Float[Array, "..."]
    sin: Float[Array, "..."]
    """These keep their signs, which undo the mirroring."""
    limit: Float[Array, "..."]


def in_blocks(leeway: UInt8[np.ndarray, "rows columns"]) -> UInt8[np.ndarray, "up across 8 4"]:
    """Square blocks of four bits a cell, since the rays of a large map wait for memory.

    A leeway above 8 is rounded down to a multiple of 8, and to 64 at most, which only shortens a jump.
    """
    codes = np.where(leeway <= 8, leeway, np.minimum(7 + leeway // 8, 15))
    codes = np.pad(codes, [(0, -size % 8) for size in codes.shape])
    blocks = codes.reshape(len(codes) // 8, 8, -1, 8).swapaxes(1, 2)
    return np.ascontiguousarray(blocks[..., ::2] | blocks[..., 1::2] << 4)


def cell_at(blocks: UInt8[Array, "up across 8 4"], column: Array, row: Array) -> Array:
    """The leeway of cells, from a grid that is `in_blocks`."""
    block = (row >> 3) * blocks.shape[1] + (column >> 3)
    pair = blocks.ravel().take(block << 5 | (row & 7) << 2 | (column & 7) >> 1, mode="clip")
    code = pair.astype(jnp.int32) >> 4 * (column & 1) & 15
    return jnp.where(code <= 8, code, 8 * (code - 7))


def cell_under(blocks: UInt8[Array, "up across 8 4"], x: Array, y: Array) -> tuple[Array, Array]:
    """The column and row of a point, in cells. The outside reads as the grid's border."""
    up, across = blocks.shape[:2]
    return jnp.clip(x, 0, 8 * across - 1).astype(jnp.int32), jnp.clip(y, 0, 8 * up - 1).astype(jnp.int32)


def cast_on_cells(
    leeway: UInt8[Array, "up across 8 4"],
    start: tuple[Array, Array],
    heading: tuple[Array, Array],
    limit: Float[Array, " beams"],
) -> Float[Array, " beams"]:
    """Cells from each start, along its (cos, sin), to the first solid cell; infinity past `limit`."""
    (x, y), (cos, sin), cell = start, heading, cell_under(leeway, *start)
    x, y = x - jnp.floor(x), y - jnp.floor(y)
    rays = _Rays(*cell, jnp.where(cos < 0, 1 - x, x), jnp.where(sin < 0, 1 - y, y), cos, sin, limit)
    # Without the barrier, XLA gives each loop its own copy of the map.
    length = _cast(jax.lax.optimization_barrier(leeway), rays)
    return jnp.where(length <= limit, length, jnp.inf)


@custom_vmap
def _cast(leeway: Array, rays: _Rays) -> Array:
    flat = jax.tree.map(jnp.ravel, rays)
    return _finish(leeway, flat, jnp.zeros(flat.x.shape)).reshape(rays.x.shape)


@_cast.def_vmap
def _cast_together(size: int, is_batched: list, leeway: Array, rays: _Rays) -> tuple[Array, bool]:
    """A CPU takes one robot at a time, whose rays and cells stay in its cache. A GPU takes all."""
    rays = jax.tree.map(
        lambda x, has: x if has else jnp.broadcast_to(x, (size, *x.shape)), rays, is_batched[1]
    )
    if jax.default_backend() == "cpu":
        return jax.lax.map(lambda own: _cast(leeway, own), rays), True
    return _cast(leeway, rays), True


def _finish(leeway: Array, rays: _Rays, length: Array) -> Array:
    """The final lengths of rays that have come `length` so far."""
    few = len(length) // THINNING if len(length) >= THINNING * FEWEST else 0

    def jump(lengths: tuple[Array, Array]) -> tuple[Array, Array]:
        before = _jump(leeway, rays, lengths[1])
        return before, _jump(leeway, rays, before)

    before, length = jax.lax.while_loop(
        lambda ends: jnp.sum(ends[1] > ends[0]) > few, jump, (length - 1, length)
    )
    if not few:
        return length
    is_going = length > before
    place = jnp.where(is_going, jnp.cumsum(is_going) - 1, few)
    going = jnp.zeros(few, jnp.int32).at[place].set(jnp.arange(len(length)), mode="drop")
    rest = _finish(leeway, jax.tree.map(lambda x: x[going], rays), length[going])
    return jnp.where(is_going, rest[place], length)


def _jump(leeway: Array, rays: _Rays, length: Array) -> Array:
    """The lengths after one more jump. A ray that has ended stays as it is."""
    across, up = jnp.abs(rays.cos) + 1e-9, jnp.abs(rays.sin) + 1e-9
    # A jump ends on a border, and rounding must not leave the ray in the cell before it.
    nudge = 1e-5 + 5e-7 * length
    column, row = jnp.floor(rays.x + length * across + nudge), jnp.floor(rays.y + length * up + nudge)
    room = cell_at(
        leeway,
        rays.column + jnp.where(rays.cos < 0, -column, column).astype(jnp.int32),
        rays.row + jnp.where(rays.sin < 0, -row, row).astype(jnp.int32),
    ).astype(jnp.float32)
    leaves = jnp.minimum((column + room - rays.x) / across, (row + room - rays.y) / up)
    return jnp.where((room > 0) & (length <= rays.limit), leaves, length)
