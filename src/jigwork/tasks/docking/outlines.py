"""A rig's parts as polygons [corners, 2], for pictures."""

import numpy as np

from jigwork.tasks.docking.rig import Leg, Robot

SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
_ROUND = np.array([[np.cos(angle), np.sin(angle)] for angle in np.linspace(0, 2 * np.pi, 24, endpoint=False)])


def robot_outline(robot: Robot) -> np.ndarray:
    return np.array(robot.footprint) if robot.footprint else _ROUND * robot.rounding


def leg_outline(leg: Leg) -> np.ndarray:
    """In the cart's frame."""
    return (SQUARE if leg.size else _ROUND) * leg.half_size + leg.position
