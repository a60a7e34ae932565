"""How the engine's functions are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from jigwork.tasks.circuits.fingerprint import code_version

Function = TypeVar("Function", bound=Callable[..., Any])

whole: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""Widens a stored number. Numba's `int` would not, and a kernel is compiled anew for each width."""
single: Callable[[Any], float] = np.float32  # type: ignore[assignment]
"""Keeps a constant from widening the arithmetic that it is in."""


def kernel(function: Function) -> Function:
    """None allocates, so Numba need count no references."""
    # Numba's cache watches only a function's own file, but holds the code of all that it calls.
    function.__qualname__ += "_" + code_version("engine/*.py")[:8]
    options: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    return numba.njit(cache=True, nogil=True, fastmath={"contract", "nnan", "nsz", "arcp"}, **options)(
        function
    )
