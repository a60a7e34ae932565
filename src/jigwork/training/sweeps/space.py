"""What a sweep varies: for each setting, a list of choices or a range."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from jigwork.core import registry
from jigwork.core.config import RunConfig
from jigwork.core.errors import InputError, suggest
from jigwork.core.settings import overlay, to_table
from jigwork.core.values import read_value, show_value

MOST_CORNERS = 1000
"""Combinations that are checked before a sweep starts."""
SYNTAX = "give choices such as 8,16 or a range such as 0.9..0.99 or 1e-4..1e-2:log"

_NUMBER = r"[+-]?[0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*\.\.\s*({_NUMBER})\s*(:\s*log)?\s*")
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)


class Range(NamedTuple):
    """Both ends are included. It holds whole numbers only, if both ends are."""

    low: float
    high: float
    is_log: bool = False

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def __str__(self) -> str:
        return f"{self.low!r}..{self.high!r}{':log' * self.is_log}"


Axis = Range | list[Any]
Space = dict[str, Axis]
Values = dict[str, Any]


def read_axis(name: str, given: Any) -> Axis:
    """The text of `--vary` after its equals sign, or a list of choices."""
    if isinstance(given, str):
        axis = _read_range(name, given) or [read_value(part) for part in _split(name, given)]
    elif isinstance(given, list | range) or hasattr(given, "tolist"):
        axis = [choice.item() if getattr(choice, "ndim", None) == 0 else choice for choice in given]
    else:
        raise InputError(
            f'vary: {name}: must be a list of choices, or text such as "1..9"; not {given!r:.60}'
        )
    if not axis:
        raise InputError(f"vary: {name}: has no values; {SYNTAX}")
    return axis


def read_space(base: RunConfig, vary: Mapping[str, Any], source: Path = Path("vary")) -> Space:
    """Full names, and values as the settings hold them. Files are relative to `source`, which errors name."""
    names = [_full_name(base, name) for name in vary]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"vary: {twice[0]} is given twice; give all its values at once")
    space = {name: read_axis(name, given) for name, given in zip(names, vary.values(), strict=True)}
    first = {name: ends(axis)[0] for name, axis in space.items()}
    for name, axis in space.items():
        held = [_held(base, first | {name: value}, name, source) for value in ends(axis)]
        if isinstance(axis, Range):
            space[name] = Range(held[0], held[1], axis.is_log)
        elif twice := [value for value in held if held.count(value) > 1]:
            raise InputError(f"vary: {name}: {show_value(twice[0])} is listed twice")
        else:
            space[name] = held
    return space


def check_corners(base: RunConfig, space: Space) -> None:
    """Refuse values that are valid alone and not together."""
    for corner in islice(product(*map(ends, space.values())), MOST_CORNERS):
        with_values(base, dict(zip(space, corner, strict=True)))


def ends(axis: Axis) -> Sequence[Any]:
    """Every choice, or both ends of a range."""
    return axis[:2] if isinstance(axis, Range) else axis


def grid_size(space: Space) -> float:
    """How many combinations of choices there are; with a range, infinitely many."""
    return math.prod(math.inf if isinstance(axis, Range) else len(axis) for axis in space.values())


def with_values(base: RunConfig, values: Values, source: Path = Path("vary")) -> RunConfig:
    """`base` with settings changed by their full names."""
    sections, tables = base.sections | {base.family: base.task_config}, dict[str, Any]()
    for name, value in values.items():
        section, *inner, last = _parts(base, name)
        table = tables.setdefault(section, to_table(sections[section]))
        for part in inner:
            table = table.setdefault(part, {})
            if not isinstance(table, dict):
                raise InputError(f"{source}: {name}: {part} has no settings inside it; vary it whole")
        table[last] = value
    laid = {name: overlay(sections[name], table, source, name) for name, table in tables.items()}
    return replace(base, task_config=laid.pop(base.family, base.task_config)).with_sections(laid)


def _read_range(name: str, text: str) -> Range | None:
    if not (match := _RANGE.fullmatch(text)):
        if re.match(rf"\s*{_NUMBER}\s*\.\.", text):
            raise InputError(f"vary: {name}: cannot read the range {text!r:.60}; {SYNTAX}")
        return None
    if not all(math.isfinite(float(end)) for end in match.group(1, 2)):
        raise InputError(f"vary: {name}: the ends of a range must be finite")
    found = Range(_number(match[1]), _number(match[2]), bool(match[3]))
    if found.low >= found.high:
        raise InputError(f"vary: {name}: a range runs from low to high, and {text.strip()} does not")
    if found.is_log and found.low <= 0:
        raise InputError(f"vary: {name}: a range with :log must start above 0")
    return found


def _number(text: str) -> float:
    with suppress(ValueError):
        return int(text)
    return float(text)


def _split(name: str, text: str) -> list[str]:
    """At the commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    if depth or not all(part.strip() for part in parts):
        cause = "a bracket is not matched" if depth else "a value is missing"
        raise InputError(f"vary: {name}: {cause} in {text!r:.60}; {SYNTAX}")
    return [part.strip() for part in parts]


def _parts(base: RunConfig, name: str) -> list[str]:
    """A setting's section and its keys. The task's section may have dots of its own."""
    own = name.removeprefix(f"{base.family}.")
    return [base.family] * (own != name) + own.split(".")


def _full_name(base: RunConfig, given: str) -> str:
    """As in a config file. As in flags, the task's own settings need no prefix, and - stands for _."""
    name = given.strip().removeprefix("--").replace("-", "_")
    head, sections = _parts(base, name)[0], base.sections | {base.family: base.task_config}
    if head in sections and head != name:
        return name
    if head in {field.name for field in fields(base.task_config)}:
        return f"{base.family}.{name}"
    known = [f"{key}.{field.name}" for key, section in sections.items() for field in fields(section)]
    if head == "seed":
        mend = "give their number as --seeds"
    elif head in ("learner", "task"):
        mend = f"run one sweep for each {head}"
    elif head in registry.names("learner") and head != base.learner:
        mend = f"the learner is {base.learner}; to use the settings of {head}, add --learner {head}"
    else:
        mend = suggest(next((full for full in known if full.endswith(f".{name}")), name), known)
    raise InputError(f"vary: {given}: not a setting that can be varied; {mend}")


def _held(base: RunConfig, values: Values, name: str, source: Path) -> Any:
    """The value of `name` once its setting has taken it: 1.0 for 1 where it is real, a file's full path."""
    held: Any = with_values(base, values, source).to_table()
    for part in name.split("."):
        held = held.get(part)
    if held is None:
        raise InputError(f"{source}: {name}: None cannot be a choice, since a config file has no word for it")
    if isinstance(held, dict) and isinstance(given := values[name], str):  # a rig, by its name or its file
        path = source.parent / given
        return str(path.absolute()) if path.is_file() else given
    return held
