"""The settings of a whole run: its task, its learner and the loop."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from jigwork.core import registry
from jigwork.core.errors import InputError, suggest
from jigwork.core.settings import (
    Count,
    Fraction,
    Positive,
    from_table,
    overlay,
    read_toml,
    require_type,
    settings,
    to_table,
)

ROUND = 10
"""Steps that the environments take with one set of weights, while the learner makes as many updates."""

Seed = Annotated[int, Field(strict=True, ge=0, lt=1 << 32)]


@settings
class TrainingConfig:
    """The loop. Every schedule counts steps, so a run does not depend on the machine's speed."""

    steps: Annotated[int, Field(strict=True, gt=0, lt=1 << 31)] = 2_560_000
    """The budget, in steps of all the environments together; rounded up to ten steps of each."""
    envs: Annotated[int, Field(strict=True, gt=0, le=65536)] = 64
    """Environments side by side. Each step of them all is followed by one update."""
    warmup_steps: Annotated[int, Field(strict=True, ge=0)] = 3200
    """Steps over which the learning rates rise from zero."""
    final_rate: Fraction = 0.01
    """The share of the learning rates that is left at the end of the budget."""
    encoder_rate: Positive = 5e-3
    """The encoder's learning rate."""
    encoder_batch_size: Annotated[int, Field(strict=True, gt=0, le=65536)] = 32
    """Examples in an update of the encoder."""
    encoder_examples: Annotated[int, Field(strict=True, gt=0, le=1 << 20)] = 4096
    """Recent examples that the encoder learns from."""
    validate_every: Count = 320_000
    """Steps between validations, which choose the best checkpoint."""
    validation_episodes: Annotated[int, Field(strict=True, gt=0, le=1_000_000)] = 1024
    """Episodes in a validation. Neither training nor `eval` uses them."""
    checkpoint_seconds: Positive = 20.0
    """Time between checkpoints."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.encoder_examples < self.envs:
            raise ValueError(f"encoder_examples must be at least envs ({self.envs})")
        return self

    def rate_scale(self, left: Any) -> Any:
        """The share of the learning rates when a share of the budget is `left`."""
        return self.final_rate + (1 - self.final_rate) * left**2

    @property
    def iterations(self) -> int:
        """The budget in steps of each environment, rounded up to whole rounds."""
        return -(-self.steps // (self.envs * ROUND)) * ROUND


@dataclass(frozen=True)
class RunConfig:
    """Everything that decides a run's weights."""

    task: str
    task_config: Any
    learner: str
    learner_config: Any
    training: TrainingConfig
    seed: int = 0

    def __post_init__(self) -> None:
        from_table(Seed, self.seed, "seed")
        require_type(self.task_config, registry.load("task", self.task).config_type, "task_config")
        require_type(self.learner_config, registry.load("learner", self.learner), "learner_config")
        require_type(self.training, TrainingConfig, "training")

    @staticmethod
    def default(task: str, learner: str | None = None) -> "RunConfig":
        """The defaults of a task, with its own learner unless another is named."""
        task_type = registry.load("task", task)
        learner = learner or task_type.learner
        return RunConfig(
            task, task_type.config_type(), learner, registry.load("learner", learner)(), TrainingConfig()
        )

    @staticmethod
    def read(path: Path, task: str | None = None, learner: str | None = None) -> "RunConfig":
        """The defaults with a config file laid over them. A run's own `config.toml` is such a file."""
        table = read_toml(path)
        for key in ("task", "learner"):
            if not isinstance(table.get(key, ""), str):
                raise InputError(
                    f"{path}: {key} must be a name in quotes; settings go in a table of that name"
                )
        if task and table.get("task", task) != task:
            raise InputError(f"{path}: task is '{table['task']}', but this run is of '{task}'")
        base = RunConfig.default(task or table.get("task", ""), learner or table.get("learner"))
        known = {"format", "versions", "task", "learner", "seed", "training", base.task, base.learner}
        for key in sorted(table.keys() - known):
            sections = {
                base.task: base.task_config,
                base.learner: base.learner_config,
                "training": base.training,
            }
            homes = [name for name, section in sections.items() if hasattr(section, key)]
            mend = f"put it under [{homes[0]}]" if homes else suggest(key, known)
            raise InputError(f"{path}: {key}: unknown key; {mend}")
        return RunConfig(
            task=base.task,
            task_config=overlay(base.task_config, table.get(base.task, {}), path, base.task),
            learner=base.learner,
            learner_config=overlay(base.learner_config, table.get(base.learner, {}), path, base.learner),
            training=overlay(base.training, table.get("training", {}), path, "training"),
            seed=from_table(Seed, table.get("seed", 0), path, "seed"),
        )

    def to_table(self, folder: Path | None = None) -> dict[str, Any]:
        return {
            "task": self.task,
            "learner": self.learner,
            "seed": self.seed,
            "training": to_table(self.training),
            self.learner: to_table(self.learner_config),
            self.task: to_table(self.task_config, folder),
        }
