"""Designs, their Pareto front, and the arrays that a run keeps them in."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int, UInt8

from jigwork.core.contracts import Saved
from jigwork.core.errors import InputError
from jigwork.tasks.circuits.library import PINS, Library
from jigwork.tasks.circuits.netlist import Netlist

Graph = UInt8[np.ndarray, "columns columns"]
"""A prefix graph. `graph[msb, lsb]` is 0 where there is no node, or else the node's split k: its upper parent
is (msb, k) and its lower parent (k - 1, lsb). The inputs (i, i) are always there, and hold 0."""


class Design(NamedTuple):
    """For the size objective there is no netlist, `area` counts nodes and `delay` levels."""

    graph: Graph
    area: float
    delay: float
    origin: str
    """A classic graph's name, or the search that found it."""
    netlist: Netlist | None = None
    labels: Int[np.ndarray, " gates"] | None = None
    """What each gate computes, so that annealing can go on from here."""

    def cost(self, weight: float) -> float:
        """`weight`, between 0 and 1, is the importance of delay."""
        return (1 - weight) * math.log(self.area) + weight * math.log(self.delay)


def pareto(designs: Iterable[Design]) -> list[Design]:
    """Those that no other beats, from the fastest to the smallest. Of equals, the first stays."""
    front: list[Design] = []
    for design in sorted(designs, key=lambda design: (design.delay, design.area)):
        if not front or design.area < front[-1].area * (1 - 1e-6):
            front.append(design)
    return front


def store(saved: Saved, name: str, designs: Sequence[Design], library: Library | None) -> None:
    """Add arrays whose names start with `name`, and a note of that name. Cells are kept by name."""
    arrays, notes = saved.arrays, []
    used = sorted({int(cell) for d in designs if d.netlist for cell in d.netlist.cells})
    for i, design in enumerate(designs):
        msb, lsb = np.nonzero(design.graph)
        arrays[f"{name}.{i}.nodes"] = np.stack([msb, lsb, design.graph[msb, lsb]], axis=1).astype(np.uint8)
        note = {"area": design.area, "delay": design.delay, "origin": design.origin}
        notes.append(note | {"columns": len(design.graph)})
        if netlist := design.netlist:
            gates = np.column_stack([np.searchsorted(used, netlist.cells), netlist.inputs])
            arrays[f"{name}.{i}.gates"] = gates.astype(np.int16)
            arrays[f"{name}.{i}.outputs"] = netlist.outputs.astype(np.int16)
            notes[-1]["sources"] = netlist.sources
        if design.labels is not None:
            arrays[f"{name}.{i}.labels"] = design.labels
    cells = [library.cells[cell].name for cell in used] if library else []
    saved.notes[name] = {"cells": cells, "designs": notes}


def restore(saved: Saved, name: str, library: Library | None) -> list[Design]:
    arrays, notes = saved.arrays, saved.notes[name]
    known = {cell.name: i for i, cell in enumerate(library.cells if library else ())}
    if missing := [cell for cell in notes["cells"] if cell not in known]:
        raise InputError(f"the run's designs use {missing[0]}, which the library lacks or dont_use forbids")
    cells, designs = np.array([known[cell] for cell in notes["cells"]], np.int16), []
    for i, note in enumerate(notes["designs"]):
        graph, netlist = np.zeros((note["columns"],) * 2, np.uint8), None
        msb, lsb, split = arrays[f"{name}.{i}.nodes"].T
        graph[msb, lsb] = split
        if "sources" in note:
            gates, outputs = arrays[f"{name}.{i}.gates"], arrays[f"{name}.{i}.outputs"]
            netlist = Netlist(note["sources"], cells[gates[:, 0]], gates[:, 1 : 1 + PINS], outputs)
        labels = arrays.get(f"{name}.{i}.labels")
        designs.append(Design(graph, note["area"], note["delay"], note["origin"], netlist, labels))
    return designs
