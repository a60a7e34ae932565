"""Robots for the tests of physics."""

import numpy as np

from jigwork.physics import Arm
from jigwork.physics.panda import panda
from jigwork.physics.robot import Joint, Link, Mimic, Robot

HOME = (0.0, -0.2, 0.0, -2.2, 0.0, 2.0, np.pi / 4, 0.0)
FINGERS = ("panda_leftfinger", "panda_rightfinger")
FINGERTIP = 0.0087


def franka(controller=None, robot=None, **options):
    options = {"joints": HOME, "tool": "panda_hand_tcp", "touching": ()} | options
    return Arm(robot or panda(), controller=controller, **options)


def slider(mass=2.0, axis=(0, 0, 1), shape=None, **joint):
    """One link on a rail."""
    links = Link("rail", 0.0, np.zeros(3), np.zeros((3, 3))), Link("car", mass, np.zeros(3), np.eye(3), shape)
    return Robot(
        "slider", links, (Joint("along", "prismatic", "rail", "car", np.eye(4), np.array(axis), **joint),)
    )


def random_tree(seed, count=7):
    """Branches, all kinds of joint, skew axes, and at the end one that mimics the first."""
    from scipy.spatial.transform import Rotation

    random, links, joints = np.random.default_rng(seed), [], []
    for number in range(count + 1):
        root = random.normal(size=(3, 3))
        spread = 0.01 * root @ root.T
        inertia = np.trace(spread) * np.eye(3) - spread
        links.append(Link(f"l{number}", random.uniform(0.5, 3), random.normal(size=3) / 10, inertia))
    for number in range(1, count + 1):
        origin, axis = np.eye(4), random.normal(size=3)
        origin[:3, :3], origin[:3, 3] = (
            Rotation.from_quat(random.normal(size=4)).as_matrix(),
            random.normal(size=3) / 4,
        )
        kind = "revolute" if number in (1, count) else str(random.choice(["revolute", "prismatic", "fixed"]))
        parent = f"l{random.integers(max(number - 2, min(number - 1, 1)), number)}"
        mimic = Mimic("j1", -0.7, 0.2) if number == count else None
        joints.append(
            Joint(f"j{number}", kind, parent, f"l{number}", origin, axis / np.linalg.norm(axis), mimic=mimic)
        )
    return Robot("tree", tuple(links), tuple(joints))
