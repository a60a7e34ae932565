"""Users' functions by name, to be called in worker processes."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from jigwork.core.blame import describe
from jigwork.core.errors import InputError


class Named:
    """`module:function`, imported on first use, so that a module that crashes takes only a worker with it.

    A function of the running script or notebook cannot be imported elsewhere, and travels by value.
    """

    def __init__(self, name: str, field: str) -> None:
        self.name, self._field = name, field
        self._function: Callable[..., Any] | None = None
        if name.startswith("__main__:"):
            self.load()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.load()(*arguments, **options)

    def load(self) -> Callable[..., Any]:
        if self._function:
            return self._function
        if "" not in sys.path:
            sys.path.append("")
        module, _, attribute = self.name.partition(":")
        try:
            found = attrgetter(attribute)(self._import(module))
        except AttributeError:
            mend = "; call jigwork from the script that defines it" if module == "__main__" else ""
            raise InputError(f"{self._field}: {module} has no '{attribute}'{mend}") from None
        if not callable(found):
            raise InputError(f"{self._field}: '{self.name}' is a {type(found).__name__}, not a function")
        self._function = found
        return found

    def digest(self) -> str:
        """Changes with the named module's file, and with that of the function if it is defined elsewhere.

        In a notebook, it changes with the function.
        """
        inner, digest = inspect.unwrap(self.load()), hashlib.sha256()
        while isinstance(inner, partial):
            inner = inspect.unwrap(inner.func)
        for module in dict.fromkeys((self.name.partition(":")[0], getattr(inner, "__module__", ""))):
            if (file := getattr(sys.modules.get(module), "__file__", None)) and Path(file).is_file():
                digest.update(Path(file).read_bytes())
            elif module == "__main__":
                digest.update(cloudpickle.dumps(self.load()))
        return digest.hexdigest()

    def _import(self, module: str) -> ModuleType:
        if not (":" in self.name and module):
            raise InputError(f"{self._field}: '{self.name}' must be module:function")
        try:
            return import_module(module)
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
                mend = f"Run jigwork in the folder that holds {module}, or put that on PYTHONPATH"
                raise InputError(f"{self._field}: cannot import '{self.name}'. {mend}") from None
            raise InputError(f"{self._field}: importing {module} {describe(error)}") from None
