"""Recorded steps as an environment that shows them in a random order, whatever it is told to do."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from jigwork.core.errors import InputError
from jigwork.core.spaces import ADVICE, MASK, Spaces
from jigwork.training.host.description import field_name, leaves
from jigwork.training.host.sheet import Sheet

ACTION = "action"
MOST_BYTES = 8 << 30


def read_demonstrations(path: Path, spaces: Spaces) -> np.ndarray:
    """Records with a field for each of the policy's inputs, and the action as advice."""
    wanted = spaces.inputs | {ACTION: spaces.action}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path}: holds more than the 8 GiB that demonstrations may")
        with np.load(path) as file:
            # People write the plural as often as not.
            found = {name: file[key] for name in wanted for key in (f"{name}s", name) if key in file}
            if missing := wanted.keys() - found.keys():
                raise InputError(
                    f"{path}: it has no array '{min(missing)}', only {', '.join(file) or 'none'}"
                )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not arrays of numbers as numpy.savez writes them ({error})") from None
    counts = {name: len(np.atleast_1d(values)) for name, values in found.items()}
    if len(set(counts.values())) > 1 or not counts[ACTION]:
        raise InputError(f"{path}: every array needs one row for each step, and they have {counts}")
    sheet = Sheet(f"{path} has", spaces, counts[ACTION], advised=True)
    for name, space in wanted.items():
        values = found[name]
        # A single number may come with an axis of its own, or without.
        values = (
            values.reshape(-1, *space.shape) if space.size == 1 == values.size // counts[name] else values
        )
        if name == spaces.mask:
            sheet.put_masks(slice(None), list(values))
        else:
            sheet.put(ADVICE if name == ACTION else name, space, slice(None), values)
    low, high = np.array(spaces.action.low), np.array(spaces.action.high)
    actions, slack = sheet.tick[ADVICE].reshape(counts[ACTION], -1), (high - low) / 1000
    if (strays := np.flatnonzero(((actions < low - slack) | (actions > high + slack)).any(axis=1))).size:
        raise InputError(
            f"{path}: the action in row {strays[0]} is outside the action space; check its units, or clip it"
        )
    return sheet.tick


class Showing(gymnasium.Env):
    """Its rewards are zero, and its episodes never end."""

    def __init__(
        self, records: np.ndarray, spaces: Spaces, like: gymnasium.Space, actions: gymnasium.Space
    ) -> None:
        self.observation_space, self.action_space = like, actions
        self._records, self._spaces = records, spaces
        self._paths = [
            (path, name) for path, _ in leaves(like) if (name := field_name(path)) in spaces.inputs
        ]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._show()

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, info = self._show()
        return observation, np.zeros(self._spaces.rewards), False, False, info

    def _show(self) -> tuple[Any, dict[str, Any]]:
        record, root = self._records[self.np_random.integers(len(self._records))], {}  # type: ignore[var-annotated]
        self.advice = record[ADVICE]
        for path, name in self._paths:
            branch, keys = root, ("", *path)
            for key in keys[:-1]:
                branch = branch.setdefault(key, {})
            branch[keys[-1]] = record[name]
        return root[""], {MASK: record[MASK]} if self._spaces.mask == MASK else {}


class ShowingMaker:
    """A `HostEnv`'s `make`. It reads the file once for all the lanes."""

    def __init__(self, path: Path, spaces: Spaces, make: Any) -> None:
        self._path, self._spaces, self._make = path, spaces, make
        self._parts: Any = None

    def __call__(self) -> Showing:
        if self._parts is None:
            env = self._make()
            prefix = "single_" if isinstance(env, gymnasium.vector.VectorEnv) else ""
            own = [getattr(env, f"{prefix}{kind}_space") for kind in ("observation", "action")]
            env.close()
            self._parts = read_demonstrations(self._path, self._spaces), self._spaces, *own
        return Showing(*self._parts)


def recorded_action(env: Showing, observation: Any, mask: Any) -> Any:
    """A `HostEnv`'s `heuristic`."""
    return env.advice
