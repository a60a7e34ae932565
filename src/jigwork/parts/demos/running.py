"""Simulates a scene by name, times it, and has it filmed."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jigwork.core.errors import InputError, suggest

if TYPE_CHECKING:
    from jigwork.parts.demos.scene import Scene

MOST_SECONDS = 3600.0


class Demo(NamedTuple):
    """What its count is of, the default count, and the greatest."""

    counted: str
    default: int
    most: int


DEMOS = {
    "nuts": Demo("pairs", 1024, 65_536),
    "pegs": Demo("pegs", 256, 65_536),
    "bowls": Demo("bowls", 512, 16_384),
    "feeder": Demo("nuts", 40, 64),
    "board": Demo("stations", 18, 18),
}


@dataclass(frozen=True)
class Outcome:
    """`wall_seconds` is the engine's stepping alone: no baking, compiling, steering or drawing."""

    name: str
    count: int
    worlds: int
    device: str
    simulated_seconds: float
    wall_seconds: float
    figures: dict[str, float]
    """The scene's own measures of success."""
    video: Path | None

    def summary(self) -> dict[str, Any]:
        speed = self.simulated_seconds / self.wall_seconds
        return {
            "demo": self.name,
            "count": self.count,
            **self.figures,
            "worlds": self.worlds,
            "device": self.device,
            "simulated_seconds": self.simulated_seconds,
            "wall_seconds": self.wall_seconds,
            "times_real_time": speed,
            "times_real_time_in_all": speed * self.worlds,
            "video": self.video and str(self.video),
        }


def checked_video(out: str | os.PathLike[str]) -> Path:
    path = Path(out)
    if path.suffix.lower() != ".mp4" or os.path.isdir(path):  # noqa: PTH112 (Path's can raise)
        raise InputError(f"out: {path} must name a file that ends in .mp4")
    # Now, and not after minutes of work.
    nearest = next(folder for folder in path.absolute().parents if os.path.exists(folder))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"out: cannot write {path}: {nearest} is not a folder that may be written to")
    return path


def run_demo(
    name: str,
    out: str | os.PathLike[str] | None = None,
    *,
    count: int | None = None,
    seconds: float | None = None,
    device: str = "cpu",
    threads: int | None = None,
    size: tuple[int, int] = (1280, 720),
    progress: Callable[[str, float], None] = lambda doing, share: None,
) -> Outcome:
    """Simulate one of `DEMOS`, and write a video of `size` pixels to `out` if that is given.

    `count` and `seconds` are by default the scene's own. `progress` hears each stage, and the share done.
    """
    if name not in DEMOS:
        raise InputError(f"there is no demo {name!r}; {suggest(str(name), DEMOS)}")
    demo, video = DEMOS[name], None if out is None else checked_video(out)
    count = demo.default if count is None else count
    if not (isinstance(count, int) and 1 <= count <= demo.most):
        raise InputError(f"count: {name} takes from 1 to {demo.most:,} {demo.counted}, not {count!r}")
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds <= MOST_SECONDS):
        raise InputError(f"seconds: must be above 0 and at most {MOST_SECONDS:g}, not {seconds!r}")

    from jigwork.parts.demos.film import Film
    from jigwork.physics import Simulation

    progress("Baking fields and compiling, unless they are cached", 0.0)
    scene: Scene = import_module(f"{__package__}.{name}").scene(count)
    simulation = Simulation(scene.worlds, scene.config, device=device, threads=threads)
    steps = max(round(scene.tick / simulation.step_seconds), 1)
    tick = steps * simulation.step_seconds
    ticks = math.ceil((seconds or scene.seconds) / tick - 1e-9) or 1
    film = Film(scene, size, tick, ticks) if video else None
    simulation.step()  # compiles
    simulation.reset()
    wall_seconds = 0.0
    for past in range(ticks + 1):
        progress("Simulating", past / ticks)
        if past:
            started = time.perf_counter()
            simulation.step(steps)
            wall_seconds += time.perf_counter() - started
        scene.attend(simulation)
        if film:
            film.note(past, simulation)
    if film and video:
        film.write(video, threads, lambda share: progress("Drawing", share))
    figures = {
        key: value if isinstance(value, int) else float(value)
        for key, value in scene.judge(simulation).items()
    }
    return Outcome(name, count, len(scene.worlds), device, ticks * tick, wall_seconds, figures, video)
