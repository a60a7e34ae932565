"""Exact ray casting on a floor's cells, at a cost that depends on the view and not on the map's size.

A ray jumps to the edge of the largest free square around its cell, until it stands in a solid cell.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Float, Int, UInt8

THINNING, FEWEST = 8, 128
"""Most rays end within a few jumps, and those that graze a wall take hundreds. So whenever only one in
`THINNING` is still going, those go on alone, until there are `FEWEST`."""


class _Rays(NamedTuple):
    """In cells, and mirrored so that every ray heads up and to the right."""

    cell: Int[Array, "..."]
    """Where it starts, as an index into the flattened grid."""
    x: Float[Array, "..."]
    y: Float[Array, "..."]
    """Where in that cell."""
    cos: Float[Array, "..."]
    sin: Float[Array, "..."]
    """These keep their signs, which undo the mirroring."""
    limit: Float[Array, "..."]


def cast_on_cells(
    leeway: UInt8[Array, "rows columns"],
    start: tuple[Array, Array],
    heading: tuple[Array, Array],
    limit: Float[Array, " beams"],
) -> Float[Array, " beams"]:
    """Cells from each start, along its (cos, sin), to the first solid cell; infinity past `limit`."""
    (rows, columns), (cos, sin) = leeway.shape, heading
    x, y = jnp.clip(start[0], 0, columns - 0.5), jnp.clip(start[1], 0, rows - 0.5)
    cell = y.astype(jnp.int32) * columns + x.astype(jnp.int32)
    x, y = x - jnp.floor(x), y - jnp.floor(y)
    rays = _Rays(cell, jnp.where(cos < 0, 1 - x, x), jnp.where(sin < 0, 1 - y, y), cos, sin, limit)
    length = _cast(leeway, rays)
    return jnp.where(length <= limit, length, jnp.inf)


@custom_vmap
def _cast(leeway: Array, rays: _Rays) -> Array:
    flat = jax.tree.map(jnp.ravel, rays)
    return _finish(leeway, flat, jnp.zeros(flat.x.shape)).reshape(rays.x.shape)


@_cast.def_vmap
def _cast_together(size: int, is_batched: list, leeway: Array, rays: _Rays) -> tuple[Array, bool]:
    """All the robots' rays thin out as one crowd; robot by robot, each stage would wait for the slowest."""
    rays = jax.tree.map(
        lambda x, has: x if has else jnp.broadcast_to(x, (size, *x.shape)), rays, is_batched[1]
    )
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
    moved = jnp.where(rays.sin < 0, -row, row).astype(jnp.int32) * leeway.shape[1]
    moved += jnp.where(rays.cos < 0, -column, column).astype(jnp.int32)
    room = leeway.ravel().take(rays.cell + moved, mode="clip").astype(jnp.float32)
    leaves = jnp.minimum((column + room - rays.x) / across, (row + room - rays.y) / up)
    return jnp.where((room > 0) & (length <= rays.limit), leaves, length)
