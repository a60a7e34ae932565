"""Where a lidar sits on the robot, and which way each of its beams points."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple


class Mount(NamedTuple):
    """One lidar of a rig, in metres and radians."""

    x: float
    y: float
    yaw: float
    sign: int
    """-1 if it is upside down, so that its own counter-clockwise is the robot's clockwise."""
    first: float
    """The angle of the first beam, in the lidar's own frame."""
    spacing: float
    beams: int
    nearest: float
    farthest: float

    @staticmethod
    def of(lidar: Mapping[str, Any]) -> "Mount":
        """From a table of `robot.lidars`. In a full circle the last beam does not repeat the first."""
        fov, beams = math.radians(lidar["fov_deg"]), lidar["beams"]
        return Mount(
            x=lidar["position"][0],
            y=lidar["position"][1],
            yaw=math.radians(lidar["yaw_deg"]),
            sign=-1 if lidar["upside_down"] else 1,
            first=-fov / 2,
            spacing=fov / (beams if lidar["fov_deg"] == 360 else beams - 1),
            beams=beams,
            nearest=lidar["range"][0],
            farthest=lidar["range"][1],
        )

    @property
    def bearings(self) -> list[float]:
        """Each beam's direction in the robot's frame, in the order that the lidar reports them."""
        return [self.yaw + self.sign * (self.first + beam * self.spacing) for beam in range(self.beams)]
