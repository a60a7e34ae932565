"""The demonstration: a policy takes a nut from the vibrating feeder, and tightens it on a bolt.

The bowl hands its nuts to a straight track that vibrates too, and a low lip keeps them in file on it.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jigwork.core.errors import InputError, JigworkError
from jigwork.core.runs import Run
from jigwork.learn.policy import load_policy
from jigwork.parts.bowl_feeder import FREQUENCY, LINED, bowl_feeder, vibrating_feeder
from jigwork.parts.demos.feeder import heap
from jigwork.parts.demos.running import checked_video
from jigwork.parts.solids import MM, box, rod, to_mesh
from jigwork.physics import Body, Shape, Vibration
from jigwork.tasks.assembly.bearings import bearings
from jigwork.tasks.assembly.cells import Cells
from jigwork.tasks.assembly.filming import Cameraman
from jigwork.tasks.assembly.scenes import OTHERS, PART, TABLE, TABLE_HEIGHT, nut_kit
from jigwork.tasks.assembly.skills import MOST_GRIP, RATE, SKILLS
from jigwork.tasks.assembly.starts import DOWN, Frame, draw

NUTS, TORQUE = 12, 0.8
"""In the bowl; and in newton metres, at which the nut is tight."""
_OUTLET = np.array([0.42, 0.3, 0.0])
_LENGTH, _WIPED, _LIP = 140.0, 70.0, 1.2
"""Of the track, in millimetres. The lip is lower than the fingertips come."""
_TABLE_ASIDE = (0.0, -0.3, 0.0, 1.0, 0.0, 0.0, 0.0)
_MOST_SECONDS = 150


@cache
def _track() -> Body:
    """It shakes too gently to throw a nut, which slides along instead. A wiper sweeps off those on edge."""
    width = bowl_feeder().dimensions["chute_width"] / MM + 2
    bed = box(_LENGTH, width + 8, -12, _LIP) - box(_LENGTH, width, 0, 2 * _LIP).translate((-4, 0, 0))
    gap = box(_WIPED, 8, -13, 2 * _LIP, y=-width / 2 - 2).translate(((_WIPED - _LENGTH) / 2, 0, 0))
    wiper = box(_WIPED + 6, 4, 17, 23).rotate((0, 0, -30)).translate(((_WIPED - _LENGTH) / 2 - 3, 2, 0))
    post = box(6, 4, -1, 23, y=width / 2 + 2).translate((3 - _LENGTH / 2, 0, 0))
    mesh = to_mesh(bed - gap + wiper + post)
    return Body(
        Shape(mesh.vertices, mesh.faces, cell=0.4 * MM, name="feeder's track"),
        position=np.add(_OUTLET, ((_LENGTH / 2 + 2) * MM, 0, 0)),
        kinematic=True,
        vibration=Vibration(frequency=FREQUENCY, linear=(0.2 * MM, 0.0, 0.05 * MM)),
        friction=LINED.friction,
    )


def _stand(foot: np.ndarray) -> Body:
    mesh = to_mesh(rod(200, -(TABLE_HEIGHT + foot[2]) / MM, -1))
    return Body(
        Shape(mesh.vertices, mesh.faces, cell=8 * MM, name="stand"), position=tuple(foot), kinematic=True
    )


def _set_up(run: Run, device: str, seed: int) -> tuple[Cells, np.ndarray]:
    """The cell, and the rows of its nuts."""
    sizes, kit, skill = bowl_feeder().dimensions, nut_kit(16, "loose"), SKILLS["nutbolt"]
    foot = _OUTLET - (sizes["outlet_x"], sizes["outlet_y"], sizes["outlet_z"] - 2.5 * MM)
    first, *nuts = heap(NUTS, tuple(np.add(foot, (0, 0, 0.05))), seed)
    config = replace(run.config.task_config, device=device)
    cells = Cells(config, skill, [kit], 1, [*nuts, vibrating_feeder(position=foot), _track(), _stand(foot)])
    start = draw(np.random.default_rng(seed), skill, kit, _MOST_SECONDS, training=False)
    cells.set_up(np.array([0]), [0], [start._replace(part=Frame.of(first))])
    cells.simulation.write("pose", _TABLE_ASIDE, TABLE)
    return cells, np.r_[PART, OTHERS + np.arange(len(nuts))]


def _ready(cells: Cells, rows: np.ndarray) -> np.ndarray:
    """The nuts that lie flat near the track's end, with none abreast of them."""
    poses, sizes = cells.simulation.read("pose")[rows], cells.kits[0].sizes
    is_flat = abs(Frame.at(poses).turn.apply((0, 0, 1))[:, 2]) > 0.99
    is_there = (poses[:, 0] > _OUTLET[0] + (_LENGTH - 25) * MM) & (abs(poses[:, 2]) < 1.2 * sizes.height)
    abreast = (abs(poses[:, None, 0] - poses[:, 0]) < 0.9 * sizes.width) & is_there
    return rows[is_flat & is_there & (abreast.sum(axis=1) == 1)]


def _upright(pose: np.ndarray, height: float) -> np.ndarray:
    """A nut is the same either way up, so one that lies on its top is shown to the policy turned over."""
    frame = Frame.at(pose)
    return pose if frame.turn.apply((0, 0, 1))[2] > 0 else frame.then((0, 0, height), DOWN).pose


def feed_and_tighten(
    run: str | Path | Run = "builtin:assembly.nutbolt",
    out: str | os.PathLike[str] | None = None,
    *,
    seed: int = 0,
    device: str = "cpu",
    size: tuple[int, int] = (1280, 720),
    progress: Callable[[str, float], None] = lambda doing, share: None,
) -> dict[str, Any]:
    """Run the demonstration with the policy of `run`, film it to `out` if given, and return its figures.

    The policy makes every motion, from when a nut lies ready until the wrist feels `TORQUE`.
    """
    run, video = Run.open(run), None if out is None else checked_video(out)
    if run.config.task != "assembly.nutbolt":
        raise InputError(
            f"{run.name} is a run of {run.config.task}, and the demo needs one of assembly.nutbolt"
        )
    if not (isinstance(seed, int) and seed >= 0):
        raise InputError(f"seed: must be a whole number, not {seed!r}")
    progress("Baking fields and compiling, unless they are cached", 0.0)
    policy, (cells, nuts) = load_policy(run), _set_up(run, device, seed)
    act, memory, fed_at = jax.jit(lambda *given: policy(*given)), policy.start(), None
    title = "A learned policy takes an M16 nut from the feeder and tightens it"
    cameraman = Cameraman(cells, title, size, 70 * RATE, 3.0) if video else None
    for step in range(_MOST_SECONDS * RATE):
        progress("Simulating", min(step / (70 * RATE), 1.0))
        if fed_at is None and len(arrived := _ready(cells, nuts)):
            cells.part_rows[0], fed_at = arrived[0], step / RATE
        seen = {name: values[0] for name, values in cells.truth().items()}
        seen["part_pose"] = _upright(seen["part_pose"], cells.kits[0].sizes.height)
        now, torque = bearings(seen), abs(seen["wrist"][5])
        if cameraman:
            cameraman.note(is_wide=fed_at is None)
        if is_tight := bool(now.is_screwed and torque > TORQUE):
            break
        action = np.r_[np.zeros(6), -MOST_GRIP]
        if fed_at is not None:
            memory, action = act(memory, seen)
        if cells.drive(np.array([action], float), np.array([True])).any():
            raise JigworkError(f"the physics stopped at {step / RATE:.1f} s; try another seed")
    if cameraman and video:
        cameraman.film.write(video, None, lambda share: progress("Drawing", share))
    return {
        "tightened": is_tight,
        "fed_at_seconds": fed_at,
        "seconds": step / RATE,
        "above_seat_mm": float(now.above_seat / MM),
        "torque": float(torque),
        "video": video and str(video),
    }
