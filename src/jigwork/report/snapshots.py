"""Still plan views of shapes and points, each with a row of small pictures under it."""

import base64
import io
import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from jigwork.report.animation import Shape, svg_points, view_box
from jigwork.report.markup import TEMPLATES

View = tuple[float, float, float, float]
"""The least x, the least y, the width and the height, in metres."""


class Dots(NamedTuple):
    """Points [count, 2]. `kind` picks their style: sensed or avoided."""

    points: np.ndarray
    kind: str


class Picture(NamedTuple):
    shades: np.ndarray
    """[along x, along y], from 0 for clear to 1 for black."""
    view: View
    shapes: list[Shape]


class Snapshot(NamedTuple):
    title: str
    note: str
    is_good: bool
    shapes: list[Shape]
    dots: list[Dots]
    pictures: list[Picture]


def gallery(snapshots: list[Snapshot], view: View) -> str:
    """HTML for the snapshots, side by side, over a grid of metres."""
    left, bottom, width, height = view
    lines = [f"M{x},{bottom}v{height}" for x in range(math.ceil(left), math.ceil(left + width))]
    lines += [f"M{left},{y}h{width}" for y in range(math.ceil(bottom), math.ceil(bottom + height))]
    return TEMPLATES.get_template("snapshots.html").render(
        snapshots=snapshots,
        view=view,
        lines="".join(lines),
        view_box=view_box,
        points=svg_points,
        dotted=_dotted,
        png=_png,
    )


def _dotted(points: np.ndarray, view: View) -> str:
    """A path of lines with no length, whose round ends are the dots."""
    is_shown = ((points >= view[:2]) & (points <= np.add(view[:2], view[2:]))).all(axis=1)
    return "".join(f"M{x:.2f},{y:.2f}h0" for x, y in np.unique(points[is_shown].round(2), axis=0).tolist())


def _png(shades: np.ndarray) -> str:
    opacity = np.rint(255 * np.nan_to_num(shades.T).clip(0, 1)).astype(np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(np.dstack([np.zeros_like(opacity), opacity])).save(buffer, "png")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
