"""A differential-drive robot docks under a cart, by lidar and a rough cart pose."""

from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.rig import Rig

__all__ = ["DockingConfig", "Rig"]
