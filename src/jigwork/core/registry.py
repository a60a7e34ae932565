"""Finds tasks, learners and exporters by entry point, and users' functions by name."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pkgutil import resolve_name
from typing import Any, Literal

from jigwork.core.errors import InputError, suggest

Kind = Literal["task", "learner", "exporter"]


def names(kind: Kind) -> list[str]:
    """Every installed plug-in of a kind."""
    return sorted(_entries(kind).names)


def load(kind: Kind, name: str) -> Any:
    """Import the plug-in `name`."""
    for entry in _entries(kind).select(name=name):
        return entry.load()
    raise InputError(f"no {kind} is called '{name}'; {suggest(name, names(kind))}")


def task_type(name: str) -> Any:
    """The class of the task `NAME` or `NAME:ARGUMENT`."""
    family, _, argument = name.partition(":")
    found = load("task", family)
    if found.argument and not argument:
        raise InputError(f"the task '{family}' needs more after a colon, as in {family}:{found.argument}")
    if name != family and not found.argument:
        raise InputError(f"the task '{family}' takes nothing after a colon")
    return found


def make_task(name: str, config: Any) -> Any:
    """The task `NAME` or `NAME:ARGUMENT`, with its settings."""
    return task_type(name)(config, *name.split(":", 1)[1:])


@cache
def _entries(kind: Kind) -> EntryPoints:
    # A search reads a file of every installed package.
    return entry_points(group=f"jigwork.{kind}s")


def function_name(function: object) -> object:
    """`module:name` for a function, so that a run folder can record it. Anything else passes through."""
    if not callable(function):
        return function
    name = f"{getattr(function, '__module__', '')}:{getattr(function, '__qualname__', '')}"
    with suppress(ImportError, AttributeError, ValueError):
        if resolve_name(name) is function:
            return name
    raise ValueError("must be a function under its own name at the top of a module, so that resume finds it")


def named_function(name: str, field: str) -> Callable[..., Any]:
    """Import the function that the setting `field` names. Whatever it raises is blamed on that setting."""
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{field}: cannot import '{name}' ({error}). Call jigwork from the script that defines it, or "
            "put its module on PYTHONPATH and set this field to module:function"
        ) from None

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[1:2]
            place = "".join(f" at {entry.filename}:{entry.lineno}" for entry in frame)
            cause = str(error).partition("\n")[0]
            raise InputError(f"{field}: '{name}' raised {type(error).__name__}{place}: {cause}") from error

    return call
