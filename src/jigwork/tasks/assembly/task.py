"""The six tasks. Imports wait until they are needed, so that `--help` loads no JAX and no physics."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from jigwork.core.contracts import (
    Contender,
    Controller,
    Encoder,
    HostEnv,
    Metric,
    Remark,
    Section,
    Task,
    Tree,
    Trial,
)
from jigwork.core.files import write_file
from jigwork.core.spaces import OBSERVATION, Space, Spaces
from jigwork.tasks.assembly.config import AssemblyConfig, GearsConfig, InsertConfig, NutboltConfig, NutConfig
from jigwork.tasks.assembly.skills import ACTION_LIMITS, OBSERVED, RATE, SKILLS, TRUTHS, Skill

if TYPE_CHECKING:
    from jax import Array

    from jigwork.tasks.assembly.env import AssemblyEnv
    from jigwork.tasks.assembly.recordings import Recorded

_BUILTINS = Path(__file__).parent / "builtin"
_LIMITS = array("f", ACTION_LIMITS)
"""In single precision, as the scene's own space has them."""
_SPACES = Spaces(
    {f"{OBSERVATION}.{name}": Space((length,)) for name, length in OBSERVED.items()},
    Space((len(ACTION_LIMITS),), tuple(-limit for limit in _LIMITS), tuple(_LIMITS)),
)
_FIRST_CALL_SECONDS = 1800.0
"""It may compile the engine and bake every part."""


def _make(skill: Skill, config: AssemblyConfig, training: bool, count: int) -> AssemblyEnv:
    from jigwork.tasks.assembly.env import AssemblyEnv

    return AssemblyEnv(skill, config, count, training)


class AssemblyTask(Task):
    """See `core.contracts.Task`."""

    skill: ClassVar[Skill]
    steps: ClassVar[int]
    """The default budget."""
    config: AssemblyConfig

    def __init_subclass__(cls, skill: str) -> None:
        cls.skill, cls.builtin = SKILLS[skill], _BUILTINS / skill
        cls.episodes = 200 if cls.skill.spins else 1000

    def env(self, training: bool = False) -> HostEnv:
        return self._host(training) if training else self._judged

    @cached_property
    def _judged(self) -> HostEnv:
        return self._host(False)

    def _host(self, training: bool) -> HostEnv:
        from jigwork.tasks.assembly.judging import METRICS

        return HostEnv(
            f"the scene of assembly.{self.skill.name}",
            partial(_make, self.skill, self.config, training),
            timeout=_FIRST_CALL_SECONDS,
            max_steps=round((self.config.seconds or self.skill.seconds) * RATE) + 1,
            spaces=_SPACES,
            lanes=128,
            metrics=METRICS,
            truth=TRUTHS * training,
        )

    def encoder(self, key: Array | None = None) -> Encoder:
        from jigwork.tasks.assembly.encoder import AssemblyEncoder

        return AssemblyEncoder(self.skill)

    def example_observation(self) -> Tree:
        import numpy as np

        return {name: np.ones(space.shape, np.float32) for name, space in _SPACES.observation.items()}

    def baselines(self) -> dict[str, Contender]:
        from jigwork.tasks.assembly.script import Script

        return {"script": Contender(self.env(), Script(self.skill))}

    @property
    def learner(self) -> str:
        return "recipe"

    def defaults(self, learner: str) -> dict[str, dict[str, Any]]:
        validation = {"validate_every": self.steps // 2, "validation_episodes": 8 if self.skill.spins else 64}
        training = {"steps": self.steps, "envs": 32, "final_rate": 0.02} | validation
        if learner != "recipe":
            return {"training": training}
        clone = {"share": 0.6, "teacher_share": 0.2, "reuse": 256.0, "replay_size": 1 << 18}
        ppo: dict[str, Any] = {
            "share": 0.4,
            "rollout": 2048,
            "learning_rate": 5e-5,
            "deviation": 0.05,
            "discount": 0.98,
        }
        ppo |= {"entropy": 0.0, "critic_share": 0.15, "critic_layers": (128, 128)}
        recipe = {"stages": ("clone", "ppo"), "layers": (128, 128), "clone": clone, "ppo": ppo}
        return {"training": training, "recipe": recipe}

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (
            Metric("success", self.skill.success, is_rate=True),
            Metric("seconds", "that a successful episode took"),
            Metric("error_mm", "from the aim at the end"),
            Metric("peak_force", "at the wrist, in newtons"),
            Metric("dropped", "the part left the hand or the table", is_rate=True),
            Metric("stopped", "the physics could not go on, which counts as a failure", is_rate=True),
        )

    def export_metadata(self) -> dict[str, Any]:
        return {
            "actions_a_second": RATE,
            "controller": self.config.controller,
            "action": {"low": list(_SPACES.action.low), "high": list(_SPACES.action.high)},
        }

    def sections(self, trials: Mapping[str, Trial]) -> list[Section]:
        from jigwork.tasks.assembly.figures import histograms, videos

        return [*videos(trials["policy"], self.env().make), histograms(trials, self._recorded)]

    def remarks(self, training: bool = False) -> dict[str, Remark]:
        """A bad recording is refused here, before any episode is run."""
        if self._recorded is None:
            return {}
        rows = max(len(values) for values in self._recorded if values is not None)
        return {"recorded": Remark(rows, f"The histograms have {rows:,} recorded samples to draw from")}

    def keep_inputs(self, folder: Path) -> AssemblyConfig:
        if self.config.recorded is None:
            return self.config
        write_file(folder / "recorded.csv", self.config.recorded.read_bytes())
        return replace(self.config, recorded=folder / "recorded.csv")

    @cached_property
    def _recorded(self) -> Recorded | None:
        from jigwork.tasks.assembly.recordings import read_recorded

        return read_recorded(self.config.recorded) if self.config.recorded else None


class PickTask(AssemblyTask, skill="pick"):
    """Grasp a nut that lies anywhere on the table, and lift it."""

    config_type, steps = NutConfig, 60_000


class PlaceTask(AssemblyTask, skill="place"):
    """Carry a nut to the tip of a bolt."""

    config_type, steps = NutConfig, 60_000


class ScrewTask(AssemblyTask, skill="screw"):
    """Start a nut on its thread, and run it down to the bolt's head."""

    config_type, steps = NutConfig, 24_000


class NutboltTask(AssemblyTask, skill="nutbolt"):
    """Pick, place and screw a nut, with no reset between them."""

    config_type, steps = NutboltConfig, 80_000
    config: NutboltConfig

    def teacher(self) -> Controller:
        from jigwork.tasks.assembly.chain import load_chain

        return load_chain(self.config.skills)


class InsertTask(AssemblyTask, skill="insert"):
    """Put a peg into a hole that is not quite where it seems."""

    config_type, steps = InsertConfig, 120_000


class GearsTask(AssemblyTask, skill="gears"):
    """Put a gear on its shaft, in mesh with its neighbours."""

    config_type, steps = GearsConfig, 80_000
