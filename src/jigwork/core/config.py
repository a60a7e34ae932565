"""The settings of a whole run: its task, its learner, the loop, and where the work is done."""

from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from jigwork.core import registry
from jigwork.core.cluster_config import ClusterConfig
from jigwork.core.contracts import Task
from jigwork.core.errors import InputError, suggest
from jigwork.core.pool_config import PoolConfig
from jigwork.core.settings import (
    BatchSize,
    Count,
    Fraction,
    Positive,
    Whole,
    from_table,
    lay_over,
    overlay,
    read_toml,
    require_type,
    settings,
    to_table,
)

Seed = Annotated[int, Field(strict=True, ge=0, lt=1 << 32)]
LONGEST_ROUND = MOST_UPDATES = 4096


@settings
class TrainingConfig:
    """The loop. Every schedule counts steps, so a run does not depend on the machine's speed."""

    steps: Annotated[int, Field(strict=True, gt=0, lt=(1 << 31) - (1 << 28))] = 500_000
    """The budget, in steps of all the environments together; rounded up to whole rounds."""
    envs: Annotated[int, Field(strict=True, gt=0, le=65536)] = 16
    """Environments side by side."""
    round: Annotated[int, Field(strict=True, gt=1, le=LONGEST_ROUND)] = 16
    """Steps that each environment takes with one set of weights. It is the length of a rollout."""
    updates: Annotated[int, Field(strict=True, gt=0, le=MOST_UPDATES)] = 1
    """Updates from replay for each step of all the environments."""
    normalise: bool = True
    """Scale features and rewards by their running statistics. The policy keeps those of the features."""
    replay_gigabytes: Positive = 1.0
    """Replay holds fewer steps than the learner's `replay_size` if they would take more than this."""
    warmup_steps: Whole = 0
    """Steps over which the learning rates rise from zero."""
    final_rate: Fraction = 0.01
    """The share of the learning rates that is left at the end of the budget."""
    encoder_rate: Positive = 5e-3
    """The learning rate of a task's encoder, if it learns from labels."""
    encoder_batch_size: BatchSize = 32
    """Examples in an update of the encoder."""
    encoder_examples: Annotated[int, Field(strict=True, gt=0, le=1 << 20)] = 4096
    """Recent examples that the encoder learns from."""
    validate_every: Count = 50_000
    """Steps between validations, which choose the best checkpoint."""
    validation_episodes: Annotated[int, Field(strict=True, gt=0, le=1_000_000)] = 16
    """Episodes in a validation. Neither training nor `eval` uses them."""
    checkpoint_seconds: Positive = 20.0
    """Time between checkpoints."""

    def rate_scale(self, left: Any) -> Any:
        """The share of the learning rates when a share of the budget is `left`."""
        return self.final_rate + (1 - self.final_rate) * left**2

    @property
    def iterations(self) -> int:
        """The budget in steps of each environment, rounded up to whole rounds."""
        return -(-self.steps // (self.envs * self.round)) * self.round

    @property
    def total(self) -> int:
        """The budget, rounded up to whole rounds."""
        return self.iterations * self.envs


SHARED = ("training", "pool", "cluster")
"""The sections that every run has, whatever its task and learner."""


@dataclass(frozen=True)
class RunConfig:
    """Everything that decides a run's weights."""

    task: str
    task_config: Any
    learner: str
    learner_config: Any
    training: TrainingConfig
    seed: int = 0
    pool: PoolConfig = field(default_factory=PoolConfig)
    cluster: ClusterConfig = field(default_factory=ClusterConfig)

    def __post_init__(self) -> None:
        from_table(Seed, self.seed, "seed")
        require_type(self.task_config, registry.task_type(self.task).config_type, "task_config")
        require_type(self.learner_config, registry.load("learner", self.learner), "learner_config")
        require_type(self.training, TrainingConfig, "training")

    @property
    def family(self) -> str:
        """The task's name up to any colon, which is the name of its section."""
        return _family(self.task)

    @property
    def has_policy(self) -> bool:
        """False for a learner that only searches for designs."""
        return hasattr(self.learner_config, "build")

    @property
    def budget(self) -> int:
        """The step at which the run is finished. Only a policy's steps come in rounds."""
        return self.training.total if self.has_policy else self.training.steps

    @property
    def sections(self) -> dict[str, Any]:
        """The settings other than the task's, by the names that they have in a file and in flags."""
        return {self.learner: self.learner_config} | {name: getattr(self, name) for name in SHARED}

    def with_sections(self, given: dict[str, Any]) -> "RunConfig":
        """With dicts or settings laid over the `sections` of their names."""
        return self._with({name: lay_over(self.sections[name], given[name], name) for name in given})

    def _with(self, sections: dict[str, Any]) -> "RunConfig":
        fields = {"learner_config" if name == self.learner else name: new for name, new in sections.items()}
        return replace(self, **fields)

    @staticmethod
    def default(task: str, learner: str | None = None, built: Task | None = None) -> "RunConfig":
        """The defaults of a task, with its own learner unless another is named.

        They are the settings' own, under the learner's for the loop, under the task's. `built` is the task
        with other settings than its defaults.
        """
        built = built or registry.make_task(task, registry.task_type(task).config_type())
        learner = learner or built.learner
        own = registry.load("learner", learner)()
        plain = RunConfig(task, built.config, learner, own, TrainingConfig(**getattr(own, "loop", {})))
        return plain.with_sections(built.defaults(learner))

    @staticmethod
    def read(
        path: Path | None, task: str | None = None, learner: str | None = None, built: Task | None = None
    ) -> "RunConfig":
        """The defaults with a config file laid over them. A run's own `config.toml` is such a file.

        `built` stands in for the file's section of the task.
        """
        table = _read(path, task)
        task = task or table.get("task", "")
        built = built or registry.make_task(task, read_task_config(path, task))
        base = RunConfig.default(task, learner or table.get("learner"), built)
        if path is None:
            return base
        sections = base.sections | {base.family: base.task_config}
        known = {"format", "versions", "task", "learner", "seed", "sweep", *sections}
        for key in sorted(table.keys() - known):
            homes = [name for name, section in sections.items() if hasattr(section, key)]
            mend = f"put it under [{homes[0]}]" if homes else suggest(key, known)
            if key in registry.names("learner"):
                mend = f'the learner is {base.learner}; to use these settings, add learner = "{key}"'
            raise InputError(f"{path}: {key}: unknown key; {mend}")
        laid = {name: overlay(old, table.get(name, {}), path, name) for name, old in base.sections.items()}
        return replace(base._with(laid), seed=from_table(Seed, table.get("seed", 0), path, "seed"))

    def to_table(self, folder: Path | None = None) -> dict[str, Any]:
        sections = self.sections | {self.family: self.task_config}
        heading = {"task": self.task, "learner": self.learner, "seed": self.seed}
        return heading | _nested({name: to_table(section, folder) for name, section in sections.items()})


def read_task_config(path: Path | None, task: str) -> Any:
    """A task's defaults, with its section of a config file laid over them."""
    base, family = registry.task_type(task).config_type(), _family(task)
    return overlay(base, _read(path, task).get(family, {}), path, family) if path else base


def _read(path: Path | None, task: str | None) -> dict[str, Any]:
    table = read_toml(path) if path else {}
    for key in ("task", "learner"):
        if not isinstance(table.get(key, ""), str):
            raise InputError(f"{path}: {key} must be a name in quotes; settings go in a table of that name")
    if task and table.get("task", task) != task:
        raise InputError(f"{path}: task is '{table['task']}', but this run is of '{task}'")
    return _joined(table, _family(task or table.get("task", "")))


def _joined(table: dict[str, Any], name: str) -> dict[str, Any]:
    """TOML reads `[assembly.pick]` as a table in a table. Here it is one section, under its whole name."""
    outer, dot, inner = name.partition(".")
    if not (dot and isinstance(table.get(outer), dict)):
        return table
    within = {f"{outer}.{key}": value for key, value in _joined(table[outer], inner).items()}
    return {key: value for key, value in table.items() if key != outer} | within


def _nested(table: dict[str, Any]) -> dict[str, Any]:
    """A config's table as it is written: a section with a dotted name needs no quotes."""
    written: dict[str, Any] = {}
    for name, value in table.items():
        *outer, last = name.split(".")
        reduce(lambda inner, key: inner.setdefault(key, {}), outer, written)[last] = value
    return written


def _family(task: str) -> str:
    return task.partition(":")[0]
