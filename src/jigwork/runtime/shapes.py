"""The robot's outline and the cart's legs, as distances to points held in NumPy or JAX arrays."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise, permutations
from typing import Any

import numpy as np

from jigwork.runtime.arrays import Array, fold, namespace

SPACING = 0.03
"""Between the points that stand for a part of the cart that no lidar sees."""


class Body:
    """A circle, or the convex hull of a footprint."""

    def __init__(self, robot: Mapping[str, Any]) -> None:
        self.radius: float = robot.get("radius", 0.0)
        corners = np.array(robot.get("footprint", [[0.0, 0.0]]), float)
        self.lever = float(np.hypot(*corners.T).max())
        """How far the outline moves for each radian that the robot turns."""
        self.reach = self.lever + self.radius
        self.front = float(corners[:, 0].max()) + self.radius
        edges = [(a, b) for a, b in permutations(corners, 2) if _is_edge(a, b, corners)]
        normals = np.array([_normal(a, b) for a, b in edges]).reshape(-1, 2)
        self._edges = np.array([*normals.T, (normals @ corners.T).max(axis=1)], np.float32)
        if self.radius:
            rear = self.radius * _arc(math.pi / 2, 3 * math.pi / 2, 13)
        else:
            rear = np.concatenate([np.linspace(a, b, 7) for a, b in edges if _normal(a, b)[0] < -1e-6])
        self.rear: np.ndarray = rear.T.astype(np.float32)
        """[2, points] on the part of the outline that leads in reverse."""

    def gaps(self, x: Array, y: Array) -> Array:
        """[edges, ...]: how far points in the robot's frame are beyond each edge. A circle has one."""
        if self.radius:
            return namespace(x).sqrt(x * x + y * y)[None] - self.radius
        cos, sin, offset = self._edges.reshape(3, -1, *[1] * x.ndim)
        return cos * x + sin * y - offset

    def outside(self, x: Array, y: Array) -> Array:
        """How far they are outside it, negative within. Off a polygon's corner it is too short."""
        return fold("maximum", self.gaps(x, y))


def _normal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array([b[1] - a[1], a[0] - b[0]]) / math.dist(a, b)


def _is_edge(a: np.ndarray, b: np.ndarray, corners: np.ndarray) -> bool:
    """Whether ab runs counter-clockwise along the corners' convex hull."""
    return math.dist(a, b) > 0 and bool(((corners - a) @ _normal(a, b) < 1e-9).all())


def _arc(start: float, end: float, count: int) -> np.ndarray:
    angles = np.linspace(start, end, count)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


class Legs:
    """Discs and rectangles in the cart's frame, from tables of `cart.legs`."""

    def __init__(self, legs: Sequence[Mapping[str, Any]]) -> None:
        rows = [
            (*leg["position"], *np.divide(leg.get("size") or (0, 0), 2), leg.get("radius") or 0.0)
            for leg in legs
        ]
        self._rows = np.array(rows, np.float32).reshape(-1, 5)
        self.x, self.y = self._rows[:, 0], self._rows[:, 1]

    @property
    def mouth(self) -> float:
        """The least x of any of them."""
        return float((self.x - self._rows[:, 2] - self._rows[:, 4]).min())

    def distances(self, x: Array, y: Array) -> Array:
        """[legs, ...]: the signed distance from each leg to each point."""
        xp = namespace(x)
        centre_x, centre_y, half_length, half_width, radius = self._rows.T.reshape(5, -1, *[1] * x.ndim)
        dx, dy = abs(x - centre_x) - half_length, abs(y - centre_y) - half_width
        outside = xp.sqrt(xp.maximum(dx, 0) ** 2 + xp.maximum(dy, 0) ** 2 + 1e-12)
        return outside + xp.minimum(xp.maximum(dx, dy), 0) - radius

    def outline(self) -> np.ndarray:
        """[2, points] along their edges."""
        parts = [np.zeros((0, 2))]
        for x, y, half_length, half_width, radius in self._rows:
            if radius:
                parts.append((x, y) + radius * _arc(0, math.tau, math.ceil(math.tau * radius / SPACING) + 4))
            else:
                corners = (x, y) + np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]]) * (
                    half_length,
                    half_width,
                )
                for a, b in pairwise(corners):
                    parts.append(np.linspace(a, b, math.ceil(math.dist(a, b) / SPACING), endpoint=False))
        return np.concatenate(parts).T.astype(np.float32)
