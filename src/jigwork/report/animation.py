"""Plan views of episodes, animated by SVG alone: no script, no video, and sharp at any size."""

from typing import NamedTuple

import numpy as np

from jigwork.report.markup import TEMPLATES

PAUSE = 1.5
"""Seconds for which the last frame stays."""


class Shape(NamedTuple):
    """A polygon [corners, 2] in metres. `kind` is its style: wall, part, hidden, goal, belief, body, mark."""

    corners: np.ndarray
    kind: str


class Panel(NamedTuple):
    """A body that moves through still shapes."""

    title: str
    is_good: bool
    still: list[Shape]
    body: list[Shape]
    poses: np.ndarray
    """[frames, 3]: x, y and yaw."""
    frame_seconds: float


def animate(panels: list[Panel], view: tuple[float, float, float, float]) -> str:
    """HTML for looping panels. `view` is the least x, the least y, the width and the height."""
    return TEMPLATES.get_template("panels.html").render(
        view=view_box(view),
        panels=[(panel, _motion(panel)) for panel in panels],
        points=svg_points,
    )


def view_box(view: tuple[float, float, float, float]) -> str:
    """SVG's viewBox for a drawing that is mirrored so that y points up."""
    left, bottom, width, height = view
    return f"{left:.2f} {-bottom - height:.2f} {width:.2f} {height:.2f}"


def svg_points(corners: np.ndarray, between: str = " ") -> str:
    return between.join(f"{x:.3f},{y:.3f}" for x, y in corners)


def _motion(panel: Panel) -> dict[str, str]:
    poses = np.concatenate([panel.poses, panel.poses[[-1] * round(PAUSE / panel.frame_seconds)]])
    return {
        "seconds": f"{(len(poses) - 1) * panel.frame_seconds:.2f}s",
        "places": svg_points(poses[:, :2], ";"),
        "trail": svg_points(panel.poses[:, :2]),
        "turns": ";".join(f"{yaw:.1f}" for yaw in np.degrees(np.unwrap(poses[:, 2]))),
    }
