"""Docking as a task. Imports wait until they are needed, so that `--help` loads no JAX."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from jigwork.core.contracts import CompiledEnv, Contender, Encoder, Metric, Remark, Section, Task, Tree, Trial
from jigwork.core.errors import InputError
from jigwork.core.settings import to_table
from jigwork.tasks.docking.config import TICK, DockingConfig

if TYPE_CHECKING:
    from jax import Array

    from jigwork.tasks.docking.maps.factory import Factory


_LOOP = {"steps": 2_560_000, "envs": 64, "round": 10, "updates": 1, "normalise": False, "warmup_steps": 3200}
_JUDGING = {"validate_every": 320_000, "validation_episodes": 1024, "replay_gigabytes": 64.0}
_DEFAULTS: dict[str, dict[str, dict[str, Any]]] = {
    "sac": {
        "training": _LOOP,
        "sac": {
            "learning_rate": 4e-3,
            "batch_size": 256,
            "discount": 0.98,
            "n_step": 5,
            "target_rate": 0.06,
            "actor_layers": (64, 64),
            "critic_layers": (64, 64),
            "temperature": 0.05,
            "noise_memory": (),
            "exploration_steps": 0,
            "replay_size": 1 << 17,
        },
    },
    "ppo": {
        "training": _LOOP | {"round": 32, "normalise": True},
        "ppo": {
            "learning_rate": 1e-3,
            "batch_size": 256,
            "epochs": 6,
            "discount": 0.98,
            "trace": 0.9,
            "entropy": 0.003,
        },
    },
    "cloning": {"training": _LOOP | {"steps": 1_280_000}},
}


class DockingTask(Task):
    """See `core.contracts.Task`."""

    config_type: ClassVar[type] = DockingConfig
    learner = "sac"
    builtin: ClassVar[Path | None] = Path(__file__).parent / "builtin"
    metrics = (
        Metric("success", "stopped in the dock without contact, and said so", is_rate=True),
        Metric("contact", "touched the cart, a wall or a block", is_rate=True),
        Metric("false_docked", "said it had docked, but had not", is_rate=True),
        Metric("strayed", "left the allowed area", is_rate=True),
        Metric("timeout", "had not docked when time ran out", is_rate=True),
        Metric("seconds", "time until it says so, over successes"),
        Metric("position_error", "metres from the dock, over successes"),
        Metric("heading_error_deg", "degrees off, over successes"),
        Metric("interventions", "times in an episode that the guard slowed or stopped the robot"),
    )

    config: DockingConfig

    def defaults(self, learner: str) -> dict[str, dict[str, Any]]:
        own = _DEFAULTS.get(learner, {})
        return own | {"training": _JUDGING | own.get("training", {})}

    @property
    def label(self) -> str:
        return self.config.scenario + (f"-{self.config.map.stem}" if self.config.map else "")

    @cached_property
    def _factory(self) -> Factory | None:
        from jigwork.tasks.docking.env import open_factory

        return open_factory(self.config)

    def env(self, training: bool = False) -> CompiledEnv:
        from jigwork.tasks.docking.env import DockingEnv

        return DockingEnv(self.config, training)

    def judging_env(self) -> CompiledEnv:
        from jigwork.tasks.docking.guarded import judging_env

        return judging_env(self.config)

    def plain_env(self) -> CompiledEnv:
        from jigwork.tasks.docking.plain import PlainDocking

        return PlainDocking(self.config)

    def encoder(self, key: Array) -> Encoder:
        from jigwork.tasks.docking.encoder import DockingEncoder

        return DockingEncoder(self.config, key)

    def example_observation(self) -> Tree:
        from jigwork.tasks.docking.sensors import example_observation

        return example_observation(self.config.rig)

    def baselines(self) -> dict[str, Contender]:
        from jigwork.tasks.docking.baseline import baselines

        return baselines(self.config)

    def check_policy(self, trained: DockingConfig) -> None:
        here = self.config
        fixed = {
            "rig.robot.lidars": (trained.rig.robot.lidars, here.rig.robot.lidars),
            "rig.cart.dock_position": (trained.rig.cart.dock_position, here.rig.cart.dock_position),
            "perception": (trained.perception, here.perception),
            "control.period": (trained.control.period, here.control.period),
            "control.profile_times": (trained.control.profile_times, here.control.profile_times),
        }
        for field, (before, now) in fixed.items():
            if before != now:
                raise InputError(f"{field} differs from what this policy was trained with; train one for it")

    def remarks(self, training: bool = False) -> dict[str, Remark]:
        from jigwork.tasks.docking.env import open_factory

        factory = open_factory(self.config, training) if training else self._factory
        return {"rejected": factory.remark} if factory else {}

    def keep_inputs(self, folder: Path) -> DockingConfig:
        if not (self.config.map and self._factory):
            return self.config
        from jigwork.tasks.docking.maps.files import write_map

        copy = folder / f"{self.config.map.stem}.yaml"
        write_map(self._factory.occupancy, copy)
        return replace(self.config, map=copy)

    def sections(self, trials: Mapping[str, Trial]) -> list[Section]:
        from jigwork.tasks.docking.figures import sections

        return sections(self.config, trials, self._factory.floor if self._factory else None)

    def export_metadata(self) -> dict[str, Any]:
        config = self.config
        control = to_table(config.control) | {"tick": TICK}
        tables = {name: to_table(getattr(config, name)) for name in ("rig", "goal", "perception")}
        drive = {"max_delay": config.max_delay, "motor_lag": config.noise.motor_lag}
        detector = {
            key: max(getattr(s, key) for s in (config.standard, config.hard)) for key in ("bias", "bias_deg")
        }
        return tables | {"control": control | drive, "detector": detector}
