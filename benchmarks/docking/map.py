"""The cost of a simulator step on a map, and on a map with ten times its area."""

import json
import os
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

ROBOTS, STEPS, EPISODE, TURN = 64, 300, 70, 20
"""A docking takes about `EPISODE` steps. The maps take turns of `TURN` steps, so they share any noise."""
POSES = tuple((float(x), y, 0.0) for x in range(10, 38, 3) for y in (2.6, 10.6, 18.6, 27.0))
"""In the aisles of the first hall."""


def write_halls(folder: Path, rows: int, columns: int) -> Path:
    """A map of like halls, each 50 by 30 m with racks and pillars, so that size alone differs."""
    import numpy as np
    from PIL import Image, ImageDraw

    hall = Image.new("L", (1000, 600), 254)
    draw = ImageDraw.Draw(hall)
    draw.rectangle((0, 0, 999, 599), outline=0, width=2)
    for y in (130, 290, 450):
        draw.polygon([(150, y), (600, y + 15), (599, y + 45), (149, y + 30)], fill=205, outline=0)
        draw.ellipse((800, y, 812, y + 12), fill=0)
    name = f"halls-{rows}x{columns}"
    Image.fromarray(np.tile(hall, (rows, columns))).save(folder / f"{name}.pgm")
    (folder / f"{name}.yaml").write_text(
        f"image: {name}.pgm\nresolution: 0.05\norigin: [0, 0, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return folder / f"{name}.yaml"


def compare(maps: dict[str, dict[str, Any]]) -> dict[str, dict[str, float]]:
    """Robots glide from their starts to their docks. Each step pays for a reset too, as in training."""
    import jax
    import jax.numpy as jnp
    import numpy as np

    from jigwork.tasks.docking.arrival import Action
    from jigwork.tasks.docking.config import DockingConfig
    from jigwork.tasks.docking.env import DockingEnv
    from jigwork.training.keys import stream_key

    action = Action(jnp.array([[0.2, 0.0]] * 3), jnp.array(False))
    key = stream_key("evaluation", 0)
    robots = jnp.arange(ROBOTS)
    figures, steps, seconds = {}, {}, {name: [] for name in maps}
    for name, settings in maps.items():
        start = time.perf_counter()
        env = DockingEnv(DockingConfig(scenario="hard", **settings))
        loaded = time.perf_counter()

        def step(robot: jax.Array, now: jax.Array, env: DockingEnv = env) -> Any:
            episode, age = jnp.divmod(now + robot, EPISODE)
            state = env.reset(jax.random.fold_in(key, episode * ROBOTS + robot))
            state, outcome = env.step(state._replace(pose=state.pose * (1 - age / EPISODE)), action)
            return outcome, env.observe(state)

        steps[name] = partial(jax.jit(jax.vmap(step, (0, None))), robots)
        jax.block_until_ready(steps[name](0))
        figures[name] = {"load": loaded - start, "first_call": time.perf_counter() - loaded}
    for turn, name, count in product(range(0, STEPS, TURN), maps, range(TURN)):
        start = time.perf_counter()
        jax.block_until_ready(steps[name](turn + count))
        seconds[name].append(time.perf_counter() - start)
    return {name: figures[name] | {"rate": ROBOTS / float(np.median(seconds[name]))} for name in maps}


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        rows, columns = map(int, sys.argv[1:] or (5, 2))
        small, large = write_halls(Path(scratch), 1, 1), write_halls(Path(scratch), rows, columns)
        drawn = {"small": {"map": small}, "large": {"map": large}}
        given = {f"{name}, given poses": drawn[name] | {"cart_poses": POSES} for name in drawn}
        print(json.dumps(compare({"none": {}} | drawn | given)))
