"""All the parts of a task that follow from its spaces. Imports wait until they are needed, so that `--help`
loads no JAX."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jigwork.core.contracts import Contender, Controller, Task, Tree
from jigwork.core.errors import InputError
from jigwork.core.settings import from_table, to_table
from jigwork.core.spaces import Spaces

if TYPE_CHECKING:
    from jax import Array

    from jigwork.learn.space_encoder import SpaceEncoder


@dataclass(frozen=True)
class Rule:
    """A controller that remembers nothing: a pure JAX function from an observation to an action."""

    decide: Callable[[Any], Any]

    def start(self) -> Tree:
        return ()

    def __call__(self, memory: Tree, observation: Tree) -> tuple[Tree, Tree]:
        return (), self.decide(observation)


class SpaceTask(Task):
    """See `core.contracts.Task`. A subclass gives `config_type`, and an `env` that has `spaces`."""

    _adopted: Spaces | None = None

    @cached_property
    def _own_spaces(self) -> Spaces:
        spaces = getattr(self.env(), "spaces", None)
        if not isinstance(spaces, Spaces):
            raise InputError(f"{type(self).__name__}: its env needs `spaces`, a jigwork.core.spaces.Spaces")
        return spaces

    @property
    def spaces(self) -> Spaces:
        """Those that the policy was trained with, once it has been."""
        return self._adopted or self._own_spaces

    def heuristics(self) -> Mapping[str, Controller]:
        """What the policy is to beat, by name. Cloning copies the last."""
        return {}

    def encoder(self, key: Array | None = None) -> SpaceEncoder:
        from jigwork.learn.space_encoder import SpaceEncoder

        return SpaceEncoder(self.spaces)

    def example_observation(self) -> Tree:
        return self.encoder().example()

    def baselines(self) -> dict[str, Contender]:
        from jigwork.learn.space_encoder import RandomPlay

        env, controllers = self.judging_env(), {"random": RandomPlay(self.encoder()), **self.heuristics()}
        return {name: Contender(env, controller) for name, controller in controllers.items()}

    def teacher(self) -> Controller:
        if not self.heuristics():
            raise InputError("cloning needs a teacher: give the task heuristics(), or --cloning.teacher RUN")
        return super().teacher()

    @property
    def reward_weights(self) -> tuple[float, ...]:
        return (1.0,) * self.spaces.rewards

    def signature(self) -> dict[str, Any]:
        return to_table(self.spaces)

    def adopt(self, signature: dict[str, Any]) -> None:
        self._adopted = from_table(Spaces, signature, "its spaces")

    def export_metadata(self) -> dict[str, Any]:
        return {"action": {"low": list(self.spaces.action.low), "high": list(self.spaces.action.high)}}
