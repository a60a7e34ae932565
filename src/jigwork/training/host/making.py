"""Makes an environment from its name, in the process that will step it."""

import sys
from contextlib import suppress
from typing import Any

from jigwork.core.blame import describe
from jigwork.core.errors import InputError
from jigwork.core.imports import Named


class Maker:
    """`name` is Gymnasium's `ID` or `module:ID`, or `module:factory`."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self._name, self._options, self._spec = name, options, None
        # A script may have registered the ID itself, which another process would not know.
        if gymnasium := sys.modules.get("gymnasium"):
            self._spec = gymnasium.registry.get(name)
        module, _, last = name.rpartition(":")
        is_factory = module and all(part.isidentifier() for part in last.split("."))
        self._factory = Named(name, f"gym:{name}") if is_factory else None

    def __call__(self) -> Any:
        import gymnasium

        if self._factory:
            try:
                self._factory.load()
            except InputError:
                # It may be an ID without a version, which the module has just registered.
                with suppress(KeyError):
                    return self._make(gymnasium.registry[self._name.rpartition(":")[2]])
                raise
            return self._factory(**self._options)
        return self._make(self._spec or self._name)

    def _make(self, name: Any) -> Any:
        import gymnasium

        try:
            return gymnasium.make(name, disable_env_checker=True, **self._options)
        except (gymnasium.error.Error, ModuleNotFoundError) as error:
            raise InputError(f"gym:{self._name}: {' '.join(str(error).split())}") from None


class Heuristic:
    """A user's rule, as a `HostEnv` asks it."""

    def __init__(self, function: Named) -> None:
        self._function = function

    def __call__(self, env: Any, observation: Any, mask: Any) -> Any:
        function = self._function.load()
        try:
            return function(observation) if mask is None else function(observation, mask.copy())
        except Exception as error:
            raise InputError(f"the heuristic {self._function.name} {describe(error)}") from None
