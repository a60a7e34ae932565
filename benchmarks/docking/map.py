"""The cost of a simulator step on a map, and on a map with ten times its area."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, measure

ROBOTS, ROUNDS = 64, 200


def map_size() -> Row:
    found = measure("docking.map")
    small, large = found["small"], found["large"]
    note = (
        f"{ROBOTS} robots on one core; {found['none']['rate']:,.0f} with no map. Loading takes "
        f"{large['load']:.1f} s against {small['load']:.1f} s, and the first call "
        f"{large['first_call']:.1f} s against {small['first_call']:.1f} s"
    )
    return Row(
        large["rate"], small["rate"], "a tenth of the map", "steps/s", large["rate"] / small["rate"], note
    )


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


def compare(maps: dict[str, Path | None]) -> dict[str, dict[str, float]]:
    """Each step also draws new episodes, as training does. The maps take turns, so they share any noise."""
    import jax
    import jax.numpy as jnp
    import numpy as np

    from jigwork.tasks.docking.arrival import Action
    from jigwork.tasks.docking.config import DockingConfig
    from jigwork.tasks.docking.env import DockingEnv
    from jigwork.training.keys import stream_key

    action = Action(jnp.array([[0.2, 0.0]] * 3), jnp.array(False))
    keys = list(jax.random.split(stream_key("evaluation", 0), (ROUNDS, ROBOTS)))
    figures, steps, seconds = {}, {}, {name: [] for name in maps}
    for name, path in maps.items():
        start = time.perf_counter()
        env = DockingEnv(DockingConfig(map=path, scenario="hard"))
        loaded = time.perf_counter()

        def step(key: jax.Array, progress: jax.Array, env: DockingEnv = env) -> Any:
            state = env.reset(key)
            state, outcome = env.step(state._replace(pose=state.pose * progress), action)
            return outcome, env.observe(state)

        steps[name] = jax.jit(lambda key, step=step: jax.vmap(step)(key, jnp.linspace(0, 1, ROBOTS)))
        jax.block_until_ready(steps[name](keys[0]))
        figures[name] = {"load": loaded - start, "first_call": time.perf_counter() - loaded}
    for key in keys:
        for name in maps:
            start = time.perf_counter()
            jax.block_until_ready(steps[name](key))
            seconds[name].append(time.perf_counter() - start)
    return {name: figures[name] | {"rate": ROBOTS / float(np.median(seconds[name]))} for name in maps}


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        rows, columns = map(int, sys.argv[1:] or (5, 2))
        small, large = write_halls(Path(scratch), 1, 1), write_halls(Path(scratch), rows, columns)
        print(json.dumps(compare({"none": None, "small": small, "large": large})))
