"""Static timing of any netlist, in process."""

from jigwork.tasks.circuits.engine.bench import Bench, Timing
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.problem import Problem

__all__ = ["Timing", "time_netlist"]


def time_netlist(problem: Problem, netlist: Netlist) -> Timing:
    """With a surround, the delay is that of the whole."""
    return Bench.of(problem).time(netlist)
