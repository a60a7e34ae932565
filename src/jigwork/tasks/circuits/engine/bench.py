"""The engine as Python sees it."""

import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from jaxtyping import Float

from jigwork.tasks.circuits.designs import Design, Graph
from jigwork.tasks.circuits.engine import annealing, delays, relaxation, transfer
from jigwork.tasks.circuits.engine.frame import load_frame
from jigwork.tasks.circuits.engine.kit import load_kit
from jigwork.tasks.circuits.engine.labels import NO_LABEL
from jigwork.tasks.circuits.engine.layout import GATES, STATE
from jigwork.tasks.circuits.graphs import levels
from jigwork.tasks.circuits.library import PINS
from jigwork.tasks.circuits.netlist import Netlist
from jigwork.tasks.circuits.problem import Problem

_BENCHES: WeakKeyDictionary[Problem, threading.local] = WeakKeyDictionary()


class Timing(NamedTuple):
    """A netlist's delay, and the figures of each net's rising and falling edge."""

    delay: float
    arrival: Float[np.ndarray, "nets edges"]
    slew: Float[np.ndarray, "nets edges"]
    load: Float[np.ndarray, "nets edges"]


class Bench:
    """Holds one netlist at a time. What becomes of it depends only on what was put, and on the seed."""

    def __init__(self, problem: Problem) -> None:
        self._circuit, self._state = problem.circuit, np.zeros(1, STATE)[0]
        load_kit(self._state, problem)
        load_frame(self._state, problem)

    @staticmethod
    def of(problem: Problem) -> "Bench":
        """This thread's bench for the problem."""
        mine = _BENCHES.setdefault(problem, threading.local())
        if not hasattr(mine, "bench"):
            mine.bench = Bench(problem)
        return mine.bench

    def put_graph(self, graph: Graph, seed: int = 0) -> None:
        """Map a graph to the smallest cells."""
        graph = np.array(graph, np.uint8, order="C")
        self._clear(graph, seed)
        transfer.put_graph(self._state, graph, levels(graph))

    def put_design(self, design: Design, seed: int = 0) -> None:
        assert design.netlist is not None
        self._clear(np.array(design.graph, np.uint8, order="C"), seed)
        self._put(design.netlist, design.labels)

    def relax(self, exchange: float) -> None:
        relaxation.relax(self._state, exchange)

    def anneal(self, moves: int, climate: annealing.Climate, keeps_graph: bool) -> None:
        self._state["is_frozen"] = keeps_graph
        annealing.anneal(self._state, moves, climate)

    def measure(self) -> tuple[float, float]:
        """The area and the delay."""
        delays.refresh(self._state, 0.0, 0.0)
        return float(self._state["now"]["area"]), float(self._state["now"]["latest"])

    @property
    def is_overloaded(self) -> bool:
        """Whether a gate drives more than the library allows it."""
        return bool(self._state["now"]["excess"] > 1e-5)

    def take(self, origin: str) -> Design:
        circuit, state = self._circuit, self._state
        rows, outputs = (
            np.empty((state["now"]["top"], 2 + PINS), np.int32),
            np.empty(circuit.width + 1, np.int16),
        )
        graph = np.zeros((circuit.columns,) * 2, np.uint8)
        rows = rows[: transfer.take_netlist(state, rows, outputs, graph)]
        netlist = Netlist(
            int(state["sources"]), rows[:, 1].astype(np.int16), rows[:, 2:].astype(np.int16), outputs
        )
        area, delay = self.measure()
        return Design(graph, round(area, 3), delay, origin, netlist, rows[:, 0].copy())

    def time(self, netlist: Netlist) -> Timing:
        """It takes the place of whatever was here."""
        state = self._state
        self._clear(np.zeros((0, 0), np.uint8), 0)
        self._put(netlist, None)
        delay = self.measure()[1]
        own = state["frame_top"] + np.arange(len(netlist.cells))
        gates = state["gate"][np.concatenate([state["source"][: netlist.sources], own])]
        return Timing(delay, *(gates[name].astype(float) for name in ("arrival", "slew", "load")))

    def _clear(self, graph: Graph, seed: int) -> None:
        self._state["random"] = seed
        transfer.clear(self._state, graph)

    def _put(self, netlist: Netlist, labels: np.ndarray | None) -> None:
        if self._state["frame_top"] + len(netlist.cells) > GATES:
            raise ValueError(f"a netlist of {len(netlist.cells):,} gates is too large to time")
        labels = np.full(len(netlist.cells), NO_LABEL) if labels is None else labels
        parts = netlist.cells, netlist.inputs, netlist.outputs, labels
        transfer.put_netlist(self._state, *(np.array(part, np.int32, order="C") for part in parts))
