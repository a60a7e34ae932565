"""The ground that an episode needs free, and whether a cart on a floor has it.

In the cart's frame that is two rectangles. The bay holds the cart and the docked robot. The lane runs from
the cart's mouth to behind the start, and is the one that drawn blocks keep out of.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jigwork.runtime.poses import to_frame, to_parent
from jigwork.tasks.docking.config import DockingConfig, Scenario
from jigwork.tasks.docking.maps.floor import Floor
from jigwork.tasks.docking.parts import back_of_cart
from jigwork.tasks.docking.rig import Bounds

DISTANCES, SIDES = 8, 16
"""Starts are grouped into this many patches along and across. A patch is free if all of its starts are."""
SLACK = 1e-4
"""Metres allowed for rounding, so that a cart at exactly the least gap fits."""

Poses = Float[np.ndarray, "n 3"]


class Needs(NamedTuple):
    """What a scenario asks of a place, in the cart's frame."""

    cart: Bounds
    """What wall gaps are measured from."""
    wall_gap: tuple[float, float]
    starts: Bounds
    axis: float
    """The y of the dock."""
    berth: float
    """How far the lane reaches past the start and the dock's axis."""

    @staticmethod
    def of(config: DockingConfig, scenario: Scenario) -> "Needs":
        rig, shift = config.rig, scenario.cart_shift
        (near, far), aside = scenario.distance, scenario.aside + shift
        corners = np.array(list(product((-far - shift, -near + shift), (-aside, 0, aside))))
        turns = np.outer(np.linspace(-1, 1, 65), (0, 0, math.radians(scenario.cart_turn_deg)))
        (dock_x, dock_y), (x, y) = rig.cart.dock_position, to_frame(turns[:, None], *corners.T)
        starts = Bounds(x.min() + dock_x, x.max() + dock_x, y.min() + dock_y, y.max() + dock_y)
        cart = rig.cart.bounds._replace(front=back_of_cart(config))
        docked = Bounds(
            cart.rear, cart.front, dock_y + rig.robot.bounds.right, dock_y + rig.robot.bounds.left
        )
        berth = rig.robot.reach + config.clutter.lane
        return Needs(Bounds.around([cart, docked]), scenario.wall_gap, starts, dock_y, berth)

    @property
    def bay(self) -> Bounds:
        cart, gap = self.cart, self.wall_gap[0] - SLACK
        return Bounds(cart.rear, cart.front + gap, cart.right - gap, cart.left + gap)

    @property
    def lanes(self) -> Bounds:
        """Every start's lane together."""
        starts, berth = self.starts, self.berth
        return Bounds(starts.rear - berth, self.cart.rear, starts.right - berth, starts.left + berth)


def is_bay_free(floor: Floor, carts: Poses, needs: Needs) -> Bool[np.ndarray, " n"]:
    owner, _, _ = edges_within(floor, carts, needs.bay)
    centres = np.stack(to_parent(carts, *_centre(needs.bay)), axis=1)
    return floor.at(floor.free, centres) & (np.bincount(owner, minlength=len(carts)) == 0)


def free_starts(floor: Floor, carts: Poses, needs: Needs) -> Bool[np.ndarray, "n distances sides"]:
    """For carts whose bays are free, which patches of starts have a free lane."""
    owner, x, y = edges_within(floor, carts, needs.lanes)
    starts, is_free = needs.starts, np.empty((len(carts), DISTANCES, SIDES), bool)
    borders = np.linspace(starts.right, starts.left, SIDES + 1) - needs.axis
    right, left = np.minimum(borders[:-1], 0) - needs.berth, np.maximum(borders[1:], 0) + needs.berth
    for index, rear in enumerate(np.linspace(starts.rear, starts.front, DISTANCES, endpoint=False)):
        kept, _, across = _clip(x, y - needs.axis, rear - needs.berth, needs.cart.rear)
        blocks = (across.max(axis=0)[:, None] > right) & (across.min(axis=0)[:, None] < left)
        edge, side = np.nonzero(blocks)
        is_free[:, index] = True
        is_free[owner[kept][edge], index, side] = False
    return is_free


def edges_within(
    floor: Floor, frames: Poses, box: Bounds
) -> tuple[Int[np.ndarray, " pieces"], Float[np.ndarray, "2 pieces"], Float[np.ndarray, "2 pieces"]]:
    """The pieces of the floor's outline inside a rectangle in each frame: whose they are, and their ends."""
    radius = math.hypot(box.front - box.rear, box.left - box.right) / 2
    owner, edges = floor.edges_near(np.stack(to_parent(frames, *_centre(box)), axis=1), radius)
    x, y = to_frame(frames[owner], *edges.T)
    along, x, y = _clip(x, y, box.rear, box.front)
    across, y, x = _clip(y, x, box.right, box.left)
    return owner[along][across], x, y


def _centre(box: Bounds) -> tuple[float, float]:
    return (box.rear + box.front) / 2, (box.right + box.left) / 2


def _clip(u: np.ndarray, v: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which segments, as [2, n] ends, enter the band low < u < high; and their parts within it."""
    kept = (np.maximum(*u) > low) & (np.minimum(*u) < high)
    u, v = u[:, kept], v[:, kept]
    inside = np.clip(u, low, high)
    slope = (v[1] - v[0]) / np.where(u[1] == u[0], 1, u[1] - u[0])
    return kept, inside, v + (inside - u) * slope
