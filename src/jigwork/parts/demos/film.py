"""Keeps a scene's poses while it runs, and draws them afterwards, so that drawing cannot slow the engine."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np

from jigwork.parts.demos.scene import Scene
from jigwork.physics import Simulation
from jigwork.report.render.camera import glide
from jigwork.report.render.renderer import Renderer
from jigwork.report.render.video import FRAME_RATE, Picture, captioned, check_size, write_video

MOST_FRAMES = 900
"""A longer run is played faster."""
_MOST_THREADS = 16
"""Each holds about 100 MB of samples."""


class Film:
    """Of a run of `ticks`, each of `tick` seconds, at `rate` frames a second."""

    def __init__(
        self, scene: Scene, size: tuple[int, int], tick: float, ticks: int, rate: int = FRAME_RATE
    ) -> None:
        self._scene, self._tick, self._rate = scene, tick, rate
        self._stride = max(round(scene.playback / rate / tick), math.ceil(ticks / MOST_FRAMES))
        self._drawn = [row for row, paint in enumerate(scene.paints) if paint]
        bodies = [
            (body.shape, place)
            for world, place in zip(scene.worlds, scene.places, strict=True)
            for body in world
        ]
        self._places = np.pad([bodies[row][1] for row in self._drawn], ((0, 0), (0, 4)))
        self._scenery = np.reshape([pose.position + pose.orientation for *_, pose in scene.scenery], (-1, 7))
        self._renderer = Renderer(
            [*(bodies[row][0] for row in self._drawn), *(mesh for mesh, *_ in scene.scenery)],
            [*filter(None, scene.paints), *(paint for _, paint, _ in scene.scenery)],
            size,
        )
        check_size(size)
        self._frames: list[tuple[float, np.ndarray]] = []

    def note(self, past: int, simulation: Simulation) -> None:
        """After `past` ticks."""
        if past % self._stride == 0:
            self._frames.append((past * self._tick, simulation.read("pose")[self._drawn].astype(np.float32)))

    def _picture(self, frame: tuple[float, np.ndarray]) -> Picture:
        seconds, poses = frame
        picture = self._renderer.draw(
            np.vstack([poses + self._places, self._scenery]), glide(self._scene.shots, seconds)
        )
        playback = self._stride * self._tick * self._rate
        return captioned(picture, self._scene.title, f"{seconds:.2f} s, played at {playback:.3g}x")

    def write(self, path: Path, threads: int | None, progress: Callable[[float], None]) -> None:
        threads = min(threads or numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]

        def pictures() -> Iterator[Picture]:
            with ThreadPoolExecutor(threads) as pool:
                for first in range(0, len(self._frames), threads):
                    progress(first / len(self._frames))
                    yield from pool.map(self._picture, self._frames[first : first + threads])

        write_video(path, pictures(), self._renderer.size, self._rate)
