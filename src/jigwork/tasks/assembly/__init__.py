"""A Franka Panda that picks, places and screws a nut, inserts pegs and meshes gears."""

from jigwork.tasks.assembly.config import GearsConfig, InsertConfig, NutboltConfig, NutConfig

__all__ = ["GearsConfig", "InsertConfig", "NutConfig", "NutboltConfig"]
