"""A user's own forces and torques, from a CSV file, to lay over the simulated ones."""

import csv
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jigwork.core.errors import InputError

MOST_BYTES = 200 << 20
_MOST_TITLES = 100
_KINDS = {
    "f": "force",
    "force": "force",
    "t": "torque",
    "m": "torque",
    "torque": "torque",
    "moment": "torque",
}
_UNITS = {
    "force": {"": 1.0, "n": 1.0, "kn": 1e3, "lbf": 4.4482216},
    "torque": {"": 1.0, "nm": 1.0, "ncm": 1e-2, "nmm": 1e-3, "lbfin": 0.11298483, "lbfft": 1.3558179},
}
_HEADING = re.compile(
    r"(?:.*[./_ ])?(force|torque|moment|[ftm](?=[._ ]?[xyz]))[._ ]?([xyz])?"
    r"(?:\s*[(\[](.*)[)\]]|[_ ](n[a-z]{0,2}))?"
)
_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_WANTED = "force or torque, or fx, fy, fz or tx, ty, tz"


class Recorded(NamedTuple):
    """Magnitudes in newtons and newton metres, row for row. One that the file lacks is None."""

    force: np.ndarray | None
    torque: np.ndarray | None


class _Column(NamedTuple):
    place: int
    kind: str
    factor: float


def _columns(path: Path, headings: list[str]) -> list[_Column]:
    found: dict[tuple[str, str], _Column] = {}
    for place, heading in enumerate(headings):
        if len(heading) < 200 and (match := _HEADING.fullmatch(heading.strip().lower())):
            kind, axis = _KINDS[match[1]], match[2] or ""
            unit = re.sub(r"[\s*.·⋅-]", "", match[3] or match[4] or "")
            if unit not in _UNITS[kind]:
                raise InputError(f"{path}: {heading}: the unit must be one of{', '.join(_UNITS[kind])[1:]}")
            if (kind, axis) in found:
                raise InputError(f"{path}: both {headings[found[kind, axis].place]} and {heading}; keep one")
            found[kind, axis] = _Column(place, kind, _UNITS[kind][unit])
    return [column for (kind, axis), column in found.items() if not (axis and (kind, "") in found)]


def _numbers(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[list[_Column], list[list[float]]]:
    for _, line in islice(lines, _MOST_TITLES):
        delimiter = max("\t;,", key=line.count)
        headings = next(csv.reader([line.lstrip("#%")], delimiter=delimiter, skipinitialspace=True), [])
        if columns := _columns(path, headings):
            break
    else:
        raise InputError(f"{path}: one of its first {_MOST_TITLES} lines must name columns: {_WANTED}")
    rows = []
    for number, line in lines:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        if line.startswith("# ") or not "".join(cells).strip():
            continue
        if any(cells[len(headings) :]):
            raise InputError(f"{path}:{number}: {len(cells)} cells under {len(headings)} headings")
        cells += [""] * (len(headings) - len(cells))
        rows.append(
            [
                _number(f"{path}:{number}: {headings[column.place]}", cells[column.place], delimiter)
                for column in columns
            ]
        )
    return columns, rows


def _number(place: str, cell: str, delimiter: str) -> float:
    """Where semicolons part the cells, a comma is the decimal mark."""
    if delimiter != ";" and _GROUPED.fullmatch(cell.strip()):
        raise InputError(
            f"{place}: {cell} may be thousands or a decimal; write it with a point, or with neither"
        )
    with suppress(ValueError):
        if math.isfinite(value := float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))):
            return value
    raise InputError(f"{place}: must be a number, not {cell!r:.40}")


def read_recorded(path: Path) -> Recorded:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: larger than the {MOST_BYTES >> 20} MiB that a recording may be")
        with path.open(encoding="utf-8-sig") as file:
            columns, rows = _numbers(path, ((n, line) for n, line in enumerate(file, 1) if line.strip()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"{path}: not CSV in UTF-8 ({error})") from None
    if not rows:
        raise InputError(f"{path}: it has no rows under its headings")
    values = np.array(rows) * [column.factor for column in columns]
    own = ([column.kind == kind for column in columns] for kind in Recorded._fields)
    return Recorded(*(np.linalg.norm(values[:, each], axis=1) if any(each) else None for each in own))
