"""A design's power by the library's tables, when each operation brings new random operands.

Activity is that of settled values, so glitches cost nothing. The nets counted are those that the design's own
gates drive: charging its inputs is the work of whatever comes before it.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jigwork.tasks.circuits.liberty_logic import senses
from jigwork.tasks.circuits.library import Library
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.simulation import simulate
from jigwork.tasks.circuits.timing import time_netlist

OPERATIONS = 4096


class Power(NamedTuple):
    """At f GHz the design draws f * energy_pj mW, and its leakage."""

    energy_pj: float
    """For one operation."""
    leakage_nw: float


class Activity(NamedTuple):
    """The chance in one operation."""

    toggles: Float[np.ndarray, " nets"]
    caused: Float[np.ndarray, "gates PINS"]
    """That this input toggles the gate's output. A gate's row adds up to its output's `toggles`."""


def estimate_power(problem: Problem, netlist: Netlist) -> Power:
    """Every design meets the same operands, so that their figures can be compared."""
    library, timing = problem.library, time_netlist(problem, netlist)
    activity = random_activity(library, netlist)
    own = slice(netlist.sources, None)
    switching = activity.toggles[own] @ timing.load[own].mean(axis=1) * library.voltage**2 / 2
    internal = internal_energy(library, netlist, activity, timing.slew, timing.load)
    return Power(
        float(switching) + internal, float(sum(library.cells[cell].leakage for cell in netlist.cells))
    )


def random_activity(library: Library, netlist: Netlist) -> Activity:
    operands = np.random.default_rng(0).integers(2, size=(netlist.sources, OPERATIONS + 1), dtype=bool)
    values = simulate(library, netlist, operands.T).T
    changes = np.packbits(values[:, 1:] ^ values[:, :-1], axis=1).view(np.uint64)
    toggles = np.bitwise_count(changes).sum(axis=1) / OPERATIONS
    together = np.bitwise_count(changes[netlist.inputs] & changes[netlist.sources :, None]).sum(axis=2)
    together *= netlist.inputs >= 0
    shares = together / np.maximum(1, together.sum(axis=1, keepdims=True))
    return Activity(toggles, shares * toggles[netlist.sources :, None])


def internal_energy(
    library: Library,
    netlist: Netlist,
    activity: Activity,
    slew: Float[np.ndarray, "nets edges"],
    load: Float[np.ndarray, "nets edges"],
) -> float:
    """What the cells spend inside themselves in one operation, in pJ."""
    total = 0.0
    for index in np.unique(netlist.cells):
        cell, gates = library.cells[index], np.flatnonzero(netlist.cells == index)
        for pin, edge, of_output, table in cell.energies:
            nets = netlist.inputs[gates, pin]
            flips = (of_output and senses(cell.function, pin, len(cell.inputs))) or (False,)
            input_slew = sum(slew[nets, edge ^ flip] for flip in flips) / len(flips)
            toggles = activity.caused[gates, pin] if of_output else activity.toggles[nets]
            # Half of the toggles are this edge.
            total += toggles @ table(input_slew, load[netlist.sources + gates, edge]) / 2
    return float(total)
