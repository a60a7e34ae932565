"""A Gymnasium environment as a task. Imports wait until they are needed, so that `--help` loads no JAX."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from jigwork.core.contracts import RETURN, Controller, HostEnv, Metric, SlowReward
from jigwork.core.errors import InputError
from jigwork.core.files import write_file
from jigwork.core.imports import Named
from jigwork.learn.space_task import SpaceTask
from jigwork.tasks.gym.config import GymConfig
from jigwork.training.host.making import Heuristic, Maker


class GymTask(SpaceTask):
    """See `core.contracts.Task`. The environment is asked for its spaces only if no run has kept them."""

    config_type: ClassVar[type] = GymConfig
    argument: ClassVar[str | None] = "CartPole-v1"
    episodes: ClassVar[int] = 100
    config: GymConfig

    def __init__(self, config: GymConfig, name: str) -> None:
        self.config, self._name = config, name

    @property
    def learner(self) -> str:
        if self.config.demonstrations:
            return "cloning"
        return "ppo" if self.spaces.action.is_choice else "sac"

    def defaults(self, learner: str) -> dict[str, dict[str, Any]]:
        if self.config.demonstrations and learner != "cloning":
            raise InputError(f"demonstrations are for the learner cloning, and this is {learner}")
        return {}

    @property
    def metrics(self) -> tuple[Metric, ...]:
        parts = range(self.spaces.rewards if self.spaces.rewards > 1 else 0)
        return (
            RETURN,
            *(Metric(f"reward_{i}", f"the sum of reward {i}, without its weight") for i in parts),
            Metric("length", "steps in an episode"),
            Metric("unscored", "left out of the return, since a slow reward failed", is_rate=True),
        )

    @property
    def reward_weights(self) -> tuple[float, ...]:
        weights = self.config.reward_weights or (1.0,) * self.spaces.rewards
        if len(weights) != self.spaces.rewards:
            raise InputError(
                f"reward_weights: gym:{self._name} has {self.spaces.rewards} reward(s), not {len(weights)}"
            )
        return weights

    def env(self, training: bool = False) -> HostEnv:
        if not (training and self.config.demonstrations):
            return self._env
        from jigwork.training.host.demonstrations import ShowingMaker, read_demonstrations, recorded_action

        read_demonstrations(self.config.demonstrations, self.spaces)
        make = ShowingMaker(self.config.demonstrations, self.spaces, self._env.make)
        return replace(
            self._env, make=make, heuristic=recorded_action, max_steps=1 << 31, processes=1, spare=[]
        )

    def heuristics(self) -> dict[str, Controller]:
        from jigwork.learn.space_encoder import Advised

        return {"heuristic": Advised()} if self.config.heuristic else {}

    def teacher(self) -> Controller:
        from jigwork.learn.space_encoder import Advised

        if not (self.config.heuristic or self.config.demonstrations):
            raise InputError(
                "cloning needs a teacher: give --heuristic module:function, --demonstrations FILE or "
                "--cloning.teacher RUN"
            )
        return Advised()

    def keep_inputs(self, folder: Path) -> GymConfig:
        if not self.config.demonstrations:
            return self.config
        write_file(folder / "demonstrations.npz", self.config.demonstrations.read_bytes())
        return replace(self.config, demonstrations=folder / "demonstrations.npz")

    def export_metadata(self) -> dict[str, Any]:
        return super().export_metadata() | {"options": self.config.options}

    @cached_property
    def _env(self) -> HostEnv:
        from jigwork.training.host.simulators import ask_spaces

        config = self.config
        env = HostEnv(
            name=f"the environment gym:{self._name}",
            make=Maker(self._name, config.options),
            timeout=config.timeout,
            max_steps=config.max_steps,
            processes=config.processes,
            heuristic=Heuristic(Named(config.heuristic, "heuristic")) if config.heuristic else None,
            slow_reward=self._slow_reward(),
            spaces=self._adopted,
        )
        return env if env.spaces else ask_spaces(env, len(config.reward_weights))

    def _slow_reward(self) -> SlowReward | None:
        config = self.config.slow_reward
        if config.measure is None:
            return None
        measure = Named(config.measure, "slow_reward.measure")
        derive = Named(config.derive, "slow_reward.derive").load() if config.derive else _summed
        return SlowReward(config.measure, f"{config.version} {measure.digest()}", measure, derive)


def _summed(results: list[tuple[float, ...]]) -> list[float]:
    return [sum(parts) for parts in zip(*results, strict=True)]
