"""Docking's part of a report: where the robots ended, nine of them at work, and the worst episodes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from jigwork.core.contracts import Section, Trial
from jigwork.report.animation import Panel, Shape, animate
from jigwork.report.plots import COLOURS, to_svg
from jigwork.runtime.poses import compose, relative, to_frame, to_parent
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.env import State
from jigwork.tasks.docking.outlines import SQUARE, leg_outline, robot_outline
from jigwork.tasks.docking.parts import Verdict

if TYPE_CHECKING:
    from jigwork.tasks.docking.maps.floor import Floor

SHOWN, WORST = 9, 6
_ARROW = np.array([[0.6, 0], [0, 0.3], [0, -0.3]])


def sections(config: DockingConfig, trials: Mapping[str, Trial], floor: "Floor | None") -> list[Section]:
    """See `core.contracts.Task.sections`. `floor` is the config's map."""
    episodes = trials["policy"].episodes
    first = np.arange(min(SHOWN, len(episodes["success"])))
    numbers = np.concatenate([first, worst_first(episodes)[:WORST]])
    replays = trials["policy"].replay(numbers)
    panels = [
        _panel(config, episodes, number, states) for number, states in zip(numbers, replays, strict=True)
    ]
    places, reach = np.concatenate([panel.poses[:, :2] for panel in panels]), config.rig.robot.reach
    low, high = np.minimum(places.min(axis=0) - reach, -1.5), np.maximum(places.max(axis=0) + reach, 1.5)
    view = (low[0], low[1], high[0] - low[0], high[1] - low[1])
    if floor:
        panels = [
            _on_floor(panel, states, floor, config, np.array([low, high]))
            for panel, states in zip(panels, replays, strict=True)
        ]
    return [
        Section(
            "Nine robots",
            "The policy's first episodes, in real time. Cart legs are black, or orange where no lidar sees "
            "them; the dock is dashed.",
            animate(panels[: len(first)], view),
        ),
        Section(
            "Final poses",
            "Where each episode ended, from the dock. The circle and the dashed lines are the tolerance; "
            "crosses are failures, and one that lies outside a plot is drawn on its edge.",
            to_svg(_final_poses(config, trials)),
        ),
        Section(
            "The worst episodes",
            "The policy's failures, contact first, and then its slowest dockings.",
            animate(panels[len(first) :], view),
        ),
    ]


def worst_first(episodes: Mapping[str, np.ndarray]) -> np.ndarray:
    """Episode numbers: contacts, false claims, other failures, and successes from the slowest."""
    keys = (
        -np.nan_to_num(episodes["seconds"]),
        episodes["success"],
        -episodes["false_docked"],
        -episodes["contact"],
    )
    return np.lexsort(keys)


def _panel(config: DockingConfig, episodes: Mapping[str, np.ndarray], number: int, states: State) -> Panel:
    robot, cart, scene = config.rig.robot, config.rig.cart, states.scene
    dock = compose(scene.cart[0], np.array(cart.dock_pose))
    outline = robot_outline(robot)
    still = [
        Shape(np.stack(to_parent(relative(dock, pose), *(SQUARE * half_size).T), axis=1), "wall")
        for pose, half_size in zip(scene.obstacles.pose[0], scene.obstacles.half_size[0], strict=True)
    ]
    for leg in sorted(cart.legs, key=lambda leg: leg.visible):
        corners = leg_outline(leg) - cart.dock_position
        still.append(Shape(corners, "part" if leg.visible else "hidden"))
    verdict = next(name for name in Verdict._fields if episodes[name][number])
    x, y, yaw = episodes["final_pose"][number]
    return Panel(
        title=f"#{number}: {verdict} at {states.steps[-1] * config.control.period:.1f} s, "
        f"{100 * np.hypot(x, y):.1f} cm and {abs(np.degrees(yaw)):.1f}° off",
        is_good=verdict == "success",
        still=[*still, Shape(outline, "goal")],
        body=[Shape(outline, "body"), Shape(_ARROW * robot.bounds.front, "mark")],
        poses=relative(dock, states.pose),
        frame_seconds=config.control.period,
    )


def _on_floor(panel: Panel, states: State, floor: "Floor", config: DockingConfig, view: np.ndarray) -> Panel:
    """The panel with the map's solid cells in the view [low, high], and the dock's place in its title."""
    dock = compose(states.site[0], compose(states.scene.cart[0], np.array(config.rig.cart.dock_pose)))
    centre = np.array(to_parent(dock, *view.mean(axis=0)))
    blocks = floor.blocks(centre, np.hypot(*(view[1] - view[0])) / 2)
    blocks = np.stack(to_frame(dock, blocks[..., 0], blocks[..., 1]), axis=-1)
    blocks = blocks[np.all((blocks.max(axis=1) > view[0]) & (blocks.min(axis=1) < view[1]), axis=1)]
    # Separate polygons would show seams. This one rounds each block, and returns the way it came.
    corners = np.concatenate([blocks[:, [0, 1, 2, 3, 0]].reshape(-1, 2), blocks[::-1, 0]])
    x, y, _ = compose(floor.origin, dock)
    return panel._replace(
        title=f"{panel.title}; the dock is at ({x:.1f}, {y:.1f})",
        still=[Shape(corners, "wall"), *panel.still],
    )


def _final_poses(config: DockingConfig, trials: Mapping[str, Trial]) -> Figure:
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    grid = figure.subplots(2, len(trials), squeeze=False, height_ratios=(3, 2), sharey="row")
    radius, angle = 100 * config.goal.position, config.goal.heading_deg
    limits = np.array([5 * radius, 5 * radius, 4 * angle])
    for (name, trial), colour, (plan, heading) in zip(trials.items(), COLOURS, grid.T, strict=False):
        x, y, yaw = np.clip(trial.episodes["final_pose"] * (100, 100, 180 / np.pi), -limits, limits).T
        docked = trial.episodes["success"] > 0
        for rows, style in (
            (docked, {"marker": ".", "linewidths": 0}),
            (~docked, {"marker": "x", "linewidths": 0.5}),
        ):
            for axes, values in ((plan, x), (heading, yaw)):
                axes.scatter(-y[rows], values[rows], s=10, color=colour, alpha=0.6, rasterized=True, **style)
        plan.add_patch(Circle((0, 0), radius, fill=False, color="black", linewidth=0.8))
        edge = 1.05 * limits
        plan.set(title=name, xlim=(-edge[1], edge[1]), ylim=(-edge[0], edge[0]))
        heading.hlines(
            [-angle, angle], -edge[1], edge[1], colors="black", linestyles="dashed", linewidths=0.8
        )
        heading.set(xlabel="to the right, cm", xlim=(-edge[1], edge[1]), ylim=(-edge[2], edge[2]))
    grid[0, 0].set_ylabel("ahead, cm")
    grid[1, 0].set_ylabel("heading, degrees")
    return figure
