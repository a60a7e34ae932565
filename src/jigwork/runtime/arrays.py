"""What lets one function serve JAX in the simulator, and NumPy 1 or 2 on a robot, at the speed of each."""

import math
from collections.abc import Sequence
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

Array = Any

# On a single pose NumPy spends ten times as long dispatching as Python does computing.
_FLOATS = SimpleNamespace(
    cos=math.cos,
    sin=math.sin,
    round=lambda number: (number + 0.5) // 1,
    clip=lambda number, low, high: min(max(number, low), high),
)


def namespace(array: Array) -> Any:
    """The module whose functions take `array`."""
    if type(array) is float:
        return _FLOATS
    return np if isinstance(array, (np.ndarray, np.generic)) else array.__array_namespace__()


def split(array: Array) -> Sequence[Array]:
    """The entries along the last axis; floats, for one NumPy vector."""
    if type(array) is np.ndarray and array.ndim == 1:
        return array.tolist()
    return [array[..., index] for index in range(array.shape[-1])]


def join(*entries: Array) -> Array:
    """The inverse of `split`, for entries of one shape."""
    xp = namespace(entries[0])
    if xp is _FLOATS or (xp is np and entries[0].ndim < 2):
        return np.array(entries).T
    return xp.stack(entries, axis=-1)


def fold(operation: str, array: Array) -> Array:
    """Reduce a short first axis by "add", "minimum" or "maximum". XLA is quicker at it row by row."""
    xp = namespace(array)
    return getattr(np, operation).reduce(array) if xp is np else reduce(getattr(xp, operation), array)


def pick(vector: Array, indices: Array) -> Array:
    """`vector[indices]`, without the check for negative indices that is most of its cost in XLA."""
    return (namespace(indices) if namespace(vector) is np else namespace(vector)).take(
        vector, indices, mode="clip"
    )


def matters(condition: Array) -> bool:
    """Whether to do work that only counts if `condition` holds. A compiled program cannot skip it."""
    return namespace(condition) is not np or bool(condition)
