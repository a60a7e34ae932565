"""Work cells side by side: each a world with a Panda, which is set up, driven and observed."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from jigwork.physics import Arm, Body, Dynamics, PhysicsConfig, Simulation, WorldError
from jigwork.tasks.assembly.config import AssemblyConfig
from jigwork.tasks.assembly.scenes import FINGER, FIXTURE, OTHERS, PART, Kit, robot
from jigwork.tasks.assembly.skills import RATE, Skill
from jigwork.tasks.assembly.starts import Frame, Start

_PHYSICS = PhysicsConfig(pairs_per_body=6)


class Cells:
    """`count` of them. There are worlds for at least every kit, since a reset takes its parts from one.

    `extras` are more bodies for each world, after the kit's.
    """

    def __init__(
        self, config: AssemblyConfig, skill: Skill, kits: list[Kit], count: int, extras: Sequence[Body] = ()
    ) -> None:
        self.kits, self.count, self.arm = kits, count, robot(config, skill.spins)
        worlds: list[list[Body | Arm]] = [[*kit.bodies(), *extras, self.arm] for kit in kits]
        worlds = [worlds[world % len(kits)] for world in range(max(count, len(kits)))]
        self.simulation, self._dynamics = (
            Simulation(worlds, _PHYSICS, device=config.device),
            Dynamics(self.arm),
        )
        self._steps = round(1 / RATE / self.simulation.step_seconds)
        self.part_rows = self.simulation.first_body[:count] + PART
        """Of the part that each is to move."""
        self._seats, self._sizes = np.tile(np.eye(7)[3], (count, 1)), np.ones((count, len(kits[0].sizes)))

    def set_up(self, cells: np.ndarray, kits: list[int], starts: list[Start]) -> None:
        simulation = self.simulation
        simulation.reset(cells, like=kits)
        joints = self._dynamics.reach([start.tool.pose for start in starts], self._first_guess(starts))
        joints[:, FINGER] = [start.opening / 2 for start in starts]
        tools = self._dynamics.at(joints).tool_pose
        rows, poses = [], []
        for cell, kit, start, tool in zip(cells, kits, starts, tools, strict=True):
            part = Frame.at(tool).then(*start.part) if start.held else start.part
            rows += [simulation.first_body[cell] + row for row in (PART, FIXTURE)]
            rows += [simulation.first_body[cell] + OTHERS + row for row in range(len(start.others))]
            poses += [frame.pose for frame in (part, start.fixture, *start.others)]
            self._seats[cell], self._sizes[cell] = start.seat.pose, self.kits[kit].sizes
        simulation.write("pose", poses, rows)
        simulation.write("joint_position", joints, cells)
        simulation.write("goal", tools, cells)
        simulation.step(0)

    def _first_guess(self, starts: list[Start]) -> np.ndarray:
        """The wrist already turned, so that the search does not twist the whole arm."""
        guesses = np.tile(self.arm.start, (len(starts), 1))
        heading = np.array([start.tool.turn.apply((1, 0, 0)) for start in starts])
        guesses[:, FINGER - 1] -= np.arctan2(heading[:, 1], heading[:, 0])
        return guesses

    def drive(self, actions: np.ndarray, moving: np.ndarray) -> np.ndarray:
        """Follow an action in each cell that is `moving`. Returns which have stopped, as a mask."""
        simulation, own = self.simulation, slice(self.count)
        origin, turn = Frame.at(simulation.read("tool_pose")[own])
        goal = Frame(origin + actions[:, :3], Rotation.from_rotvec(actions[:, 3:6]) * turn)
        simulation.write("goal", goal.pose, own)
        simulation.write("joint_torque", -2 * actions[:, 6], (own, FINGER))  # one motor drives both fingers
        try:
            simulation.step(self._steps, np.flatnonzero(moving))
        except WorldError as error:
            return np.isin(np.arange(self.count), error.worlds)
        return np.zeros(self.count, bool)

    def truth(self) -> dict[str, np.ndarray]:
        """The fields of an observation, without noise."""
        read, own = self.simulation.read, slice(self.count)
        return {
            "tool_pose": read("tool_pose")[own],
            "tool_velocity": read("tool_velocity")[own],
            "gripper": 2
            * np.stack([read(name)[own, FINGER] for name in ("joint_position", "joint_velocity")], 1),
            "wrist": read("wrist")[own],
            "part_pose": read("pose")[self.part_rows],
            "seat_pose": self._seats.copy(),
            "sizes": self._sizes.copy(),
        }
