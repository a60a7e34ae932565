"""The three ways from a graph to an area and a delay: our own synthesis, ABC's, and a user's command."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from jigwork.pool.tool import Tool
from jigwork.tasks.circuits import opensta, verilog
from jigwork.tasks.circuits.cell_mapper import CellMapper
from jigwork.tasks.circuits.command import Command
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.tasks.circuits.designs import Design, Graph
from jigwork.tasks.circuits.fingerprint import code_version, fingerprint
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.programs import yosys_version
from jigwork.tasks.circuits.synthesis import map_graph, synthesise
from jigwork.tasks.circuits.timing import time_netlist

SLOWDOWNS = 1.1, 1.3, 2.0
"""ABC's delay targets beside the least delay, as multiples of it."""


class Evaluator:
    """Our own synthesis. It travels to a pool's worker as its config, and reads the library again there."""

    is_builtin = True

    def __init__(self, config: CircuitsConfig, problem: Problem) -> None:
        self.config, self.problem = config, problem

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name in ("config", "_command")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, problem=Problem.of(state["config"]))

    @cached_property
    def tool(self) -> Tool:
        """Its content is a graph and a weight, and its metrics are the area and the delay."""
        settings = [fingerprint(self.problem), self._program()]
        return Tool(
            f"the {self.config.evaluator} evaluator", code_version("**/*.py"), settings, self._measure
        )

    @property
    def timer(self) -> str:
        """Who takes the delays in `judge`."""
        return "OpenSTA" if opensta.is_installed() else "jigwork's own timer"

    def design(self, graph: Graph, weight: float, origin: str) -> Design:
        """The graph in cells, at the least (1 - weight) ln area + weight ln delay that is found."""
        return synthesise(self.problem, graph, weight)._replace(origin=origin)

    def completed(self, design: Design, weight: float) -> Design:
        """A design that has only a graph and the figures of `tool`, with its netlist."""
        return self.design(design.graph, weight, design.origin)

    def judge(self, designs: Sequence[Design]) -> list[Design]:
        """The same designs in the same order, with their final figures."""
        netlists = [design.netlist for design in designs if design.netlist]
        if opensta.is_installed():
            delays = iter(opensta.delays(self.problem, netlists))
        else:
            delays = (float(time_netlist(self.problem, netlist).delay) for netlist in netlists)
        return [design._replace(delay=next(delays)) if design.netlist else design for design in designs]

    def _program(self) -> Any:
        """What tells one outside program from another."""
        return None

    def _measure(self, content: tuple[Graph, float]) -> tuple[float, float]:
        design = self.design(*content, origin="")
        return design.area, design.delay


class AbcEvaluator(Evaluator):
    """Our mapping, buffered and sized by ABC. Our timer picks among its results, as ABC knows no boundary."""

    is_builtin = False
    _mapper: CellMapper | None = None

    def design(self, graph: Graph, weight: float, origin: str) -> Design:
        problem = self.problem
        if not (self._mapper and self._mapper.abc.is_running):
            self._mapper = CellMapper(problem.library, problem.driver, problem.output_load, problem.wire_load)
        netlists = self._mapper.sweep(map_graph(problem, graph), SLOWDOWNS)
        designs = [
            Design(
                graph, netlist.area(problem.library), time_netlist(problem, netlist).delay, origin, netlist
            )
            for netlist in netlists
        ]
        return min(designs, key=lambda d: d.cost(weight))

    def _program(self) -> Any:
        return yosys_version()


class CommandEvaluator(Evaluator):
    """Our netlist, with the figures that the user's command gives for it or for the portable version."""

    is_builtin = False

    def __init__(self, config: CircuitsConfig, problem: Problem) -> None:
        super().__init__(config, problem)
        self._command = Command(config.command or "", problem.surround is not None)

    @property
    def timer(self) -> str:
        return f"the command {self._command.name}"

    def design(self, graph: Graph, weight: float, origin: str) -> Design:
        design = super().design(graph, weight, origin)
        return self._measured(design, verilog.portable(self.problem.circuit, graph), weight)

    def completed(self, design: Design, weight: float) -> Design:
        return design._replace(netlist=synthesise(self.problem, design.graph, weight).netlist)

    def judge(self, designs: Sequence[Design]) -> list[Design]:
        """Designs of a graph already have the command's figures. The tool's, which have none, are measured.

        Their portable version is the plain operator, and their weights fall from the fastest to the slowest,
        so that a command that synthesises for itself still gives a front.
        """
        judged, plain = list(designs), verilog.operator(self.problem.circuit)
        places = [i for i, design in enumerate(designs) if design.netlist and not design.graph.any()]
        places.sort(key=lambda i: designs[i].delay)
        for i, weight in zip(places, np.linspace(1, 0, len(places) + 2)[1:-1], strict=True):
            judged[i] = self._measured(designs[i], plain, float(weight))
        return judged

    def _measured(self, design: Design, portable: str, weight: float) -> Design:
        assert design.netlist
        area, delay = self._command.measure(self.problem, design.netlist, portable, weight)
        return design._replace(area=area, delay=delay)

    def _program(self) -> Any:
        return self._command.identity


def make_evaluator(config: CircuitsConfig, problem: Problem) -> Evaluator:
    kinds = {"builtin": Evaluator, "abc": AbcEvaluator, "command": CommandEvaluator}
    return kinds[config.evaluator](config, problem)
