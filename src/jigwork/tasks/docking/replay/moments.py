"""One step of a replay as a picture: the scans and the cart around the robot, and the network's grids."""

import math
from typing import TYPE_CHECKING

import numpy as np

from jigwork.report.animation import Shape
from jigwork.report.snapshots import Dots, Picture, Snapshot
from jigwork.runtime.poses import to_parent
from jigwork.tasks.docking.replay.playback import Moment
from jigwork.tasks.docking.rig import Bounds, Leg

if TYPE_CHECKING:
    from jigwork.tasks.docking.replay import Replay

VIEW = (-2.0, -2.5, 7.0, 5.0)
"""The least x and y, the width and the height, in the robot's frame."""
_SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
_ROUND = np.stack([np.cos(_ANGLES := np.linspace(0, math.tau, 24, endpoint=False)), np.sin(_ANGLES)], axis=1)


def snapshot(moment: Moment, replay: "Replay") -> Snapshot:
    robot, legs, view, command = replay.rig.robot, replay.rig.cart.legs, moment.view, moment.command
    shapes = [Shape(np.array(robot.footprint) if robot.footprint else _ROUND * robot.rounding, "body")]
    for cart, kind in ((view.cart, "belief"), (moment.detection, "goal")):
        if cart is not None:
            shapes += [Shape(np.stack(to_parent(cart, *_outline(leg).T), axis=1), kind) for leg in legs]
    returns, first = [], 0
    for feed, origin in zip(replay.wiring.feeds, moment.origins, strict=True):
        mount = feed.mount
        ranges, first = view.ranges[first : first + mount.beams], first + mount.beams
        is_return = (ranges >= mount.nearest) & (ranges <= mount.farthest)
        ranges, bearings = ranges[is_return], np.array(mount.bearings)[is_return]
        x, y = mount.x + ranges * np.cos(bearings), mount.y + ranges * np.sin(bearings)
        returns.append(np.stack(to_parent(origin, x, y), axis=1))
    return Snapshot(
        title=f"{moment.time:,.1f} s: {command.status}, {command.v:z.2f} m/s, "
        f"{math.degrees(command.w):z.0f}°/s",
        note=command.reason,
        is_good=command.status in ("driving", "docked"),
        shapes=shapes,
        dots=[Dots(view.obstacles, "avoided"), Dots(np.concatenate(returns), "sensed")],
        pictures=[] if moment.grids is None else [_picture(grid, replay) for grid in moment.grids],
    )


def _outline(leg: Leg) -> np.ndarray:
    return (_SQUARE if leg.size else _ROUND) * leg.half_size + leg.position


def _picture(grid: np.ndarray, replay: "Replay") -> Picture:
    legs = [leg for leg in replay.rig.cart.legs if leg.visible]
    bounds, margin = Bounds.around([leg.bounds for leg in legs]), replay.metadata["perception"]["margin"]
    # The centres of the outermost cells lie on the margin.
    low, high = np.array([bounds.rear, bounds.right]) - margin, np.array([bounds.front, bounds.left]) + margin
    cell = (high - low) / (len(grid) - 1)
    (left, bottom), (width, height) = low - cell / 2, high - low + cell
    return Picture(grid, (left, bottom, width, height), [Shape(_outline(leg), "goal") for leg in legs])
