"""Where carts stand on a floor: at given poses, or drawn along its walls.

An episode draws its start and its wall gap first, and then one of the sites that have room for them. So a
cramped map changes where episodes happen, and never which starts they have.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jigwork.core.errors import InputError
from jigwork.runtime.poses import compose, invert, relative, to_parent
from jigwork.tasks.docking.maps.floor import Floor
from jigwork.tasks.docking.maps.room import Needs, Poses, edges_within, free_starts, is_bay_free
from jigwork.tasks.docking.rig import Bounds

GAPS = 10
"""The scenario's wall gaps are split into this many equal bands, which episodes draw alike."""
DRAWS, MOST_DRAWS, CHUNK = 8192, 65536, 256
ENOUGH = 16
"""Drawing goes on past `DRAWS` until each patch of starts has this many sites in each band of gaps."""
STRETCH = 0.5
"""A wall's direction is that of the outline within this many metres."""


class Sites(NamedTuple):
    """Cart poses in the floor's frame, and for each kind of episode the list of those that suit it."""

    carts: Poses
    choices: Int[np.ndarray, " choices"]
    """Indices of `carts`: all the lists, end to end."""
    first: Int[np.ndarray, "distances sides gaps"]
    length: Int[np.ndarray, "distances sides gaps"]
    draws: int
    rejected: float
    """The share of draws, each a place with a start, whose bay or lane was not free."""


def given_sites(floor: Floor, poses: Poses, needs: Needs, scenario: str) -> Sites:
    """Carts at poses in the map's frame. Each must have room for every start."""
    carts = relative(floor.origin, poses)
    for index, cart in enumerate(carts):
        if cause := _misfit(floor, cart, needs, scenario):
            raise InputError(f"cart_poses[{index}] = {poses[index].tolist()}: {cause}")
    return _listed(carts, free_starts(floor, carts, needs)[..., None], len(carts), 0.0)


def _misfit(floor: Floor, cart: Float[np.ndarray, "3"], needs: Needs, scenario: str) -> str | None:
    bay, lanes = needs.bay, needs.lanes
    centre = compose(cart, np.array([bay.rear + bay.front, bay.right + bay.left, 0]) / 2)
    if not floor.at(floor.free, centre[None, :2])[0]:
        return (
            "the cart is not on free ground, but in a wall, on unknown ground or outside the map; give x, y "
            "and yaw in the map's frame, or no poses to draw carts along the walls"
        )
    causes = {
        bay: f"the cart, or within {needs.wall_gap[0]:g} m of it; move it, or lower {scenario}.wall_gap",
        lanes: f"the way in, which needs {lanes.front - lanes.rear:.1f} m before the cart's mouth and "
        f"{lanes.left - lanes.right:.1f} m across for every {scenario} start; check that yaw is the "
        f"direction of entry in radians, or lower {scenario}.distance, {scenario}.aside or clutter.lane",
    }
    for box, cause in causes.items():
        _, x, y = edges_within(floor, cart[None], box)
        if x.size:
            nearest = np.argmin(np.hypot(x, y))
            x, y = to_parent(compose(floor.origin, cart), x.flat[nearest], y.flat[nearest])
            return f"a wall or unknown ground at ({x:.2f}, {y:.2f}) is in {cause}"
    return None


def wall_sites(floor: Floor, needs: Needs, scenario: str, seed: int) -> Sites:
    """Carts with their back or a side to a wall, at the scenario's gaps."""
    random, (faces, lengths) = np.random.default_rng(seed), _wall_faces(floor)
    if not len(faces):
        raise InputError("no occupied cell borders a free one, so it has no walls; give cart_poses")
    reached = np.cumsum(lengths)
    carts, fits, count = [], [], np.zeros(1)
    for draws in range(CHUNK, MOST_DRAWS + 1, CHUNK):
        place, share = random.uniform(0, reached[-1], CHUNK), random.uniform(size=CHUNK)
        face = np.searchsorted(reached, place)
        spots = compose(faces[face], np.outer(reached[face] - place - lengths[face] / 2, (0, 1, 0)))
        gap = needs.wall_gap[0] + share * (needs.wall_gap[1] - needs.wall_gap[0])
        drawn = _beside(floor, _squared(floor, spots), random.integers(3, size=CHUNK), gap, needs.cart)
        kept = is_bay_free(floor, drawn, needs)
        band = (share[kept] * GAPS).astype(int)[:, None, None, None] == np.arange(GAPS)
        carts.append(drawn[kept])
        fits.append(free_starts(floor, drawn[kept], needs)[..., None] & band)
        count = count + fits[-1].sum(axis=0)
        if draws >= DRAWS and count.min() >= ENOUGH:
            break
    if not count.min():
        lanes = needs.lanes
        raise InputError(
            f"none of {draws:,} places along its walls has room for {'some' if count.any() else 'any'} of "
            f"the {scenario} starts and wall gaps, which reach {lanes.front - lanes.rear:.1f} m before the "
            f"cart's mouth and {lanes.left - lanes.right:.1f} m across; check resolution and negate, or "
            f"lower {scenario}.distance, {scenario}.aside, {scenario}.wall_gap or clutter.lane"
        )
    return _listed(np.concatenate(carts), np.concatenate(fits), draws, 1 - count.sum(axis=2).mean() / draws)


def _listed(carts: Poses, fits: np.ndarray, draws: int, rejected: float) -> Sites:
    count = fits.sum(axis=0)
    first = (np.cumsum(count) - count.ravel()).reshape(count.shape)
    choices = np.nonzero(fits.reshape(len(carts), -1).T)[1]
    return Sites(carts, choices.astype(np.int32), first, count, draws, float(rejected))


def _wall_faces(floor: Floor) -> tuple[Poses, Float[np.ndarray, " n"]]:
    """The middles of the edges of occupied cells, facing into them; and the edges' lengths."""
    middle, along = floor.edges.mean(axis=1), floor.edges[:, 1] - floor.edges[:, 0]
    lengths = np.hypot(*along.T).astype(float)
    faces = np.column_stack([middle, np.arctan2(along[:, 0], -along[:, 1])]).astype(float)
    is_wall = floor.at(floor.occupied, np.stack(to_parent(faces, floor.resolution / 2, 0), axis=1))
    return faces[is_wall], lengths[is_wall]


def _squared(floor: Floor, spots: Poses) -> Poses:
    """Spots turned square to the wall around them, which as cells is a staircase."""
    owner, x, y = edges_within(floor, spots, Bounds(-STRETCH, STRETCH, -STRETCH, STRETCH))
    weight = np.hypot(x[1] - x[0], y[1] - y[0])
    # As complex numbers about their mean, the squares of points on a line all point the same way.
    points = y - 1j * x

    def total(values: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(spots), complex)
        np.add.at(sums, owner, weight * values.mean(axis=0))
        return sums

    spread = total(points**2) * total(np.ones_like(x)) - total(points) ** 2
    return spots + np.outer(np.angle(spread) / 2, (0, 0, 1))


def _beside(floor: Floor, spots: Poses, side: np.ndarray, gap: np.ndarray, cart: Bounds) -> Poses:
    """Carts with their back (0), left (1) or right (2) at `gap` from whatever juts out most behind it."""
    x, y = (cart.rear + cart.front) / 2, (cart.right + cart.left) / 2
    outward = np.array([[cart.front, y, 0], [x, cart.left, math.pi / 2], [x, cart.right, -math.pi / 2]])
    jut = np.zeros(len(spots))
    for chosen, half in ((side == 0, cart.left - y), (side > 0, cart.front - x)):
        owner, depth, _ = edges_within(floor, spots[chosen], Bounds(-STRETCH, STRETCH, -half, half))
        np.minimum.at(jut, np.flatnonzero(chosen)[owner], depth.min(axis=0))
    return compose(compose(spots, np.outer(jut - gap, (1, 0, 0))), invert(outward)[side])
