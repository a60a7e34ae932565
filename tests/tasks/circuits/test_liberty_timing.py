"""What the reader makes of a library's less common attributes gives the delays that OpenSTA gives."""

import numpy as np
import pytest

from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.generic import generic_text
from jigwork.tasks.circuits.graphs import CLASSICS
from jigwork.tasks.circuits.opensta import delays
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.synthesis import map_graph
from jigwork.tasks.circuits.timing import time_netlist

NAND = 'function : "(!A&!B) | (A&!B) | (!A&B)";'
SLOW = 'cell_rise (scalar) { values ("0.9"); } rise_transition (scalar) { values ("0.8"); }'
EDITS = {
    "none": ("", ""),
    "slew derate": ("nom_voltage", "slew_derate_from_library : 0.5; nom_voltage"),
    "output capacitance": ("direction : output;", "direction : output; capacitance : 0.001;"),
    "default output capacitance": ("nom_voltage", "default_output_pin_cap : 0.001; nom_voltage"),
    "range": ("fall_capacitance : 0.004;", "fall_capacitance : 0.004; fall_capacitance_range (0.001, 0.01);"),
    "k-factors": ("nom_voltage : 1;", "nom_voltage : 2; k_volt_cell_rise : -1; k_volt_fall_transition : -2;"),
    "picoseconds": ('"1ns"', '"100ps"'),
    "non-unate": ("negative_unate", "non_unate"),
    "a conditional arc with no sense": (
        NAND,
        f'function : "!(A B)"; timing () {{ related_pin : "A"; when : "B"; '
        f"timing_type : combinational_rise; {SLOW} }}",
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_delays_agree_with_opensta(name, opensta, tmp_path):
    old, new = EDITS[name]
    assert old in generic_text()
    (path := tmp_path / "cells.lib").write_text(generic_text().replace(old, new))
    problem = Problem.of(CircuitsConfig(width=8, liberty=path, wire_load_ff=0.3))
    netlist = map_graph(problem, CLASSICS["Sklansky"](8))
    np.testing.assert_allclose(time_netlist(problem, netlist).delay, delays(problem, [netlist]), rtol=2e-3)
