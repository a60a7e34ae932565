"""How the engine's functions are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """None allocates, so Numba need count no references."""
    options = {"fastmath": {"contract", "nnan", "nsz", "arcp"}, "error_model": "numpy", "_nrt": False}
    return numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **options)(function)
