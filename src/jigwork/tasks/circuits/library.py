"""A cell library's combinational cells, in nanoseconds, picofarads, picojoules and nanowatts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

RISE, FALL = 0, 1
PINS = 6
"""The most inputs of a cell that is used."""
INVERTER, BUFFER = 0b01, 0b10
"""Their `Cell.function`."""


class Table(NamedTuple):
    """A value against the input's slew and the output's load. Each axis rises, and has two points or more."""

    slews: Float[np.ndarray, " slews"]
    loads: Float[np.ndarray, " loads"]
    values: Float[np.ndarray, "slews loads"]

    def __call__(self, slew: np.ndarray | float, load: np.ndarray | float) -> np.ndarray:
        """Bilinear between the points, and beyond them. The arguments broadcast."""
        (i, u), (j, v) = _locate(self.slews, slew), _locate(self.loads, load)
        low, high = ((1 - v) * self.values[row, j] + v * self.values[row, j + 1] for row in (i, i + 1))
        return (1 - u) * low + u * high


def _locate(axis: np.ndarray, x: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    below = np.searchsorted(axis[1:-1], x, side="right")
    return below, (x - axis[below]) / (axis[below + 1] - axis[below])


class Arc(NamedTuple):
    """An edge of one input causes an edge of the output. Conditional arcs repeat the same three."""

    pin: int
    input_edge: int
    output_edge: int
    delay: Table
    slew: Table


class Energy(NamedTuple):
    """What a cell spends inside itself on one edge: of the output, caused by `pin`, or of that pin alone."""

    pin: int
    edge: int
    of_output: bool
    table: Table


@dataclass(frozen=True, eq=False)
class Cell:
    """A combinational cell with one output."""

    name: str
    area: float
    inputs: tuple[str, ...]
    output: str
    function: int
    """Its truth table: bit r is the output when each input k is bit k of r."""
    capacitance: Float[np.ndarray, "inputs edges"]
    max_load: float
    """Infinite if the library sets no limit."""
    arcs: tuple[Arc, ...]
    energies: tuple[Energy, ...]
    leakage: float


@dataclass(frozen=True, eq=False)
class Library:
    """The cells that may be used."""

    name: str
    cells: tuple[Cell, ...]
    voltage: float
    wire_load: float
    """The capacitance of a net with two sinks by the default wire-load model, or 0 if there is none."""
    time_unit: float
    """The file's unit in nanoseconds. Constraints for other tools are written in the file's units."""
    load_unit: float
    """The file's unit in picofarads."""
    text: str
    """The whole file, for other tools."""
    is_generic: bool = False

    def repeaters(self, function: int) -> list[int]:
        """The inverters or the buffers, as indices of `cells`."""
        return [i for i, cell in enumerate(self.cells) if (len(cell.inputs), cell.function) == (1, function)]
