"""The places on a front that annealing aims at."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jigwork.tasks.circuits.designs import Design

LEAST_EXCHANGE, MOST_EXCHANGE, KINK = 0.02, 12.0, 3.0
FASTEST_SHARE, SMALLEST_SHARE = 0.08, 0.03
"""Of the way, these lie beyond the front's two ends."""
AREA_STRETCH, WINDOW = 1.3, 0.07
"""In the way along a front, a share of area counts as so many of delay. Its slope is taken over a window."""


class Aim(NamedTuple):
    """A place on the front, and what delay is worth there; see `Climate`.

    Among slow designs each node saves about the same time, so the front is straight, and no exchange alone
    would single out a point of it.
    """

    target: float
    exchange: float
    kink: float

    def cost(self, design: Design) -> float:
        late = math.log(design.delay / self.target)
        return math.log(design.area) + self.exchange * max(late * self.kink, late / self.kink)


def aim_along(front: Sequence[Design], share: float) -> Aim:
    """The place that lies this share of the way along a front, or beyond either end."""
    if share < FASTEST_SHARE:
        return Aim(front[0].delay, MOST_EXCHANGE, 1.0)
    if share > 1 - SMALLEST_SHARE or len(front) == 1:
        return Aim(front[-1].delay, LEAST_EXCHANGE, 1.0)
    delays, areas = np.log([[design.delay, design.area] for design in front]).T
    way = delays - AREA_STRETCH * areas
    place = np.interp(share, (FASTEST_SHARE, 1 - SMALLEST_SHARE), way[[0, -1]])
    around = place + (way[-1] - way[0]) * np.array([-WINDOW, 0, WINDOW])
    (faster, target, slower), (larger, _, smaller) = (np.interp(around, way, y) for y in (delays, areas))
    exchange = np.clip((larger - smaller) / (slower - faster), 5 * LEAST_EXCHANGE, MOST_EXCHANGE)
    return Aim(math.exp(target), float(exchange), KINK)
