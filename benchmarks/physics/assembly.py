"""A Panda that screws a nut, beside MuJoCo; and the speed of many on a device.

python -m benchmarks.physics.assembly [--device cuda] COUNT...
"""

import argparse
import math
import time
from collections.abc import Callable

import jax
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.harness import Row
from jigwork.tasks.assembly import NutConfig
from jigwork.tasks.assembly.cells import Cells
from jigwork.tasks.assembly.scenes import nut_kit
from jigwork.tasks.assembly.script import Script
from jigwork.tasks.assembly.skills import RATE, SKILLS
from jigwork.tasks.assembly.starts import draw

SECONDS = 3.0
SCREW = SKILLS["screw"]


def half_way_down(count: int, device: str) -> Cells:
    """Each hand holds a loose M16 nut that is wholly on its thread."""
    kit, random, starts = nut_kit(16, "loose"), np.random.default_rng(0), []
    while len(starts) < count:
        start = draw(random, SCREW, kit, SECONDS, training=True)
        if (
            4 * kit.sizes.pitch
            < start.tool.origin[2] - kit.sizes.grip - start.seat.origin[2]
            < kit.sizes.height
        ):
            starts.append(start)
    cells = Cells(NutConfig(device=device), SCREW, [kit], count)
    cells.set_up(np.arange(count), [0] * count, starts)
    return cells


def follow_script(truth: Callable[[], dict], drive: Callable[[np.ndarray], float]) -> tuple[float, str]:
    """The seconds that `drive` reports for each simulated one, and how far and how truly the nuts ran."""
    script = jax.jit(jax.vmap(lambda seen: Script(SCREW)(SCREW.first, seen)[1]))
    took, poses = 0.0, []
    for _ in range(round(SECONDS * RATE)):
        took += drive(np.array(script(truth()), float))
        poses.append(truth()["part_pose"])
    settled = np.array(poses[RATE // 3 :])
    turned = np.unwrap(2 * np.arctan2(settled[..., 6], settled[..., 3]), axis=0)
    turns, fall = (turned[0] - turned[-1]) / (2 * math.pi), settled[0, :, 2] - settled[-1, :, 2]
    lead = fall / turns / truth()["sizes"][:, 4]
    assert turns.min() > 0.5 and abs(lead - 1).max() < 0.05, (turns, lead)
    return took / SECONDS, f"{turns.min():.2f} turns at a lead of {lead[abs(lead - 1).argmax()]:.3f}"


def ours(count: int, device: str = "cpu") -> tuple[float, str]:
    cells = half_way_down(count, device)

    def drive(actions: np.ndarray) -> float:
        began = time.perf_counter()
        assert not cells.drive(actions, np.ones(count, bool)).any()
        return time.perf_counter() - began

    return follow_script(cells.truth, drive)


def theirs() -> tuple[float, str]:
    """Only `mj_step` is timed. The same impedance law runs in NumPy, for nothing."""
    import mujoco

    from benchmarks.physics import peer

    cells = half_way_down(1, "cpu")
    model, law, start = peer.assembly_model(cells), cells.arm.controller, cells.truth()
    data, joints, jacobian = mujoco.MjData(model), cells.simulation.joint_position[0], np.zeros((6, model.nv))
    data.qpos[:9] = np.r_[joints, joints[7]]
    mujoco.mj_forward(model, data)

    def tool() -> tuple[np.ndarray, Rotation]:
        return data.site_xpos[0].copy(), Rotation.from_matrix(data.site_xmat[0].reshape(3, 3))

    def truth() -> dict:
        place, turn = tool()
        poses = {"tool_pose": np.r_[place, np.roll(turn.as_quat(), 1)], "part_pose": data.qpos[9:].copy()}
        return start | {name: pose[None] for name, pose in poses.items()}

    def drive(actions: np.ndarray) -> float:
        (action,), (place, turn), took = actions, tool(), 0.0
        goal, until = (place + action[:3], Rotation.from_rotvec(action[3:6]) * turn), data.time + 1 / RATE
        while data.time < until - model.opt.timestep / 2:
            mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], 0)
            place, turn = tool()
            error = np.r_[goal[0] - place, (goal[1] * turn.inv()).as_rotvec()]
            torque = jacobian.T @ (law.stiffness * error - law.damping * (jacobian @ data.qvel))
            data.qfrc_applied[:9] = (torque + data.qfrc_bias)[:9] - np.r_[np.zeros(7), action[6], action[6]]
            began = time.perf_counter()
            mujoco.mj_step(model, data)
            took += time.perf_counter() - began
        return took

    return follow_script(truth, drive)


def step() -> Row:
    """One arm on one thread, and the best of three."""
    import mujoco

    (cost, run), (their_cost, their_run) = (
        min(side() for _ in range(3)) for side in (lambda: ours(1), theirs)
    )
    name, note = f"MuJoCo {mujoco.__version__}, SDF", f"{run}, and {their_run}"
    return Row(cost, their_cost, name, "s a simulated second", their_cost / cost, note)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.physics.assembly", description=__doc__)
    parser.add_argument("counts", nargs="+", type=int)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    for count in options.counts:
        cost, run = ours(count, options.device)
        print(f"{count} arms: each at {1 / cost:.2f} times real time, {count / cost:,.0f} in all; {run}")


if __name__ == "__main__":
    main()
