import numpy as np
import pytest

from jigwork.tasks.circuits.liberty import load_library
from jigwork.tasks.circuits.library import FALL, RISE

LOGIC = {
    "INV": lambda A: not A,
    "BUF": lambda A: A,
    "NAND2": lambda A, B: not (A and B),
    "NOR2": lambda A, B: not (A or B),
    "AND2": lambda A, B: A and B,
    "OR2": lambda A, B: A or B,
    "XOR2": lambda A, B: A != B,
    "XNOR2": lambda A, B: A == B,
    "AOI21": lambda A1, A2, B: not ((A1 and A2) or B),
    "OAI21": lambda A1, A2, B: not ((A1 or A2) and B),
    "AOI22": lambda A1, A2, B1, B2: not ((A1 and A2) or (B1 and B2)),
    "OAI22": lambda A1, A2, B1, B2: not ((A1 or A2) and (B1 or B2)),
}


def family(kind):
    return [cell for cell in load_library(None).cells if cell.name.startswith(f"{kind}_")]


def test_it_says_that_it_is_no_real_process():
    library = load_library(None)
    assert library.is_generic and "no_real_process" in library.name
    assert "no real process" in library.text.partition("\n")[0]


@pytest.mark.parametrize("kind", LOGIC)
def test_each_cell_does_what_its_name_says(kind):
    assert len(family(kind)) >= 3
    for cell in family(kind):
        for row in range(2 ** len(cell.inputs)):
            values = {name: row >> k & 1 for k, name in enumerate(cell.inputs)}
            assert cell.function >> row & 1 == LOGIC[kind](**values)


@pytest.mark.parametrize("kind", LOGIC)
def test_strength_buys_speed_with_area_and_power(kind):
    costs = [
        (c.area, c.leakage, c.energies[0].table(0.02, 0.1), -c.arcs[0].delay(0.02, 0.1)) for c in family(kind)
    ]
    assert (np.diff(costs, axis=0) > 0).all()


def test_an_inverter_that_drives_four_like_it_takes_five_tau():
    for cell in family("INV"):
        delays = [cell.arcs[edge].delay(0.0, 4 * cell.capacitance.mean()) for edge in (RISE, FALL)]
        assert np.mean(delays) == pytest.approx(0.025)
