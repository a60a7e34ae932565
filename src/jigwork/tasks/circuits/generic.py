"""A generic cell library, worked out by the method of logical effort. It stands for no real process.

A stage of strength s with logical effort g and parasitic delay p has inputs of g s UNIT_LOAD, and

    step  = TAU (p + load / (s UNIT_LOAD))
    delay = step + SLEW_DELAY (input slew)
    slew  = STEP_SLEW step + SLEW_KEPT (input slew)

Inputs nearer the supply are a little slower, and rising is a little slower than falling. Buffers, AND and OR
are a weak inverting stage and then an inverter. Area and leakage follow the width of the transistors, and
internal energy is that of charging the cell's own nodes, with a short-circuit part that grows with the slew.
"""

from typing import NamedTuple

import numpy as np

from jigwork.tasks.circuits.liberty_logic import senses, truth_table, variables
from jigwork.tasks.circuits.liberty_writer import write_liberty
from jigwork.tasks.circuits.library import FALL, RISE, Arc, Cell, Energy, Library, Table

NAME = "generic_no_real_process"
VOLTAGE = 1.0
TAU = 0.005
"""In ns: an inverter that drives four like it takes five of these, from a step."""
UNIT_LOAD = 0.001
"""In pF: the input of the smallest inverter."""
SLEW_DELAY, STEP_SLEW, SLEW_KEPT = 0.2, 1.4, 0.15
SKEW = {RISE: 1.08, FALL: 0.92}
STACK_DELAY = 0.1
"""The parasitic delay that each input adds to that of the input before, as a share."""
SHORT_CIRCUIT = 2.0
"""The share of the stage's input capacitance that is wasted for each ns of slew."""
AREA_OF_EDGE, AREA_OF_INPUT, AREA_OF_WIDTH = 0.5, 0.25, 0.25
"""For a cell's borders, for each input of a stage, and for the transistors of the smallest inverter."""
LEAKAGE = 1.0
"""In nW, of the smallest inverter."""
MAX_FANOUT = 48
"""The greatest load, in inverters of the cell's own strength."""


class Stage(NamedTuple):
    """A static CMOS gate whose pull-up transistors are twice as wide as its pull-down ones."""

    function: str
    efforts: dict[str, float]
    parasitic: float


_INV = Stage("!A", {"A": 1}, 1)
_NAND = Stage("!(A B)", dict.fromkeys("AB", 4 / 3), 2)
_NOR = Stage("!(A + B)", dict.fromkeys("AB", 5 / 3), 2)
_PAIRS = dict.fromkeys(("A1", "A2", "B1", "B2"), 2.0)
_ONE_STAGE = {
    "INV": _INV,
    "NAND2": _NAND,
    "NOR2": _NOR,
    "AOI21": Stage("!(B + A1 A2)", {"B": 5 / 3, "A1": 2, "A2": 2}, 7 / 3),
    "OAI21": Stage("!(B (A1 + A2))", {"B": 4 / 3, "A1": 2, "A2": 2}, 8 / 3),
    "AOI22": Stage("!(A1 A2 + B1 B2)", _PAIRS, 4),
    "OAI22": Stage("!((A1 + A2) (B1 + B2))", _PAIRS, 4),
    "XOR2": Stage("A ^ B", dict.fromkeys("AB", 4.0), 4),
    "XNOR2": Stage("!(A ^ B)", dict.fromkeys("AB", 4.0), 4),
}
_THEN_INVERTED = {"BUF": _INV, "AND2": _NAND, "OR2": _NOR}


def generic_text() -> str:
    """The library as Liberty."""
    cells = [
        _cell(f"{name}_X{strength}", stage, strength, then_inverted=name in _THEN_INVERTED)
        for name, stage in (_ONE_STAGE | _THEN_INVERTED).items()
        for strength in ((1, 2, 4, 8, 16) if stage is _INV else (1, 2, 4))
    ]
    text = write_liberty(Library(NAME, tuple(cells), VOLTAGE, 0.0, 1.0, 1.0, ""))
    return f"/* A generic library from a logical-effort model. It stands for no real process. */\n{text}"


def _cell(name: str, first: Stage, strength: int, then_inverted: bool) -> Cell:
    stages = [(first, max(1, strength / 4)), (_INV, strength)] if then_inverted else [(first, strength)]
    inputs, size = tuple(first.efforts), stages[0][1]
    function = truth_table("!" * then_inverted + f"({first.function})", variables(inputs), len(inputs))
    width = sum(s * sum(stage.efforts.values()) for stage, s in stages)
    max_load = MAX_FANOUT * strength * UNIT_LOAD
    # The model is linear in both, so two points on each axis give it exactly.
    slews, loads = np.array([0.0, 1.0]), np.array([0.0, max_load])
    own_load = UNIT_LOAD * (sum(s * stage.parasitic for stage, s in stages) + strength * then_inverted)
    arcs, energies = [], []
    for pin, effort in enumerate(first.efforts.values()):
        for edge in (RISE, FALL):
            delay, slew = np.zeros((2, 2)), slews[:, None]
            for n, (stage, s) in enumerate(stages, 1):
                load, skew = (
                    (loads, SKEW[edge]) if n == len(stages) else (strength * UNIT_LOAD, SKEW[1 - edge])
                )
                parasitic = stage.parasitic * (1 + STACK_DELAY * pin * (n == 1))
                step = TAU * skew * (parasitic + load / (s * UNIT_LOAD))
                delay, slew = delay + step + SLEW_DELAY * slew, STEP_SLEW * step + SLEW_KEPT * slew
            tables = Table(slews, loads, delay), Table(slews, loads, slew)
            arcs += [Arc(pin, edge ^ flip, edge, *tables) for flip in senses(function, pin, len(inputs))]
            charged = own_load + SHORT_CIRCUIT * effort * size * UNIT_LOAD * slews[:, None] + np.zeros(2)
            energies.append(Energy(pin, edge, True, Table(slews, loads, charged * VOLTAGE**2 / 2)))
    area = AREA_OF_EDGE + AREA_OF_INPUT * (len(inputs) + then_inverted) + AREA_OF_WIDTH * width
    capacitance = np.array([[effort * size * UNIT_LOAD] * 2 for effort in first.efforts.values()])
    return Cell(
        name,
        round(area, 2),
        inputs,
        "Y",
        function,
        capacitance,
        max_load,
        tuple(arcs),
        tuple(energies),
        LEAKAGE * width,
    )
