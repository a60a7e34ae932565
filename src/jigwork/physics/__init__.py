"""Rigid bodies that touch through signed distance fields: many worlds at once, or one of many bodies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jigwork.core.errors import InputError

if TYPE_CHECKING:
    from jigwork.physics.arm import Arm
    from jigwork.physics.bodies import Body, PhysicsConfig, Vibration
    from jigwork.physics.dynamics import Dynamics
    from jigwork.physics.faults import WorldError
    from jigwork.physics.robot import Robot
    from jigwork.physics.shape import Shape
    from jigwork.physics.simulation import Contacts, Simulation

__all__ = [
    "Arm",
    "Body",
    "Contacts",
    "Dynamics",
    "PhysicsConfig",
    "Robot",
    "Shape",
    "Simulation",
    "Vibration",
    "WorldError",
]

_HOMES = {
    "Body": "bodies",
    "Contacts": "simulation",
    "PhysicsConfig": "bodies",
    "Vibration": "bodies",
    "WorldError": "faults",
}
"""Of those whose module has another name than their own."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, name.lower())}"), name)
    except ModuleNotFoundError as error:
        raise InputError(
            f'physics needs {error.name}; in a clone of jigwork, run: pip install ".[physics]"'
        ) from None
