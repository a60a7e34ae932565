"""What runs on a robot, with NumPy and onnxruntime alone. The simulator shares its geometry and its guard."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jigwork.runtime.controller import Command, DockingController
    from jigwork.runtime.scans import Scan

__all__ = ["Command", "DockingController", "Scan"]

_HOMES = {"Command": "controller", "DockingController": "controller", "Scan": "scans"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
