"""Prefix circuits: adders, incrementers and priority encoders, for every point of the area-delay front."""

from jigwork.tasks.circuits.config import CircuitsConfig

__all__ = ["CircuitsConfig"]
