"""One step of a replay as a picture: the scans and the cart around the robot, and the network's grids."""

import math
from typing import TYPE_CHECKING

import numpy as np

from jigwork.report.animation import Shape
from jigwork.report.snapshots import Dots, Picture, Snapshot
from jigwork.runtime.poses import to_parent
from jigwork.tasks.docking.outlines import leg_outline, robot_outline
from jigwork.tasks.docking.replay.playback import Moment

if TYPE_CHECKING:
    from jigwork.tasks.docking.replay import Replay

VIEW = (-2.0, -2.5, 7.0, 5.0)
"""The least x and y, the width and the height, in the robot's frame."""


def snapshot(moment: Moment, replay: "Replay") -> Snapshot:
    robot, legs, view, command = replay.rig.robot, replay.rig.cart.legs, moment.view, moment.command
    shapes = [Shape(robot_outline(robot), "body")]
    for cart, kind in ((view.cart, "belief"), (moment.detection, "goal")):
        if cart is not None:
            shapes += [Shape(np.stack(to_parent(cart, *leg_outline(leg).T), axis=1), kind) for leg in legs]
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


def _picture(grid: np.ndarray, replay: "Replay") -> Picture:
    legs = [leg for leg in replay.rig.cart.legs if leg.visible]
    window = replay.rig.cart.window(replay.metadata["perception"]["margin"])
    # The centres of the outermost cells lie on its edge.
    low, high = np.array([window.rear, window.right]), np.array([window.front, window.left])
    cell = (high - low) / (len(grid) - 1)
    (left, bottom), (width, height) = low - cell / 2, high - low + cell
    return Picture(grid, (left, bottom, width, height), [Shape(leg_outline(leg), "goal") for leg in legs])
