"""A tick: what all the environments of a process gave at one step, checked, as one array of records."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from jigwork.core.contracts import HostEnv
from jigwork.core.errors import EnvError
from jigwork.core.spaces import ADVICE, TRUTH, Space, Spaces

JOBS, METRICS = "reward_jobs", "metrics"


def truth_field(size: int) -> dict[str, Space]:
    return {TRUTH: Space((size,))} if size else {}


def shown_fields(spaces: Spaces, advised: bool, truth: int) -> dict[str, Space]:
    """The part of a tick that is acted on."""
    return spaces.inputs | ({ADVICE: spaces.action} if advised else {}) | truth_field(truth)


def tick_type(spaces: Spaces, advised: bool, env: HostEnv | None = None) -> np.dtype:
    """`moved` says that the action was taken. If not, the environment was reset or left as it was.

    The `metrics` of an `env` count only in a lane that has `ended`.
    """
    shown = shown_fields(spaces, advised, env.truth if env else 0)
    fields: list[Any] = [(name, space.dtype, space.shape) for name, space in shown.items()]
    if env and env.metrics:
        fields += [(METRICS, [(name, "float64", shape) for name, shape in env.metrics.items()])]
    fields += [("reward", "float32", (spaces.rewards,) if spaces.rewards > 1 else ())]
    return np.dtype(fields + [(flag, "bool") for flag in ("moved", "terminated", "ended")], align=True)


class Sheet:
    """A `put` takes one value for each of `lanes`. It refuses a bad one in words that start with `blame`."""

    def __init__(
        self, blame: str, spaces: Spaces, count: int, advised: bool, env: HostEnv | None = None
    ) -> None:
        self._blame, self._spaces = blame, spaces
        self.tick = np.zeros(count, tick_type(spaces, advised, env))

    def put(self, field: str, space: Space, lanes: Any, values: Any) -> None:
        array = self._numbers(values)
        if array is None or array.shape[1:] != space.shape:
            self._misshapen(field, space.shape, values)
        if space.is_choice or (space.dtype == "uint8" and array.dtype != np.uint8):
            low, high = (space.low, space.high) if space.is_choice else (0, 255)
            flat = array.reshape(len(array), -1)
            self._require(
                field, (flat >= low) & (flat <= high) & (flat % 1 == 0), values, "is outside its space"
            )
        elif space.dtype == "float32":
            self._require_finite(field, array, values)
        self.tick[field][lanes] = array

    def put_rewards(self, lanes: Any, values: Any) -> None:
        column, array = self.tick["reward"], self._numbers(values)
        if array is None or array[0].size != self._spaces.rewards:
            # A step may give a plain 0 in place of several rewards, or a number in an array.
            each = [np.ravel(self._numbers(value)) for value in values]  # type: ignore[arg-type]
            each = [np.zeros(self._spaces.rewards) if x.tolist() == [0] else x for x in each]
            array = self._numbers(each)
            if array is None or array[0].size != self._spaces.rewards:
                mend = "; for several rewards, give a reward_weight for each"
                self._misshapen("reward", column.shape[1:], values, mend)
        self._require_finite("reward", array, values)
        column[lanes] = array.reshape(-1, *column.shape[1:])

    def put_metrics(self, lane: int, values: Mapping[str, Any]) -> None:
        """Those of one episode. None stands for one that does not apply."""
        for name, value in values.items():
            column, field = self.tick[METRICS][name], f"info['{name}']"
            array = np.full(column.shape[1:], np.nan) if value is None else self._numbers(value)
            if array is None or array.shape != column.shape[1:]:
                self._misshapen(field, column.shape[1:], [value])
            self._require(field, ~np.isinf(array[None]), [value], "is infinite, where NaN would mean none")
            column[lane] = array

    def put_masks(self, lanes: Any, masks: Sequence[Any]) -> None:
        """Call it after `ended` is set: the last observation of an episode needs no mask."""
        name, counts = self._spaces.mask, self._spaces.action.counts
        size, ended = sum(counts), self.tick["ended"][lanes]
        flat = [np.ravel(mask) if _is_whole(mask) else np.hstack(mask) for mask in masks]
        flat = [
            np.ones(size) if mask is None and end else x
            for mask, x, end in zip(masks, flat, ended, strict=True)
        ]
        array = self._numbers(flat)
        if array is None or array.shape[1] != size:
            self._misshapen("action_mask", (size,), masks)
        self._require("action_mask", (array == 0) | (array == 1), masks, "is not all zeros and ones")
        is_open: Any = np.maximum.reduceat(array, np.cumsum((0, *counts[:-1])), axis=1).all(axis=1)
        self._require("action_mask", is_open | ended, masks, "allows no action, though the episode goes on")
        self.tick[name][lanes] = np.where(is_open[:, None], array, 1)

    def _numbers(self, values: Any) -> np.ndarray | None:
        try:
            array = np.asarray(values)
        except (TypeError, ValueError):
            return None
        return array if array.dtype.kind in "biuf" else None

    def _require_finite(self, field: str, array: np.ndarray, values: Any) -> None:
        # A NaN fails this too. The bound leaves room for squares in single precision.
        if not float(np.abs(array).max()) < 1e18:
            self._require(
                field,
                np.abs(array, dtype=float) < 1e18,
                values,
                "has a NaN, an infinity or a number beyond 1e18",
            )

    def _require(self, field: str, sound: np.ndarray, values: Any, fault: str) -> None:
        if not sound.all():
            bad = values[int(np.argmin(sound.reshape(len(sound), -1).all(axis=1)))]
            raise EnvError(f"{self._blame} {_an(field)} that {fault}: {_shown(bad)}")

    def _misshapen(self, field: str, shape: tuple[int, ...], values: Any, mend: str = "") -> NoReturn:
        for value in values if np.iterable(values) else [values]:
            if (array := self._numbers(value)) is None:
                raise EnvError(f"{self._blame} {_an(field)} that is not numbers: {_shown(value)}")
            if array.shape != shape:
                raise EnvError(f"{self._blame} {_an(field)} of shape {array.shape}, not {shape}{mend}")
        raise EnvError(f"{self._blame} {_an(field)} with too few axes")


def _is_whole(mask: Any) -> bool:
    """Whether it is one array, not one for each choice."""
    return not (isinstance(mask, tuple | list) and mask and np.ndim(mask[0]))


def _an(field: str) -> str:
    return {"reward": "a reward", TRUTH: "a truth", ADVICE: "a teacher's action"}.get(field, f"an {field}")


def _shown(value: Any) -> str:
    return " ".join(repr(value).split())[:160]
