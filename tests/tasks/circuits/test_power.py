from dataclasses import replace

import numpy as np
import pytest

from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.graphs import CLASSICS
from jigwork.tasks.circuits.liberty import load_library
from jigwork.tasks.circuits.library import PINS
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.power import estimate_power, random_activity
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.synthesis import map_graph


def netlist_of(library, sources, gates, outputs):
    names = [cell.name for cell in library.cells]
    inputs = [pins + [-1] * (PINS - len(pins)) for _, pins in gates]
    return Netlist(
        sources, np.array([names.index(name) for name, _ in gates]), np.array(inputs), np.array(outputs)
    )


def test_activity_follows_the_logic_and_knows_correlated_nets():
    library = load_library(None)
    gates = [("NAND2_X1", [0, 1]), ("XOR2_X1", [0, 1]), ("INV_X1", [0]), ("NOR2_X1", [0, 4])]
    activity = random_activity(library, netlist_of(library, 2, gates, [2, 3, 5]))
    assert activity.toggles == pytest.approx([1 / 2, 1 / 2, 3 / 8, 1 / 2, 1 / 2, 0], abs=0.025)
    expected = np.pad([[3 / 16, 3 / 16], [1 / 4, 1 / 4], [1 / 2, 0], [0, 0]], [(0, 0), (0, PINS - 2)])
    np.testing.assert_allclose(activity.caused, expected, atol=0.025)
    np.testing.assert_allclose(activity.caused.sum(axis=1), activity.toggles[2:])


def test_power_matches_a_sum_worked_by_hand(request):
    config = CircuitsConfig(width=4, circuit="incrementer", liberty=request.path.with_name("small.lib"))
    problem = replace(Problem.of(config), output_load=0.995)
    gates = [("second", [0, 1]), *[("first", [4])] * 5]
    power = estimate_power(problem, netlist_of(problem.library, 4, gates, range(5, 10)))
    # Every net toggles as a NAND does. Its slew is 0.9 falling and 0.8 rising; the wires are 0.005 pF.
    switching = (0.005 + 5 * 0.0025 + 5 * 1.0) * 2**2 / 2
    internal = 5 * ((1 + 0.9) + 3) / 2
    toggles = random_activity(problem.library, netlist_of(problem.library, 4, gates, [])).toggles[4]
    assert power == pytest.approx((toggles * (switching + internal), 5 + 5 * 5))


def test_a_denser_graph_costs_more(real_liberty):
    problem = Problem.of(CircuitsConfig(width=16, liberty=real_liberty))
    sparse, dense = (
        estimate_power(problem, map_graph(problem, CLASSICS[name](16)))
        for name in ("Brent-Kung", "Kogge-Stone")
    )
    assert 0 < sparse.energy_pj < dense.energy_pj and 0 < sparse.leakage_nw < dense.leakage_nw
