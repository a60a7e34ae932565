"""The run folder: where each thing lies, its format number, and the rule of one writer at a time."""

import itertools
import platform
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import tomli_w
from filelock import FileLock, Timeout

from jigwork.core import registry
from jigwork.core.config import RunConfig
from jigwork.core.contracts import Task
from jigwork.core.errors import InputError
from jigwork.core.files import PARTIAL, file_name, write_file
from jigwork.core.settings import read_toml

FORMAT = 1
BUILTIN = "builtin:"
_LOCK = ".lock"

Checkpoint = Literal["best", "last"]


@dataclass(frozen=True)
class Run:
    """A run folder and its resolved config."""

    folder: Path
    config: RunConfig
    is_builtin: bool = False

    @staticmethod
    def open(run: "str | Path | Run") -> "Run":
        """A run folder, or `builtin:NAME`."""
        if isinstance(run, Run):
            return run
        is_builtin = str(run).startswith(BUILTIN)
        folder = registry.task_type(str(run).removeprefix(BUILTIN)).builtin if is_builtin else Path(run)
        if folder is None:
            raise InputError(f"{run}: this task ships no policy; train one")
        path = folder / "config.toml"
        if not path.is_file():
            raise InputError(f"{run}: not a run folder (it has no config.toml); `jigwork train` makes one")
        require_format(path, FORMAT, "run")
        return Run(folder, RunConfig.read(path), is_builtin)

    @staticmethod
    def create(config: RunConfig, folder: Path | None, task: Task | None = None) -> "Run":
        """Start a run in a new or empty folder; by default the next free `runs/TASK-N`.

        It keeps its own copy of the files that its task reads; `task` saves reading them again.
        """
        try:
            if folder is None:
                folder = claim_folder(config.task)
            folder.mkdir(parents=True, exist_ok=True)
            run = Run(folder, config)
            run._require_empty()
            with run.writing():
                run._require_empty()
                kept = (task or run.task()).keep_inputs(run.inputs)
                run = Run(folder, replace(config, task_config=kept))
                run.save_config()
        except OSError as error:
            raise InputError(
                f"cannot start a run in {folder or 'runs'}: {error.strerror}; give another --out"
            ) from None
        return run

    def save_config(self) -> None:
        table = {"format": FORMAT, **self.config.to_table(self.folder), "versions": _versions()}
        write_file(self.folder / "config.toml", tomli_w.dumps(table).encode())

    def _require_empty(self) -> None:
        if (self.folder / "config.toml").exists():
            raise InputError(
                f"{self.folder} already holds a run; continue it with `jigwork resume`, or give another --out"
            )
        require_empty(self.folder)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the run's lock. The system frees it when the process ends, however it ends."""
        if self.is_builtin:
            raise InputError("a builtin policy cannot be trained further; start a run with `jigwork train`")
        with sole_writer(self.folder, self.checkpoint("last").parent, self.tensorboard):
            yield

    def task(self, task_config: Any = None) -> Any:
        """The run's task, or the same task with other settings."""
        config = self.config if task_config is None else replace(self.config, task_config=task_config)
        task = registry.make_task(config.task, config.task_config)
        # Until there are weights, a user may still mend their environment's spaces.
        if self._signature.exists() and (
            self.checkpoint("best").exists() or self.checkpoint("last").exists()
        ):
            try:
                task.adopt(read_toml(self._signature))
            except InputError as error:
                raise InputError(f"{self._signature}: damaged ({error})") from None
        return task

    def save_signature(self, task: Task) -> None:
        if signature := task.signature():
            write_file(self._signature, tomli_w.dumps(signature).encode())

    @property
    def _signature(self) -> Path:
        return self.inputs / "signature.toml"

    def checkpoint(self, which: Checkpoint) -> Path:
        return self.folder / "checkpoints" / f"{which}.safetensors"

    @property
    def designs(self) -> Path:
        return self.folder / "checkpoints" / "designs.safetensors"

    def require_policy(self) -> None:
        """Refuse a run whose learner only searches for designs."""
        if not self.config.has_policy:
            raise InputError(
                f"{self.name} has designs and no policy, since its learner is {self.config.learner}; "
                "export the designs, or train with another learner"
            )

    @property
    def name(self) -> str:
        return BUILTIN + self.config.task if self.is_builtin else str(self.folder)

    @property
    def quoted(self) -> str:
        """The folder, for a command that a user will paste."""
        return shlex.quote(str(self.folder))

    def output(self, path: str | Path) -> Path:
        """`path`, if it is fit for an export or a report of this run."""
        own = self.folder / "config.toml", self.metrics, self.checkpoint("best"), self.checkpoint("last")
        if Path(path).resolve() in {file.resolve() for file in (*own, self.designs, *self.inputs.glob("*"))}:
            raise InputError(f"{path} is part of the run itself; give another path")
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"{path} is a folder or a device; give the name of a file")
        return Path(path)

    @property
    def inputs(self) -> Path:
        return self.folder / "inputs"

    @property
    def metrics(self) -> Path:
        return self.folder / "metrics.jsonl"

    @property
    def tensorboard(self) -> Path:
        return self.folder / "tensorboard"

    @property
    def cache(self) -> Path | None:
        """The default home of the pool's results."""
        return None if self.is_builtin else self.folder / "cache"

    @property
    def reports(self) -> Path:
        """A builtin lies in the installed package, so its reports go to the working directory."""
        return Path("reports") if self.is_builtin else self.folder / "reports"


def require_format(path: Path, known: int, kind: str) -> None:
    """Refuse a file whose format number is not the `known` one."""
    found = read_toml(path).get("format")
    if found != known:
        mend = (
            "upgrade jigwork" if isinstance(found, int) and found > known else f"it is not a {kind}'s config"
        )
        raise InputError(f"{path}: format is {found}, and this jigwork reads {known}; {mend}")


def require_empty(folder: Path) -> None:
    """Refuse a folder that holds more than a lock and unfinished writes."""
    if any(path.name != _LOCK and path.suffix != PARTIAL for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty; give a new or empty folder as --out")


@contextmanager
def sole_writer(folder: Path, *inner: Path) -> Iterator[None]:
    """Hold a folder's lock, and clear it and its `inner` folders of unfinished writes."""
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder} is being trained by another process; wait for it, or stop it") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        for place in (folder, *inner):
            for leftover in place.glob(f".*{PARTIAL}"):
                leftover.unlink()
        yield
    finally:
        lock.release()


def claim_folder(task: str) -> Path:
    """Make the next free `runs/TASK-N`."""
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("runs") / f"{file_name(task)}-{number}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("jigwork", "jax", "equinox", "optax")}
    return packages | {"python": platform.python_version()}
