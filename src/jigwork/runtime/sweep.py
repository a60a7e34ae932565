"""The ground that the robot's outline covers along a bundle of paths, against a set of points."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from jigwork.runtime.arrays import Array, fold, namespace
from jigwork.runtime.poses import advance, to_frame
from jigwork.runtime.shapes import Body


class Sweep:
    """A point is clear of a stretch if one and the same edge has it outside at every pose of both its ends.

    That holds for the poses between them too, so no corner slips past a point unchecked.
    """

    def __init__(self, body: Body, x: Array, y: Array, pose: Array) -> None:
        self._body, self._x, self._y, self._poses = body, x, y, [pose]
        self._gaps = body.gaps(*to_frame(pose, x, y))
        self._least = self._first = fold("maximum", self._gaps)

    def along(self, travel: Array, shares: Sequence[float]) -> "Sweep":
        """The sweep carried on along an arc of `travel` (metres, radians), checked at `shares` of it.

        Several arcs [paths, 2] fan one path out into a bundle.
        """
        xp, after = namespace(self._x), copy(self)
        arcs = [(pose, arc) for pose in self._poses for arc in travel.reshape(-1, 2)]
        for share in shares:
            after._poses = [advance(pose, arc, share) for pose, arc in arcs]
            points = to_frame(xp.asarray(after._poses, np.float32)[:, None], self._x, self._y)
            before, after._gaps = after._gaps, fold("minimum", self._body.gaps(*points).swapaxes(0, 1))
            after._least = xp.minimum(after._least, fold("maximum", xp.minimum(before, after._gaps)))
        return after

    def keeps(self, margin: float) -> Array:
        """Whether the outline stays `margin` from every point.

        One that is nearer from the start counts only if it comes nearer still, so that the robot can leave.
        """
        return ~(self._least < namespace(self._x).minimum(self._first - 1e-4, margin)).any()
