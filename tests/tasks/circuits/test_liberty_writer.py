import math
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jigwork.tasks.circuits.abc_process import AbcProcess
from jigwork.tasks.circuits.liberty import load_library, read_library
from jigwork.tasks.circuits.liberty_logic import always, senses
from jigwork.tasks.circuits.liberty_writer import write_liberty
from jigwork.tasks.circuits.library import PINS, Arc, Cell, Energy, Table


def summary(cell):
    """Its words, and its numbers in an order that does not depend on that of its arcs."""
    arcs, energies = (sorted(items, key=lambda item: item[:3]) for items in (cell.arcs, cell.energies))
    tables = [table for item in arcs + energies for table in item[3:]]
    numbers = [cell.area, cell.max_load, cell.leakage, cell.capacitance, *(a for t in tables for a in t)]
    words = cell.name, cell.inputs, cell.output, cell.function, [item[:3] for item in arcs + energies]
    return words, np.concatenate([np.ravel(part) for part in numbers])


def assert_round_trip(library):
    again = read_library(write_liberty(library), "written")
    assert (again.name, again.voltage) == (library.name, library.voltage)
    for ours, theirs in zip(map(summary, library.cells), map(summary, again.cells), strict=True):
        assert ours[0] == theirs[0]
        np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-9)


@st.composite
def cells(draw):
    rng, inputs = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, PINS))
    functions = st.integers(0, always(inputs))
    function = draw(functions.filter(lambda f: all(senses(f, pin, inputs) for pin in range(inputs))))

    def table():
        slews, loads = (np.cumsum(rng.uniform(0.01, 1, rng.integers(2, 5))) for _ in range(2))
        return Table(slews, loads, rng.normal(size=(len(slews), len(loads))) * 10.0 ** rng.integers(-9, 3))

    arcs = [
        Arc(pin, edge ^ flip, edge, table(), table())
        for pin, edge in np.ndindex(inputs, 2)
        for flip in senses(function, pin, inputs) * rng.integers(1, 3)
    ]
    energies = [
        Energy(*key[:2], bool(key[2]), table()) for key in np.ndindex(inputs, 2, 2) if rng.integers(2)
    ]
    return Cell(
        draw(st.text("ab_0$[]{}();/*:,", min_size=1, max_size=8)),
        rng.uniform(0.1, 99),
        tuple(f"I{k}" for k in rng.permutation(inputs)),
        "Z",
        function,
        rng.uniform(size=(inputs, 2)),
        rng.choice([0.5, math.inf]),
        tuple(arcs),
        tuple(energies),
        rng.uniform(),
    )


@settings(max_examples=50)
@given(cells())
def test_any_cell_reads_back_as_it_was_written(cell):
    generic = load_library(None)
    needed = [cell for cell in generic.cells if cell.name in ("INV_X1", "NAND2_X1")]
    assert_round_trip(replace(generic, cells=(*needed, cell)))


def test_a_real_library_reads_back_as_it_was_written(osu018):
    assert_round_trip(load_library(osu018))


@pytest.mark.parametrize("name", [None, "sky130", "osu018"])
def test_abc_takes_every_cell_that_is_written(name, request):
    library = load_library(name and request.getfixturevalue(name))
    with AbcProcess() as abc:
        output = abc("read_lib -w cells.lib", {"cells.lib": write_liberty(library)})
    assert re.search(rf"has {len(library.cells)} cells \(0 skipped", output), output
