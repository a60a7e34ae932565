import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jigwork.tasks.circuits.liberty import load_library
from jigwork.tasks.circuits.library import PINS
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.simulation import simulate


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32), vectors=st.integers(0, 70))
def test_each_net_is_its_gates_truth_table_at_its_inputs(real_liberty, seed, vectors):
    library, rng = load_library(real_liberty), np.random.default_rng(seed)
    cells, inputs = rng.integers(len(library.cells), size=20), np.full((20, PINS), -1)
    nets = list(rng.integers(2, size=(5, vectors)))
    for gate, cell in enumerate(library.cells[i] for i in cells):
        pins = inputs[gate, : len(cell.inputs)] = rng.integers(len(nets), size=len(cell.inputs))
        rows = sum(nets[net] << k for k, net in enumerate(pins))
        nets.append(np.array([cell.function >> int(row) & 1 for row in rows], int))
    expected = np.array(nets, bool).T
    found = simulate(library, Netlist(5, cells, inputs, np.array([24])), expected[:, :5])
    np.testing.assert_array_equal(found, expected, strict=True)


def test_the_wrong_number_of_sources_is_refused():
    netlist = Netlist(2, np.zeros(0, int), np.zeros((0, PINS), int), np.zeros(0, int))
    with pytest.raises(ValueError, match="has 2 sources, and 3"):
        simulate(load_library(None), netlist, np.zeros((4, 3), bool))
