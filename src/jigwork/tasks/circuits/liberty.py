"""Loading a cell library from a Liberty file, plain or gzipped. Cells are chosen by function, not by name."""

import gzip
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import translate
from functools import lru_cache
from pathlib import Path

import numpy as np

from jigwork.core.errors import InputError, suggest
from jigwork.tasks.circuits.generic import generic_text
from jigwork.tasks.circuits.liberty_cells import Gate, Unusable
from jigwork.tasks.circuits.liberty_syntax import Group, parse
from jigwork.tasks.circuits.liberty_tables import Tables
from jigwork.tasks.circuits.library import INVERTER, Cell, Library

MAX_BYTES = 500_000_000
"""After unzipping."""
_GZIP = b"\x1f\x8b"
_NEEDED = {
    "inverter": {(1, INVERTER)},
    "two-input NAND, NOR, AND or OR": {(2, 0b0111), (2, 0b0001), (2, 0b1000), (2, 0b1110)},
}
"""All logic can be built from one cell of each kind. A cell is given by its inputs and its function."""


def load_library(path: Path | None, dont_use: Sequence[str] = ()) -> Library:
    """The file's usable cells, or with no file the generic library's. An unchanged file is read once."""
    if path is None:
        return _load(None, None, tuple(dont_use))
    try:
        status = path.stat()
        return _load(path, (path.resolve(), status.st_mtime_ns, status.st_size), tuple(dont_use))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(
            f"{path}: the gzip data is cut short or damaged; copy or download it again"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read the cell library {path}: {error.strerror}") from None


@lru_cache(maxsize=8)
def _load(path: Path | None, _version: object, dont_use: tuple[str, ...]) -> Library:
    if path is None:
        return replace(read_library(generic_text(), "the generic library", dont_use), is_generic=True)
    with path.open("rb") as file:
        content = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP else file).read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{path}: more than {MAX_BYTES // 10**6} MB of text; give the library's NLDM version, "
            "which leaves out the current-source models"
        )
    text = content.decode("utf-8-sig", errors="replace")
    return read_library(re.sub(r"\r\n?", "\n", text) if "\r" in text else text, str(path), dont_use)


def read_library(text: str, label: str, dont_use: Sequence[str] = ()) -> Library:
    """`label` names the text in errors."""
    library = parse(text, label)
    if (model := library.get("delay_model")) and model.text != "table_lookup":
        raise model.error(f"'{model.text[:40]}' cannot be timed; give a table_lookup (NLDM) library")
    tables = Tables(library)
    return Library(
        library.name,
        _cells(library, tables, dont_use),
        _voltage(library) * tables.units.voltage,
        _wire_load(library) * tables.units.load,
        tables.units.time,
        tables.units.load,
        text,
    )


def _cells(library: Group, tables: Tables, dont_use: Sequence[str]) -> tuple[Cell, ...]:
    label, groups = library.head.source.label, {group.name: group for group in library.groups("cell")}
    banned = _banned(list(groups), dont_use, label)
    cells: list[Cell] = []
    left_out: dict[str, str] = {}
    for name, group in groups.items():
        try:
            if name in banned:
                raise Unusable(f"is removed by the dont_use pattern '{banned[name]}'")
            if group.is_set("dont_use"):
                raise Unusable("is marked dont_use in the file")
            cells.append(Gate(group).read(library, tables))
        except Unusable as reason:
            left_out[name] = str(reason)
        except InputError as error:
            raise InputError(f"{error}; mend it, or add the cell {name} to dont_use") from None
        group.forget()
    for what, kinds in _NEEDED.items():
        if not any((len(cell.inputs), cell.function) in kinds for cell in cells):
            reasons = [f"{name} {why}" for name, why in left_out.items() if _kind(groups[name]) in kinds]
            if not reasons:
                raise InputError(
                    f"{label}: no {what} among its {len(groups)} cells; give a library of standard cells, "
                    "merged into one file if it comes in several"
                )
            causes = "; ".join(reasons[:3]) + f"; and {len(reasons) - 3} more" * (len(reasons) > 3)
            raise InputError(f"{label}: no usable {what} ({causes}); at least one must be left to use")
    return tuple(cells)


def _kind(cell: Group) -> tuple[int, int] | None:
    try:
        gate = Gate(cell)
    except (Unusable, InputError):
        return None
    return len(gate.inputs), gate.function


def _banned(names: list[str], patterns: Sequence[str], label: str) -> dict[str, str]:
    """Each cell that a pattern matches, with that pattern."""
    banned: dict[str, str] = {}
    for pattern in patterns:
        matches = re.compile(translate(pattern)).match
        found = [name for name in names if name == pattern or matches(name)]
        if names and not found:
            if any(pattern in name for name in names):
                mend = f"did you mean '*{pattern}*'?"
            else:
                mend = suggest(pattern, names)
                mend = mend if len(mend) < 300 else f"its cells have names such as '{names[0]}'"
            raise InputError(f"dont_use: '{pattern}' matches no cell of {label}; {mend}")
        banned |= dict.fromkeys(found, pattern)
    return banned


def _voltage(library: Group) -> float:
    """0 if the library states none."""
    nominal, conditions = library.number("nom_voltage", 0.0), library.default("operating_conditions")
    if conditions:
        return conditions.number("voltage", nominal)
    return nominal or next((g.number("voltage", 0.0) for g in library.groups("operating_conditions")), 0.0)


def _wire_load(library: Group) -> float:
    if not (model := library.default("wire_load")):
        return 0.0
    lengths = {0.0: 0.0}
    for entry in model.attributes("fanout_length"):
        if len(numbers := entry.numbers()) < 2:
            raise entry.error("needs a fan-out and a length")
        lengths[numbers[0]] = numbers[1]
    fanouts = sorted(lengths)
    length = np.interp(2, fanouts, [lengths[fanout] for fanout in fanouts])
    return float(length + max(0, 2 - fanouts[-1]) * model.number("slope", 0.0)) * model.number(
        "capacitance", 0.0
    )
