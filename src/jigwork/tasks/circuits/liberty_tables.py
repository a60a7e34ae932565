"""A Liberty file's units and look-up tables, brought to nanoseconds, picofarads and one order of axes.

Slews stay as the tables give them: `slew_derate_from_library` scales a table's slews and the next table's
index alike, so it changes no delay within one library.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from jigwork.tasks.circuits.liberty_syntax import Attribute, Group
from jigwork.tasks.circuits.library import Table

_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0}
_SLEW, _LOAD = 0, 1
_AXES = {"input_net_transition": _SLEW, "input_transition_time": _SLEW, "total_output_net_capacitance": _LOAD}
_TIME_TABLES = ("cell_rise", "cell_fall", "rise_transition", "fall_transition")


class Units(NamedTuple):
    """The file's units in ns, pF, V and nW."""

    time: float
    load: float
    voltage: float
    leakage: float

    @staticmethod
    def of(library: Group) -> "Units":
        def unit(name: str, symbol: str, ours: str) -> float:
            if not (given := library.get(name)):
                return 1.0
            match = re.fullmatch(rf"(\d++(?:\.\d*+)?)([fpnum]?){symbol}", "".join(given.arguments).lower())
            if not match or not 0 < float(match[1]) < np.inf:
                raise given.error(f"'{given.text[:40]}' is not a unit such as 1{ours}{symbol}")
            return float(f"{float(match[1]) * _PREFIXES[match[2]] / _PREFIXES[ours]:.12g}")

        return Units(
            unit("time_unit", "s", "n"),
            unit("capacitive_load_unit", "f", "p"),
            unit("voltage_unit", "v", ""),
            unit("leakage_power_unit", "w", "n"),
        )

    @property
    def energy(self) -> float:
        """In pJ. Liberty names no unit for it, and derives it from these two."""
        return self.load * self.voltage**2


def _derating(library: Group, kind: str) -> float:
    """By the library's k-factors, from the conditions it was measured in to its default ones."""
    factor = 1.0
    if conditions := library.default("operating_conditions"):
        for short, name in (("process", "process"), ("volt", "voltage"), ("temp", "temperature")):
            if nominal := library.get(f"nom_{name}"):
                shift = conditions.number(name, nominal.number()) - nominal.number()
                factor *= 1 + shift * library.number(f"k_{short}_{kind}", 0.0)
    return factor


class Tables:
    """Reads the tables of one library."""

    def __init__(self, library: Group) -> None:
        self.units = Units.of(library)
        self._templates = {
            kind: {group.name: group for group in library.groups(kind)}
            for kind in ("lu_table_template", "power_lut_template")
        }
        self._scales = {kind: self.units.time * _derating(library, kind) for kind in _TIME_TABLES}
        self._axes: dict[tuple[str, int], np.ndarray] = {}

    def time(self, group: Group) -> Table:
        return self._table(group, "lu_table_template", self._scales[group.head.name])

    def energy(self, group: Group) -> Table:
        return self._table(group, "power_lut_template", self.units.energy)

    def _table(self, group: Group, kind: str, unit: float) -> Table:
        axes = self._axes_of(group, kind)
        if not (given := group.get("values")):
            raise group.error("the table has no values")
        values, shape = given.numbers() * unit, [len(axis) for axis in axes.values()]
        rows = given.written.count('"') // 2
        if len(values) != math.prod(shape) or (len(shape) == 2 and rows > 1 and rows != shape[0]):
            wanted = " by ".join(map(str, shape)) or "1"
            raise given.error(f"{len(values)} numbers in {rows} rows, and the indexes call for {wanted}")
        slews, loads = (axes.get(axis, np.zeros(1)) for axis in (_SLEW, _LOAD))
        order = "F" if list(axes) == [_LOAD, _SLEW] else "C"
        values = values.reshape((len(slews), len(loads)), order=order)
        if len(slews) == 1:
            slews, values = np.array([0.0, 1.0]), values.repeat(2, axis=0)
        if len(loads) == 1:
            loads, values = np.array([0.0, 1.0]), values.repeat(2, axis=1)
        return Table(slews, loads, np.ascontiguousarray(values))

    def _axes_of(self, table: Group, kind: str) -> dict[int, np.ndarray]:
        """In the file's order."""
        if not (template := self._templates[kind].get(name := table.name)):
            if name == "scalar":
                return {}
            raise table.error(f"the library has no {kind} of that name")
        axes: dict[int, np.ndarray] = {}
        for n in (1, 2, 3):
            if variable := template.text(f"variable_{n}"):
                if (axis := _AXES.get(variable)) is None or axis in axes:
                    raise table.error(f"only one slew and one load can index a table, not '{variable[:60]}'")
                if not (index := table.get(f"index_{n}") or template.get(f"index_{n}")):
                    raise table.error(f"neither the table nor its template has index_{n}")
                axes[axis] = self._axis(index, axis)
        return axes

    def _axis(self, index: Attribute, axis: int) -> np.ndarray:
        if (key := (index.written, axis)) not in self._axes:
            points = index.numbers() * (self.units.load if axis == _LOAD else self.units.time)
            if (points[1:] <= points[:-1]).any():
                raise index.error("each number must be greater than the one before")
            self._axes[key] = points
        return self._axes[key]
