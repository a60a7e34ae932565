"""The Franka Emika Panda with its hand."""

from functools import cache
from pathlib import Path

from jigwork.physics.robot import Robot

URDF = Path(__file__).with_name("panda.urdf")
_ARMATURES = (0.6057, 0.6057, 0.4625, 0.4625, 0.2055, 0.2055, 0.2055, 0.1)
"""The arm's, in kg m2, are the reflected inertias that Franka gives for the FR3, as Drake's Panda has them.
The gripper's, in kg, is MuJoCo Menagerie's. URDF has no place for them."""


@cache
def panda() -> Robot:
    """Its movable joints are the arm's seven and the left finger's, which the right one mirrors."""
    robot = Robot.read(URDF)
    for joint, armature in zip(robot.movable, _ARMATURES, strict=True):
        robot = robot.with_joint(joint.name, armature=armature)
    return robot
