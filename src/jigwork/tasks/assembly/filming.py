"""Films a cell: the whole arm at first, and then closer and closer to the part in its hand."""

import numpy as np

from jigwork.parts.demos.film import Film
from jigwork.parts.demos.scene import BLACKENED, BRASS, COLOURS, STEEL, Scene
from jigwork.report.render.camera import Camera
from jigwork.report.render.renderer import Paint
from jigwork.tasks.assembly.bearings import bearings, norm
from jigwork.tasks.assembly.cells import Cells
from jigwork.tasks.assembly.scenes import TABLE_HEIGHT
from jigwork.tasks.assembly.skills import RATE

_PAINTS = {
    "table": Paint(0.42, 0.33, 0.24, 0.1),
    "nut": BRASS,
    "bolt": BLACKENED,
    "_peg": BRASS,
    "_hole": COLOURS[0],
    "gear_base": STEEL,
    "gear_small": COLOURS[3],
    "gear_large": COLOURS[0],
    "gear": COLOURS[1],
    "feeder": Paint(0.1, 0.17, 0.25, 0.25),
    "finger": Paint(0.12, 0.12, 0.13, 0.2),
    "panda": Paint(0.9, 0.9, 0.9, 0.25),
}
"""The first whose key is in a body's name."""
_CLOSEST, _WIDEST, _EASING = 0.13, 1.0, 0.25


class Cameraman:
    """Of the first cell. The video is `playback` times as fast."""

    def __init__(
        self,
        cells: Cells,
        title: str,
        size: tuple[int, int],
        steps: int,
        playback: float,
    ) -> None:
        world, self._cells = cells.simulation.worlds[0], cells
        names = [body.name or body.shape.name for body in world]
        self._shots: list[tuple[float, Camera]] = []
        scene = Scene(
            title=title,
            worlds=[world],
            seconds=steps / RATE,
            judge=lambda _: {},
            paints=[next((paint for key, paint in _PAINTS.items() if key in name), STEEL) for name in names],
            places=np.array([[0, 0, TABLE_HEIGHT]]),
            shots=self._shots,
            playback=playback,
        )
        self.film = Film(scene, size, 1 / RATE, steps, rate=RATE)
        self._view = np.array([0.35, 0.1, 0.15, _WIDEST])

    def note(self, is_wide: bool = False) -> None:
        """Call it at the start and after each step."""
        truth = self._cells.truth()
        now, part = bearings(truth), truth["part_pose"][0, :3]
        away = norm((now.entry if now.is_held[0] else now.grasp)[0, :3])
        if not is_wide:
            wanted = np.r_[part[:2], part[2] + 0.02 + away / 3, min(_CLOSEST + 2.5 * away, _WIDEST)]
            self._view += _EASING * (wanted - self._view)
        x, y, z, span = self._view.tolist()
        self.film.note(len(self._shots), self._cells.simulation)
        self._shots.append((len(self._shots) / RATE, Camera((x, y, z + TABLE_HEIGHT), span, -25.0, 20.0)))
