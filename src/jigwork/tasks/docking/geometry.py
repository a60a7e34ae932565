"""Ray casting and swept collision among discs and turned boxes.

x and y travel as separate arrays with the long axis last, which is the layout that XLA vectorises.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jigwork.runtime.poses import to_frame, to_parent

Points = tuple[Array, Array]


class Discs(NamedTuple):
    centre: Float[Array, "n 2"]
    radius: Float[Array, " n"]


class Boxes(NamedTuple):
    pose: Float[Array, "n 3"]
    half_size: Float[Array, "n 2"]


class Outline(NamedTuple):
    """Edges grown by a radius. Each corner starts one edge; a disc is an edge of no length."""

    start: Points
    end: Points
    radius: Array


def cast(
    origin: Float[Array, "3"], bearings: np.ndarray, discs: Discs, boxes: Boxes
) -> Float[Array, " beams"]:
    """The distance along each bearing from the pose `origin` to the first shape, or infinity."""
    cos, sin = np.cos(bearings).astype(np.float32), np.sin(bearings).astype(np.float32)
    nearest = jnp.full(len(bearings), jnp.inf)
    # Unrolled over shapes, so that the whole scan fuses into one loop over beams.
    centre_x, centre_y = to_frame(origin, discs.centre[:, 0], discs.centre[:, 1])
    for i in range(len(discs.radius)):
        along = centre_x[i] * cos + centre_y[i] * sin
        slack = discs.radius[i] ** 2 - (centre_x[i] * sin - centre_y[i] * cos) ** 2
        entry = along - jnp.sqrt(jnp.abs(slack))
        nearest = jnp.where((slack >= 0) & (entry >= 0) & (entry < nearest), entry, nearest)
    x, y = to_frame(boxes.pose, origin[0], origin[1])
    turn = origin[2] - boxes.pose[:, 2]
    turn_cos, turn_sin = jnp.cos(turn), jnp.sin(turn)
    for i in range(len(boxes.pose)):
        enter_x, leave_x = _slab(x[i], turn_cos[i] * cos - turn_sin[i] * sin, boxes.half_size[i, 0])
        enter_y, leave_y = _slab(y[i], turn_sin[i] * cos + turn_cos[i] * sin, boxes.half_size[i, 1])
        entry = jnp.where(enter_x > enter_y, enter_x, enter_y)
        hit = (entry <= leave_x) & (entry <= leave_y) & (entry >= 0) & (entry < nearest)
        nearest = jnp.where(hit, entry, nearest)
    return nearest


def _slab(position: Array, direction: Array, half_width: Array) -> tuple[Array, Array]:
    """When a ray enters and leaves the band |x| <= half_width."""
    slowness = 1 / jnp.where(direction == 0, 1e-12, direction)
    middle, half = -position * slowness, half_width * jnp.abs(slowness)
    return middle - half, middle + half


def obstacle_outline(discs: Discs, boxes: Boxes) -> Outline:
    """The edges of all the shapes."""
    signs = np.array([[1, -1, -1, 1, 1], [1, 1, -1, -1, 1]], np.float32)
    x, y = to_parent(
        boxes.pose[:, None], boxes.half_size[:, :1] * signs[0], boxes.half_size[:, 1:] * signs[1]
    )

    def corners(chosen: slice) -> Points:
        return (
            jnp.concatenate([discs.centre[:, 0], x[:, chosen].ravel()]),
            jnp.concatenate([discs.centre[:, 1], y[:, chosen].ravel()]),
        )

    radius = jnp.concatenate([discs.radius, jnp.zeros(4 * len(boxes.pose))])
    return Outline(corners(slice(0, 4)), corners(slice(1, 5)), radius)


def body_outline(corners: tuple[tuple[float, float], ...], radius: float) -> Outline:
    """The edges of a robot, as columns, so that they pair with a row of obstacles."""
    start = np.array(corners, np.float32).T[:, :, None]
    end = np.roll(start, -1, axis=1)
    return Outline(
        (jnp.array(start[0]), jnp.array(start[1])), (jnp.array(end[0]), jnp.array(end[1])), jnp.array(radius)
    )


def swept_clearance(body: Outline, path: Float[Array, "poses 3"], obstacles: Outline) -> Float[Array, ""]:
    """The least distance from a body to the obstacles as it moves along `path`; zero or less is contact.

    The closest approach always involves a corner of one or the other, so it is enough to sweep the body's
    corners past the obstacles' edges, and their corners past the body's. Between poses a corner moves along
    its chord, which is r * turn**2 / 8 off its arc: 0.1 mm for a MiR100's tick. The body must start clear.
    """
    before, after = path[:-1, None, None], path[1:, None, None]
    gap = _segment_gap(
        to_parent(before, *body.start), to_parent(after, *body.start), obstacles.start, obstacles.end
    )
    passing = _segment_gap(
        to_frame(before, *obstacles.start), to_frame(after, *obstacles.start), body.start, body.end
    )
    return jnp.min(jnp.sqrt(jnp.minimum(gap, passing)) - obstacles.radius) - body.radius


def overlaps(body: Outline, pose: Float[Array, "3"], discs: Discs, boxes: Boxes) -> Bool[Array, ""]:
    """Whether a body at rest touches a shape, holds one or lies within one."""
    corner = to_parent(pose, body.start[0][0], body.start[1][0])
    x, y = to_frame(boxes.pose, *corner)
    within = (jnp.abs(x) <= boxes.half_size[:, 0]) & (jnp.abs(y) <= boxes.half_size[:, 1])
    return touches(body, pose, obstacle_outline(discs, boxes)) | jnp.any(within)


def touches(body: Outline, pose: Float[Array, "3"], obstacles: Outline) -> Bool[Array, ""]:
    """Whether a body at rest meets an edge or holds one."""
    (x, y), end = to_frame(pose, *obstacles.start), to_frame(pose, *obstacles.end)
    meets = _segment_gap((x, y), end, body.start, body.end) <= (obstacles.radius + body.radius) ** 2
    (_, ay), (_, by) = body.start, body.end
    passes = ((ay > y) != (by > y)) & ((_side(body.start, body.end, (x, y)) > 0) == (by > ay))
    held = jnp.sum(passes, axis=0) % 2 == 1
    return jnp.any(meets) | jnp.any(held)


def point_gap(point: Points, a: Points, b: Points) -> Array:
    """The squared distance from a point to the segment ab."""
    dx, dy, px, py = b[0] - a[0], b[1] - a[1], point[0] - a[0], point[1] - a[1]
    share = jnp.clip((px * dx + py * dy) / (dx * dx + dy * dy + 1e-20), 0, 1)
    return (px - share * dx) ** 2 + (py - share * dy) ** 2


def _side(a: Points, b: Points, point: Points) -> Array:
    """Positive where the point is left of ab."""
    return (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])


def _segment_gap(a: Points, b: Points, c: Points, d: Points) -> Array:
    """The squared distance between the segments ab and cd."""
    cross = (_side(a, b, c) * _side(a, b, d) < 0) & (_side(c, d, a) * _side(c, d, b) < 0)
    ends = jnp.minimum(
        jnp.minimum(point_gap(a, c, d), point_gap(b, c, d)),
        jnp.minimum(point_gap(c, a, b), point_gap(d, a, b)),
    )
    return jnp.where(cross, 0.0, ends)
