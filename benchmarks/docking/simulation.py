"""Steps a second of one differential drive with a 360-beam noisy lidar among four discs and six boxes."""

import json
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

SECONDS = 5
ROBOTS = 64
TWIST = (0.02, 0.3)
"""A tight circle, so that the robot touches nothing however long it runs."""


def ours() -> dict[str, float]:
    import jax
    import jax.numpy as jnp

    from jigwork.tasks.docking.arrival import Action
    from jigwork.tasks.docking.config import Clutter, Control, DockingConfig
    from jigwork.tasks.docking.env import DockingEnv
    from jigwork.tasks.docking.rig import Lidar
    from jigwork.training.keys import stream_key

    rig = DockingConfig().rig
    lidar = Lidar(position=(0.0, 0.0), fov_deg=360, beams=360, range=(0.05, 10.0))
    rig = replace(rig, robot=replace(rig.robot, lidars=(lidar,)))
    env = DockingEnv(DockingConfig(rig=rig, clutter=Clutter(blocks=3), control=Control(period=0.1)))
    action = Action(jnp.array([TWIST] * 3), jnp.array(False))

    @jax.jit
    @jax.vmap
    def step(state: object) -> object:
        state, outcome = env.step(state, action)
        return state, outcome, env.observe(state)

    state = jax.jit(jax.vmap(env.reset))(jax.random.split(stream_key("evaluation", 0), ROBOTS))
    start = time.perf_counter()
    jax.block_until_ready(step(state))
    first_call, start, steps = time.perf_counter() - start, time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        state, _, observation = step(state)
        observation.ranges.block_until_ready()
        steps += ROBOTS
    return {"rate": steps / (time.perf_counter() - start), "first_call": first_call, "robots": ROBOTS}


def irsim() -> dict[str, float]:
    import irsim
    import numpy as np
    import yaml

    legs = [
        {"shape": {"name": "circle", "radius": 0.1}, "state": [7 + x, 5 + y, 0]}
        for x in (-0.35, 0.35)
        for y in (-0.55, 0.55)
    ]
    boxes = [
        (7, 6, 1.5, 0.1),
        (7, 4, 1.5, 0.1),
        (7.9, 5, 0.1, 2.4),
        (3, 7, 0.5, 0.4),
        (5, 3, 0.3, 0.6),
        (6, 7.2, 0.5, 0.5),
    ]
    walls = [
        {"shape": {"name": "rectangle", "length": a, "width": b}, "state": [x, y, 0]} for x, y, a, b in boxes
    ]
    lidar = {
        "name": "lidar2d",
        "range_min": 0.05,
        "range_max": 10,
        "angle_range": 6.2831,
        "number": 360,
        "noise": True,
        "std": 0.015,
    }
    robot = {"kinematics": {"name": "diff"}, "shape": {"name": "rectangle", "length": 0.9, "width": 0.586}}
    world = {
        "world": {"height": 10, "width": 10, "step_time": 0.1},
        "robot": [robot | {"state": [4, 5, 0], "goal": [7, 5, 0], "sensors": [lidar]}],
        "obstacle": legs + walls,
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "world.yaml"
        path.write_text(yaml.safe_dump(world))
        env = irsim.make(str(path), display=False, disable_all_plot=True, log_level="ERROR")
    action = np.array(TWIST)[:, None]
    env.step(action)
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        env.step(action)
        ranges = env.get_lidar_scan()["ranges"]
        steps += 1
    assert len(ranges) == 360
    assert ranges.min() < 3
    return {"rate": steps / (time.perf_counter() - start)}


if __name__ == "__main__":
    # ir-sim can use only one core, so neither side gets more.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print(json.dumps({"ours": ours, "irsim": irsim}[sys.argv[1]]()))
