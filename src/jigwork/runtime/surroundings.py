"""What the lidars have seen around the robot: points to keep clear of, and ground known to be free.

All of it is in the odometry's frame, in arrays of fixed size, on NumPy or JAX.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jigwork.runtime.mount import Mount
from jigwork.runtime.poses import Array, to_frame, to_parent, wrap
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
"""With a smaller share of valid beams, in one lidar or within 45 degrees of ahead, the robot is blind."""
NOWHERE = 1e4
BINS = 128
"""In a quarter turn of the table from direction to sector."""


class View(NamedTuple):
    """One scan of every lidar. Kept views stack along a first axis."""

    x: Array
    """[sectors]: the nearest surface in each; `NOWHERE` if there is none."""
    y: Array
    depth: Array
    """[sectors + 1]: how far each is free; zero if unknown, as is the last, which stands for out of view."""
    poses: Array
    """[lidars, 3]: the robot's, when each scanned."""


class Sightings(NamedTuple):
    now: View
    kept: View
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
            neighbours.append(np.clip(numbers + np.array([[-1], [1]]), numbers[0], numbers[-1]))
            members += [offset + np.resize(beams, group) for beams in sectors]
            owners += [lidar] * len(sectors)
            offset += mount.beams
        self.sectors, self._members = len(members), np.stack(members, axis=1)
        self._owners, self._neighbours = np.array(owners), np.concatenate(neighbours, axis=1)
        self._table = (np.concatenate(tables) % (self.sectors + 1)).astype(np.int32)
        self._table_middle = (4 * BINS + 1) * np.arange(len(mounts), dtype=np.float32)[:, None] + 2 * BINS
        bearings = np.concatenate([mount.bearings for mount in mounts])[self._members]
        self._cos, self._sin = np.cos(bearings).astype(np.float32), np.sin(bearings).astype(np.float32)
        rows = np.array([(m.x, m.y, max(m.nearest, 1e-3), m.farthest) for m in mounts], np.float32)
        self._lidar_x, self._lidar_y, self._lidar_nearest, _ = rows.T[:, :, None]
        self._x, self._y, self._nearest, self._farthest = rows[self._owners].T.copy()
        fields = [self._owners == lidar for lidar in range(len(mounts))] + [self._cos[0] > math.sqrt(0.5)]
        self._fields = np.array([field / field.sum() for field in fields if field.any()], np.float32)

    def start(self) -> Sightings:
        """Nothing seen."""
        nowhere, lidars = np.full((VIEWS, self.sectors), NOWHERE, np.float32), len(self._lidar_x)
        depth, poses = np.zeros((VIEWS, self.sectors + 1)), np.full((VIEWS, lidars, 3), NOWHERE)
        kept = View(nowhere, nowhere, depth.astype(np.float32), poses.astype(np.float32))
        return Sightings(View(*(field[0] for field in kept)), kept, nowhere < 0, np.array(True))

    def see(self, seen: Sightings, ranges: Array, poses: Array, is_reversing: Array) -> Sightings:
        """Take in the rig's beams, scanned from `poses`. NaN or too near is unknown, and too far is free."""
        xp = ranges.__array_namespace__()
        beams = ranges[self._members]
        valid = beams >= self._nearest
        beams = xp.where(valid & (beams <= self._farthest), beams, NOWHERE)
        depth = xp.min(beams, axis=0)
        weights = xp.astype(beams <= depth + SURFACE, xp.float32)
        beams = beams * weights / xp.sum(weights, axis=0)
        x, y = self._x + xp.sum(beams * self._cos, axis=0), self._y + xp.sum(beams * self._sin, axis=0)
        # What a lidar sees within the outline is the robot itself.
        is_obstacle = (depth < NOWHERE) & (
            self._body.clearance(np.zeros((1, 3), np.float32), x, y)[0] > -0.01
        )
        x, y = (xp.where(is_obstacle, axis, NOWHERE) for axis in to_parent(poses[self._owners], x, y))
        valid_share = xp.sum(xp.astype(valid, xp.float32), axis=0) / len(self._members)
        known = valid_share > 0
        now = View(
            x=xp.where(known, x, seen.now.x),
            y=xp.where(known, y, seen.now.y),
            depth=xp.concat([xp.where(known, depth, 0.0), xp.zeros(1, dtype=xp.float32)]),
            poses=poses,
        )
        kept = seen.kept
        moved = poses[0] - kept.poses[0, 0]
        # In reverse the oldest views are the ones about to be needed, so none is let go.
        keeps = ~is_reversing & ((moved[0] ** 2 + moved[1] ** 2 > STRIDE**2) | (xp.abs(moved[2]) > TURN))
        if xp is not np or keeps:
            pairs = zip(now, kept, strict=True)
            kept = View(*(xp.where(keeps, xp.concat([new[None], old[:-1]]), old) for new, old in pairs))
        is_gone, unchecked = self._compare(now, kept)
        is_blind = xp.any(xp.sum(self._fields * valid_share, axis=1) < LEAST_VALID)
        return Sightings(now, kept._replace(x=xp.where(is_gone, NOWHERE, kept.x)), unchecked, is_blind)

    def _compare(self, now: View, kept: View) -> tuple[Array, Array]:
        """Which kept points a lidar now sees through, and which it can say nothing of."""
        xp = now.x.__array_namespace__()
        # A point must be missing from the sectors on both sides too, or a little drift would lose a post.
        sides = now.depth[self._neighbours]
        depth = xp.concat([xp.minimum(now.depth[:-1], xp.minimum(sides[0], sides[1])), now.depth[-1:]])
        distance, sector = self._sight(now.poses, xp.reshape(kept.x, (-1,)), xp.reshape(kept.y, (-1,)))
        beyond = xp.where(distance < self._lidar_nearest, -NOWHERE, depth[sector] - distance)
        farthest = beyond[0]
        for lidar in range(1, len(beyond)):
            farthest = xp.maximum(farthest, beyond[lidar])
        farthest = xp.reshape(farthest, kept.x.shape)
        return farthest > SURFACE / 2, farthest < -SURFACE

    def _sight(self, poses: Array, x: Array, y: Array) -> tuple[Array, Array]:
        """[..., lidars, points]: the distance from each lidar to each point, and the sector that it is in."""
        xp = x.__array_namespace__()
        x, y = to_frame(poses[..., None, :], x, y)
        x, y = x - self._lidar_x, y - self._lidar_y
        # This rises with the angle from -2 to 2, at a small part of an arctangent's cost.
        slope = y / (xp.abs(x) + xp.abs(y) + 1e-9)
        turn = xp.where(x >= 0, slope, xp.copysign(2.0, y) - slope)
        bins = xp.astype(turn * BINS + self._table_middle, xp.int32)
        return xp.sqrt(x * x + y * y), xp.take(self._table, bins, mode="clip")

    def obstacles(self, seen: Sightings) -> tuple[Array, Array]:
        """The x and y of the points in view, and of those remembered out of it."""
        xp = seen.now.x.__array_namespace__()
        remembered = xp.reshape(xp.where(seen.unchecked, seen.kept.x, NOWHERE), (-1,))
        return xp.concat([seen.now.x, remembered]), xp.concat([seen.now.y, xp.reshape(seen.kept.y, (-1,))])

    def sees_past(self, view: View, x: Array, y: Array) -> Array:
        """[..., points]: how far beyond each point a view, or each of a stack, found the way free."""
        xp = x.__array_namespace__()
        distance, sector = self._sight(view.poses, x, y)
        return xp.max(xp.take_along_axis(view.depth[..., None, :], sector, axis=-1) - distance, axis=-2)

    def is_known(self, seen: Sightings, x: Array, y: Array) -> Array:
        """Whether every point is on ground that was seen to be free, or driven over."""
        xp = x.__array_namespace__()
        driven = self._body.clearance(seen.kept.poses[:, 0], x, y) < DRIVEN
        earlier = xp.any(driven | (self.sees_past(seen.kept, x, y) > 0), axis=0)
        return xp.all(earlier | (self.sees_past(seen.now, x, y) > 0))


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
