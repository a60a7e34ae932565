"""A circuit, its library and its boundary: all that an area and a delay depend on."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jigwork.core.errors import InputError, suggest
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.liberty import load_library
from jigwork.tasks.circuits.library import BUFFER, INVERTER, Cell, Library
from jigwork.tasks.circuits.netlist import Circuit, Surround, bits

SMALL_BUFFER = 1.5
"""A buffer of up to so many times the least area counts as small."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A design's delay is the latest of its outputs' arrival times, each plus its `margin`.

    With a `surround`, the inputs and outputs meant here are those of the whole.
    """

    circuit: Circuit
    library: Library
    driver: Cell
    """It drives each input, from a step. Only the part of its delay that its load causes counts."""
    output_load: float
    wire_load: float
    arrival: Float[np.ndarray, " sources"]
    margin: Float[np.ndarray, " outputs"]
    surround: Surround | None = None

    @staticmethod
    def of(config: CircuitsConfig) -> "Problem":
        circuit, library = Circuit.of(config), load_library(config.liberty, config.dont_use)
        operands = 2 if circuit.kind == "adder" else 1
        arrival = [*(config.arrival_ns or [0.0] * circuit.width)] * operands
        arrival += [config.carry_arrival_ns] * circuit.carry_in
        required = np.array(config.required_ns or [0.0] * (circuit.width + 1))
        surround = None
        if config.surround:
            from jigwork.tasks.circuits.surround import read_surround

            surround = read_surround(config.surround, circuit, library)
            arrival, required = [0.0] * len(bits(surround.inputs)), np.zeros(len(bits(surround.outputs)))
        inverters = (library.cells[i] for i in library.repeaters(INVERTER))
        smallest = min(inverters, key=lambda cell: (cell.area, cell.capacitance.mean()))
        load = (
            2 * float(smallest.capacitance.mean())
            if config.output_load_ff is None
            else config.output_load_ff / 1000
        )
        wire = library.wire_load if config.wire_load_ff is None else config.wire_load_ff / 1000
        most = max(library.cells[i].max_load for kind in (INVERTER, BUFFER) for i in library.repeaters(kind))
        if load + wire > most:
            raise InputError(
                f"output_load_ff and wire_load_ff come to {1000 * (load + wire):g} fF, and no buffer or "
                f"inverter of the library may drive more than {1000 * most:g} fF"
            )
        return Problem(
            circuit,
            library,
            _driver(library, config.driving_cell),
            load,
            wire,
            np.array(arrival),
            required.max() - required,
            surround,
        )


def resistance(cell: Cell) -> float:
    """How its delay grows with its load, in ns/pF."""
    tables = [arc.delay for arc in cell.arcs]
    return float(np.mean([(t.values[0, -1] - t.values[0, 0]) / (t.loads[-1] - t.loads[0]) for t in tables]))


def _driver(library: Library, name: str | None) -> Cell:
    buffers, inverters = ([library.cells[i] for i in library.repeaters(kind)] for kind in (BUFFER, INVERTER))
    if name is None:
        cells = buffers or inverters
        least = min(cell.area for cell in cells)
        return min((cell for cell in cells if cell.area <= SMALL_BUFFER * least), key=resistance)
    by_name = {cell.name: cell for cell in buffers + inverters}
    if name not in by_name:
        raise InputError(f"driving_cell: '{name}' is no usable buffer or inverter; {suggest(name, by_name)}")
    return by_name[name]
