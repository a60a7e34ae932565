"""What the lidars have seen around the robot: points to keep clear of, and ground known to be free.

All of it is in the odometry's frame, in arrays of fixed size, on NumPy or JAX.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jigwork.runtime.arrays import Array, fold, matters, namespace, pick, split
from jigwork.runtime.mount import Mount
from jigwork.runtime.poses import to_frame, to_parent, wrap
from jigwork.runtime.shapes import Body

SECTOR = math.radians(2.5)
"""Beams are pooled into sectors this wide, which cuts their noise and their number."""
SURFACE = 0.08
"""Within a sector, returns this much behind the nearest are taken for the same surface."""
VIEWS, STRIDE, TURN = 10, 0.3, 0.5
"""Past views that are kept, and the metres or radians that the robot moves between two."""
DRIVEN = 0.05
"""Ground this near a kept pose's outline counts as driven, which fills the notches between the poses."""
LEAST_VALID = 0.25
"""With a smaller share of valid beams, a lidar is blind."""
PATCH = math.radians(20)
"""So is one with next to none over this angle, within 45 degrees of ahead: something dark may stand there."""
_AHEAD = np.radians(np.arange(-35, 36, 5))
NOWHERE = np.float32(1e4)
BINS = 128
"""In a quarter turn of the table from direction to sector."""
_UNKNOWN = np.zeros(1, np.float32)


class Glance(NamedTuple):
    """One scan of every lidar. Kept views stack along a first axis."""

    x: Array
    """[sectors]: the nearest surface in each; `NOWHERE` if there is none."""
    y: Array
    depth: Array
    """[sectors + 1]: how far each is free; zero if unknown, as is the last, which stands for out of view."""
    poses: Array
    """[lidars, 3]: the robot's, when each scanned."""


class Sightings(NamedTuple):
    now: Glance
    kept: Glance
    unchecked: Array
    """[views, sectors]: the kept points that the present view neither shows again nor shows to be gone."""
    is_blind: Array


class Surroundings:
    """Pure functions over `Sightings`, for one rig."""

    def __init__(self, mounts: Sequence[Mount], body: Body) -> None:
        self._body = body
        members: list[np.ndarray] = []
        owners, tables, neighbours, offset = [], [], [], 0
        group = max(_group(mount) for mount in mounts)
        for lidar, mount in enumerate(mounts):
            sectors = np.array_split(np.arange(mount.beams), math.ceil(mount.beams / _group(mount)))
            numbers = len(members) + np.arange(len(sectors))
            sector_of = np.repeat(numbers, [len(beams) for beams in sectors])
            tables.append(np.append(sector_of, -1)[_beams_by_bin(mount)])
            neighbours.append(np.clip(numbers + np.array([[-1], [0], [1]]), numbers[0], numbers[-1]))
            members += [offset + np.resize(beams, group) for beams in sectors]
            owners += [lidar] * len(sectors)
            offset += mount.beams
        self.sectors, self._members = len(members), np.stack(members, axis=1)
        self._owned = [slice(*span) for span in pairwise(np.searchsorted(owners, range(len(mounts) + 1)))]
        self._table = np.concatenate(tables) % (self.sectors + 1)
        self._neighbours = np.concatenate([*neighbours, np.full((3, 1), self.sectors)], axis=1)[
            :, self._table
        ]
        self._table_middle = (4 * BINS + 1) * np.arange(len(mounts), dtype=np.float32)[:, None] + 2 * BINS
        bearings = np.concatenate([mount.bearings for mount in mounts])[self._members]
        self._cos, self._sin = np.cos(bearings).astype(np.float32), np.sin(bearings).astype(np.float32)
        rows = np.array([(m.x, m.y, max(m.nearest, 1e-3), m.farthest) for m in mounts], np.float32)
        self._lidar_x, self._lidar_y, self._lidar_nearest, _ = rows.T[:, :, None]
        self._x, self._y, self._nearest, self._farthest = rows[owners].T.copy()
        fields = [np.equal(owners, lidar) for lidar in range(len(mounts))]
        facing = np.arctan2(self._sin.mean(axis=0), self._cos.mean(axis=0))
        patches = [field & (abs(facing - middle) < PATCH / 2) for field in fields for middle in _AHEAD]
        whole = [patch for patch in patches if patch.any() and np.ptp(facing[patch]) > PATCH - 2 * SECTOR]
        weights = [field / field.sum() / LEAST_VALID for field in fields]
        self._fields = np.array(weights + [patch / patch.sum() / 0.1 for patch in whole], np.float32)

    def start(self) -> Sightings:
        """Nothing seen."""
        nowhere, lidars = np.full((VIEWS, self.sectors), NOWHERE, np.float32), len(self._lidar_x)
        depth, poses = np.zeros((VIEWS, self.sectors + 1)), np.full((VIEWS, lidars, 3), NOWHERE)
        kept = Glance(nowhere, nowhere, depth.astype(np.float32), poses.astype(np.float32))
        return Sightings(Glance(*(field[0] for field in kept)), kept, nowhere < 0, np.array(True))

    def see(self, seen: Sightings, ranges: Array, poses: Array, is_reversing: Array) -> Sightings:
        """Take in the rig's beams, scanned from `poses`. NaN or too near is unknown, and too far is free."""
        xp = namespace(ranges)
        depth, x, y, valid_share = self._pool(ranges)
        # What a lidar sees within the outline is the robot itself, or dirt, and says nothing of the world.
        valid_share = valid_share * (self._body.outside(x, y) > -0.01)
        placed = [to_parent(pose, x[own], y[own]) for pose, own in zip(poses, self._owned, strict=True)]
        x, y = (xp.concatenate(axis) for axis in zip(*placed, strict=True))
        known = valid_share > 0
        now = Glance(
            x=xp.where(known, xp.where(depth < NOWHERE, x, NOWHERE), seen.now.x),
            y=xp.where(known, y, seen.now.y),
            depth=xp.concatenate([depth * known, _UNKNOWN]),
            poses=poses,
        )
        kept, (along, across, turn) = seen.kept, split(poses[0] - seen.kept.poses[0, 0])
        # In reverse the oldest views are the ones about to be needed, so none is let go.
        keeps = ~is_reversing & ((along**2 + across**2 > STRIDE**2) | (abs(turn) > TURN))
        if matters(keeps):
            pairs = zip(now, kept, strict=True)
            kept = Glance(
                *(xp.where(keeps, xp.concatenate([new[None], old[:-1]]), old) for new, old in pairs)
            )
        beyond = self._beyond(now, kept)
        kept = kept._replace(x=xp.where(beyond > SURFACE / 2, NOWHERE, kept.x))
        return Sightings(now, kept, beyond < -SURFACE, (self._fields @ valid_share).min() < 1)

    def _pool(self, ranges: Array) -> tuple[Array, Array, Array, Array]:
        """Each sector's least range, nearest surface in the robot's frame, and share of valid beams."""
        xp = namespace(ranges)
        beams = pick(ranges, self._members)
        # ROS writes minus infinity for too near to measure. A whole sector of it is no dropout.
        beams = xp.where(fold("maximum", beams) == -np.inf, self._nearest, beams)
        valid = beams >= self._nearest
        beams = xp.where(valid & (beams <= self._farthest), beams, NOWHERE)
        depth = fold("minimum", beams)
        weights = (beams <= depth + SURFACE).astype(np.float32)
        beams, count = beams * weights, fold("add", weights)
        x, y = fold("add", beams * self._cos) / count, fold("add", beams * self._sin) / count
        return depth, self._x + x, self._y + y, fold("add", valid.astype(np.float32)) / len(self._members)

    def _beyond(self, now: Glance, kept: Glance) -> Array:
        """How far past each kept point the lidars see now; far below zero where they cannot tell."""
        xp = namespace(now.x)
        # A point must be missing from the sectors on both sides too, or a little drift would lose a post.
        depth = fold("minimum", pick(now.depth, self._neighbours))
        distance, bins = self._sight(now.poses, kept.x.ravel(), kept.y.ravel())
        beyond = xp.where(distance < self._lidar_nearest, -NOWHERE, pick(depth, bins) - distance)
        return fold("maximum", beyond).reshape(kept.x.shape)

    def _sight(self, poses: Array, x: Array, y: Array) -> tuple[Array, Array]:
        """[..., lidars, points]: the distance from each lidar to each point, and the bin of its direction."""
        xp = namespace(x)
        x, y = to_frame(poses[..., None, :], x, y)
        x, y = x - self._lidar_x, y - self._lidar_y
        # This rises with the angle from -2 to 2, at a small part of an arctangent's cost.
        turn = xp.copysign(1 - x / (abs(x) + abs(y) + 1e-9), y)
        return xp.sqrt(x * x + y * y), (turn * BINS + self._table_middle).astype(np.int32)

    def obstacles(self, seen: Sightings) -> tuple[Array, Array]:
        """The x and y of the points in view and remembered. On JAX they are padded with `NOWHERE`."""
        xp, now, kept = namespace(seen.now.x), seen.now, seen.kept
        remembered = xp.where(seen.unchecked, kept.x, NOWHERE)
        x, y = xp.concatenate([now.x, remembered.ravel()]), xp.concatenate([now.y, kept.y.ravel()])
        real = np.flatnonzero(x < NOWHERE) if xp is np else slice(None)
        return x[real], y[real]

    def sees_past(self, view: Glance, x: Array, y: Array) -> Array:
        """[..., points]: how far beyond each point a view, or each of a stack, found the way free."""
        distance, bins = self._sight(view.poses, x, y)
        depth = namespace(x).take_along_axis(view.depth[..., None, :], pick(self._table, bins), axis=-1)
        return (depth - distance).max(axis=-2)

    def is_known(self, seen: Sightings, x: Array, y: Array) -> Array:
        """Whether every point is on ground that was seen to be free, or driven over."""
        known = self.sees_past(seen.now, x, y) > 0
        if matters(~known.all()):
            driven = self._body.outside(*to_frame(seen.kept.poses[:, :1], x, y)) < DRIVEN
            known |= (driven | (self.sees_past(seen.kept, x, y) > 0)).any(axis=0)
        return known.all()


def _group(mount: Mount) -> int:
    return max(1, round(SECTOR / mount.spacing))


def _beams_by_bin(mount: Mount) -> np.ndarray:
    """The beam in the direction of each bin of `_sight`; one past the last where there is none."""
    turn = np.clip((np.arange(4 * BINS + 1) + 0.5) / BINS - 2, -2, 2)
    bearing = np.arctan2(np.sign(turn) * (1 - np.abs(1 - np.abs(turn))), 1 - np.abs(turn))
    beam = np.round((wrap(mount.sign * (bearing - mount.yaw)) - mount.first) / mount.spacing).astype(int)
    if math.isclose(mount.beams * mount.spacing, math.tau):
        return beam % mount.beams
    return np.where((beam >= 0) & (beam < mount.beams), beam, mount.beams)
