"""The factory scene: a ROS occupancy map in place of the drawn walls and blocks."""

from jigwork.tasks.docking.maps.files import OccupancyMap, read_map

__all__ = ["OccupancyMap", "read_map"]
