"""Users' functions by name, to be called in worker processes. It imports nothing but the standard library."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from jigwork.core.errors import InputError


class Named:
    """`module:function`, imported on first use, so that a module that crashes takes only a worker with it.

    A function of the running script or notebook cannot be imported elsewhere, and travels by value.
    """

    def __init__(self, name: str, field: str) -> None:
        self.name, self._field, self._function = name, field, None
        if name.startswith("__main__:"):
            self.load()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.load()(*arguments, **options)

    def load(self) -> Callable[..., Any]:
        if self._function:
            return self._function
        if "" not in sys.path:
            sys.path.append("")
        module = self.name.partition(":")[0]
        try:
            self._function = found = resolve_name(self.name)
        except (ImportError, AttributeError, ValueError) as error:
            mend = (
                "Call jigwork from the script that defines it"
                if module == "__main__"
                else f"Run jigwork in the folder that holds {module}, or put that on PYTHONPATH"
            )
            raise InputError(f"{self._field}: cannot import '{self.name}' ({error}). {mend}") from None
        if not callable(found):
            raise InputError(f"{self._field}: '{self.name}' is a {type(found).__name__}, not a function")
        return found

    def digest(self) -> str:
        """Changes whenever the function's file does. In a notebook, whenever the function does."""
        function = self.load()
        with suppress(AttributeError, KeyError, OSError, TypeError):
            file = sys.modules[function.__module__].__file__
            return hashlib.sha256(Path(file).read_bytes()).hexdigest()  # type: ignore[arg-type]
        import cloudpickle

        return hashlib.sha256(cloudpickle.dumps(function)).hexdigest()
