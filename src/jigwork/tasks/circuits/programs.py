"""Running outside programs: each in a folder of its own, with a time-out, and with its words in any error."""

import importlib.metadata
import importlib.util
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from jigwork.core.errors import InputError, JigworkError

SECONDS = 600.0
PROCESSES = 2
"""How many share a batch of work. It is fixed, so that results are the same on any machine."""
_YOSYS = """
from pyosys import libyosys
for line in open("commands.ys", encoding="utf-8"):
    libyosys.run_pass(line)
"""
"""Line by line, since its own `script` takes twice as long."""


class StoppedError(JigworkError):
    """A program ran out of time."""


class Ended(NamedTuple):
    """What a program left. `errors` is empty unless it was kept apart from `output`."""

    status: int
    output: str
    errors: str


@contextmanager
def workspace(files: Mapping[str, str]) -> Iterator[Path]:
    """A temporary folder with these files. Scripts use only their plain names, so no path needs quoting."""
    with TemporaryDirectory(prefix="jigwork-") as name:
        write_files(Path(name), files)
        yield Path(name)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def run(
    name: str, command: Sequence[str], folder: Path, seconds: float = SECONDS, apart: bool = False
) -> Ended:
    """It stays in our process group, so that whatever ends a pool's worker ends the program too."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if apart else subprocess.STDOUT,
            timeout=seconds,
            encoding="utf-8",
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise StoppedError(f"{name} was stopped after {seconds:g} s") from None
    except OSError as error:
        raise JigworkError(f"{name} cannot be started: {error.strerror}") from None
    return Ended(done.returncode, done.stdout, done.stderr or "")


def last_lines(output: str, count: int = 6) -> str:
    """For the end of a message."""
    lines = [line.rstrip()[:300] for line in output.splitlines() if line.strip()]
    return "".join(f"\n  {line}" for line in lines[-count:]) or " (it printed nothing)"


def _pyosys() -> Path:
    # Found without importing it: Yosys ends its whole process on any error.
    spec = importlib.util.find_spec("pyosys")
    if not (spec and spec.origin):
        raise InputError('this needs Yosys and ABC; in a clone of jigwork, run: pip install ".[circuits]"')
    return Path(spec.origin).parent


def abc_program() -> str:
    return str(_pyosys() / "yosys-abc")


def yosys_version() -> str:
    """It is also the version of the ABC that comes with it."""
    _pyosys()
    return importlib.metadata.version("pyosys")


def yosys(commands: Sequence[str], folder: Path, seconds: float = SECONDS) -> Ended:
    """It stops at the first error, with a status other than 0."""
    _pyosys()
    write_files(folder, {"commands.ys": "".join(f"{command}\n" for command in commands)})
    return run("Yosys", [sys.executable, "-P", "-c", _YOSYS], folder, seconds)
