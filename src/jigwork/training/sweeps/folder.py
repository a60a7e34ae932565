"""The sweep folder: its plan, the record of its trials, and where their runs lie."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import Field

from jigwork.core.config import RunConfig
from jigwork.core.errors import InputError
from jigwork.core.files import write_file
from jigwork.core.runs import require_format
from jigwork.core.settings import Real, from_table, read_toml, settings, to_table
from jigwork.training.differences import flatten
from jigwork.training.sweeps.space import Range, Space, Values, grid_size, read_space, with_values

FORMAT = 1
PLAN = "sweep.toml"
SEARCH_TRIALS = 20
"""By default, where there is a range."""

State = Literal["complete", "pruned", "failed", "unfinished"]


@settings
class SweepConfig:
    """The table [sweep] of a config file."""

    seeds: Annotated[int, Field(strict=True, gt=0, le=1000)] = 3
    """Runs in a trial. Their seeds count up from the config's."""
    trials: Annotated[int, Field(strict=True, gt=0, le=100_000)] | None = None
    """By default the whole grid, or `SEARCH_TRIALS`."""
    episodes: Annotated[int, Field(strict=True, gt=0, le=10_000_000)] | None = None
    """That score a run; by default as many as in an evaluation."""
    prune: Annotated[bool, Field(strict=True)] = True
    """Whether a search gives up on a trial whose first seeds did badly."""
    vary: dict[str, Any] = field(default_factory=dict)


@dataclass
class Failure:
    message: str
    is_final: bool
    """Training diverged, so it is not tried again."""


@dataclass
class Trial:
    """One combination of values, and how each of its seeds did. Trials count from 1."""

    number: int
    values: Values
    scores: dict[int, Real] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)
    is_pruned: bool = False

    @property
    def mean(self) -> float | None:
        """Of the seeds so far. With a failed seed there is none, since the others would flatter it."""
        return fmean(self.scores.values()) if self.scores and not self.failures else None


@dataclass(frozen=True)
class Sweep:
    """A sweep folder. `base` holds the settings that are not varied, and the cases that score every run."""

    folder: Path
    base: RunConfig
    config: SweepConfig
    space: Space

    @staticmethod
    def is_at(folder: str | Path) -> bool:
        try:
            return (Path(folder) / PLAN).is_file() and not (Path(folder) / "config.toml").exists()
        except OSError:
            return False

    @staticmethod
    def open(folder: str | Path) -> "Sweep":
        path = Path(folder) / PLAN
        if not Sweep.is_at(folder):
            raise InputError(f"{folder}: not a sweep folder (it has no {PLAN}); `jigwork sweep` makes one")
        require_format(path, FORMAT, "sweep")
        base, config = RunConfig.read(path), read_sweep_config(path)
        return Sweep(Path(folder), base, config, read_space(base, config.vary, path))

    def save_plan(self) -> None:
        vary = {name: str(axis) if isinstance(axis, Range) else axis for name, axis in self.space.items()}
        own = to_table(replace(self.config, vary=vary))
        table = {"format": FORMAT, "sweep": own, **self.base.to_table(self.folder)}
        write_file(self.folder / PLAN, tomli_w.dumps(table).encode())

    @property
    def seeds(self) -> range:
        return range(self.base.seed, self.base.seed + self.config.seeds)

    @property
    def trial_count(self) -> int:
        size = grid_size(self.space)
        return int(min(self.config.trials or (SEARCH_TRIALS if size == float("inf") else size), size))

    @property
    def is_search(self) -> bool:
        """Whether Optuna picks the trials, since there are too few for the whole grid."""
        return self.trial_count < grid_size(self.space)

    def state(self, trial: Trial) -> State:
        if trial.failures or trial.is_pruned:
            return "failed" if trial.failures else "pruned"
        return "complete" if len(trial.scores) == len(self.seeds) else "unfinished"

    def ranked(self, trials: list[Trial]) -> list[Trial]:
        """The complete trials from the best down, and then the rest."""
        return sorted(
            trials, key=lambda t: (self.state(t) != "complete", t.mean is None, -(t.mean or 0), t.number)
        )

    def read_trials(self) -> list[Trial]:
        if not self._record.exists():
            return []
        try:
            trials = from_table(list[Trial], json.loads(self._record.read_bytes()), "its trials")
            for number, trial in enumerate(trials, 1):
                self._check(number, trial)
        except (OSError, ValueError, RecursionError, InputError) as error:
            raise InputError(f"{self._record}: damaged ({error}); restore it, or start a new sweep") from None
        return trials

    def save_trials(self, trials: list[Trial]) -> None:
        write_file(self._record, json.dumps([asdict(trial) for trial in trials], indent=1).encode())

    def save_settings(self, trial: Trial, path: Path) -> Path:
        """Write a trial's settings as a config file for `train`."""
        write_file(path, tomli_w.dumps(with_values(self.base, trial.values).to_table(path.parent)).encode())
        return path

    def trial_folder(self, trial: Trial) -> Path:
        return self.folder / f"trial-{trial.number:03}"

    def run_folder(self, trial: Trial, seed: int) -> Path:
        return self.trial_folder(trial) / f"seed-{seed}"

    @property
    def _record(self) -> Path:
        return self.folder / "trials.json"

    def _check(self, number: int, trial: Trial) -> None:
        fits = trial.values.keys() == self.space.keys() and all(
            axis.low <= value <= axis.high
            if isinstance(axis, Range) and isinstance(value, int | float)
            else not isinstance(axis, Range) and value in axis
            for axis, value in ((self.space[name], trial.values[name]) for name in self.space)
        )
        if not (fits and trial.number == number and {*trial.scores, *trial.failures} <= {*self.seeds}):
            raise InputError(f"trial {number} does not fit {PLAN}")


def read_sweep_config(path: Path | None) -> SweepConfig:
    """The table [sweep] of a config file. A name under `vary` may be in quotes or not."""
    config = from_table(SweepConfig, read_toml(path).get("sweep", {}) if path else {}, path, "sweep")
    return replace(config, vary=flatten(config.vary))
