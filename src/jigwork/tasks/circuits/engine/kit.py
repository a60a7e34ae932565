"""Loads a library into the engine: its tables as bilinear patches, and the cells that fit each form."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from jigwork.core.errors import InputError
from jigwork.tasks.circuits.engine.forms import FORMS, LATE, SLOTS, Form
from jigwork.tasks.circuits.engine.labels import KINDS
from jigwork.tasks.circuits.engine.layout import (
    BREAKS,
    CELLS,
    CONTEXTS,
    PATCHES,
    RULE_PINS,
    Record,
    State,
)
from jigwork.tasks.circuits.library import BUFFER, FALL, INVERTER, RISE, Arc, Cell, Table
from jigwork.tasks.circuits.problem import Problem, resistance

Function = tuple[int, int]
"""The number of inputs, and the truth table."""
DRIVER, LOAD, PROBE = range(3)
"""These follow the library's cells: an input's driver, an output's load, and a port with no load."""


def load_kit(state: State, problem: Problem) -> None:
    cells = problem.library.cells
    if len(cells) + 3 > CELLS:
        raise InputError(f"the library has over {CELLS - 3:,} usable cells; leave some out with dont_use")
    first_patch = 0
    for record, cell in zip(state["cell"], [*cells, *_boundary_cells(problem)], strict=False):
        patches = _describe(record, cell, first_patch)
        if first_patch + len(patches) > PATCHES:
            raise InputError("the library's tables are too large; leave some cells out with dont_use")
        state["patch"][first_patch : first_patch + len(patches)] = patches.view(state["patch"].dtype)[:, 0]
        first_patch += len(patches)
    sizes = _load_sizes(state, cells)
    inverter = sizes[1, INVERTER][0]
    state["inverter"], state["buffer"] = inverter, sizes.get((1, BUFFER), [-1])[0]
    state["unit_area"], state["wire_load"] = cells[inverter].area, problem.wire_load
    state["unit_delay"] = _pin_delays(cells[inverter], 4 * cells[inverter].capacitance.mean())[0]
    _load_rules(state, FORMS[problem.circuit.kind], cells, sizes)


def _boundary_cells(problem: Problem) -> list[Cell]:
    def from_step(table: Table, is_delay: bool) -> Table:
        row = table(0.0, table.loads) - is_delay * table(0.0, 0.0)
        return Table(np.arange(2.0), table.loads, np.stack([row, row]))

    arcs = [
        a._replace(delay=from_step(a.delay, True), slew=from_step(a.slew, False)) for a in problem.driver.arcs
    ]
    driver = replace(problem.driver, arcs=tuple(arcs))
    zero = Table(np.arange(2.0), np.arange(2.0), np.zeros((2, 2)))
    port = replace(driver, arcs=tuple(Arc(0, edge, edge, zero, zero) for edge in (RISE, FALL)))
    return [driver, *(replace(port, capacitance=np.full((1, 2), load)) for load in (problem.output_load, 0))]


def _describe(record: Record, cell: Cell, first_patch: int) -> np.ndarray:
    """Fill in a cell's record, and give its patches by load, slew and arc. Of conditional arcs, the worst."""
    tables = [table for arc in cell.arcs for table in (arc.delay, arc.slew)]
    slews, loads = _axis([t.slews for t in tables]), _axis([t.loads for t in tables])
    worst: dict[tuple[int, int, int], np.ndarray] = {}
    for arc in cell.arcs:
        key = arc.output_edge, arc.pin, arc.input_edge
        values = np.stack([_sampled(table, slews, loads) for table in (arc.delay, arc.slew)])
        worst[key] = np.maximum(worst.get(key, values), values)
    keys = sorted(worst)
    edges, record["arc_pin"][: len(keys)], record["arc_edge"][: len(keys)] = np.transpose(keys)
    record["first_arc"] = np.searchsorted(edges, (0, 1, 2))
    for name, axis in (("slews", slews), ("loads", loads)):
        record[name] = np.concatenate([axis[1:-1], np.full(BREAKS + 2 - len(axis), 1e30)])
    record["first_patch"], record["load_stride"] = first_patch, (len(slews) - 1) * len(keys)
    record["pins"], record["capacitance"][: len(cell.inputs)] = len(cell.inputs), cell.capacitance
    record["area"], record["max_load"] = cell.area, min(cell.max_load, 1e30)
    record["resistance"], record["intrinsic"] = resistance(cell), np.mean(_pin_delays(cell, 0.0))
    return _patches(np.stack([worst[key] for key in keys]), slews, loads)


def _axis(axes: list[np.ndarray]) -> np.ndarray:
    """The points of all the axes, so that one search serves every table of a cell."""
    points = np.unique(np.concatenate(axes))
    points = points[np.concatenate([[True], np.diff(points) > 1e-3 * np.abs(points[1:])])]
    return points[np.unique(np.linspace(0, len(points) - 1, BREAKS + 2).round().astype(int))]


def _sampled(table: Table, slews: np.ndarray, loads: np.ndarray) -> np.ndarray:
    if np.array_equal(table.slews, slews) and np.array_equal(table.loads, loads):
        return table.values
    return table(slews[:, None], loads)


def _patches(values: np.ndarray, slews: np.ndarray, loads: np.ndarray) -> np.ndarray:
    """From values [arcs, 2, slews, loads] to rows of `PATCH`."""

    def lines(y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slope = np.diff(y) / np.diff(x)
        return y[..., :-1] - slope * x[:-1], slope

    terms = [k for along_load in lines(values, loads) for k in lines(along_load.swapaxes(2, 3), slews)]
    return np.ascontiguousarray(np.stack(terms, -1).transpose(2, 3, 0, 1, 4), np.float32).reshape(-1, 8)


def _pin_delays(cell: Cell, load: float) -> list[float]:
    """Each input's mean delay, when its slew is the cell's own at that load."""
    slew = float(cell.arcs[0].slew(cell.arcs[0].slew.slews[0], load))
    delays = [[float(a.delay(slew, load)) for a in cell.arcs if a.pin == k] for k in range(len(cell.inputs))]
    return [sum(own) / max(len(own), 1) for own in delays]


def _load_sizes(state: State, cells: Sequence[Cell]) -> dict[Function, list[int]]:
    """The cells of each function from the smallest up, without those that another beats in every way."""
    families, sizes, place = defaultdict(list), {}, 0
    for i, cell in enumerate(cells):
        if len(cell.inputs) <= RULE_PINS:
            families[len(cell.inputs), cell.function].append(i)
    small_load = min(cell.capacitance.mean() for cell in cells if len(cell.inputs) == 1)
    for function, family in families.items():
        costs = {i: _costs(cells[i], small_load) for i in family}
        kept: list[int] = []
        for i in sorted(family, key=lambda i: tuple(costs[i])):
            if not any((costs[other] <= costs[i] * 1.001).all() for other in kept):
                kept.append(i)
        sizes[function] = kept
        state["size"][place : place + len(kept)] = kept
        orders = _symmetries(*function)
        for i in family:
            record = state["cell"][i]
            record["first_size"], record["sizes"] = place, len(kept)
            record["place"] = kept.index(i) if i in kept else 0
            record["orders"], record["order"][: len(orders), : function[0]] = len(orders), orders
        place += len(kept)
    return sizes


def _costs(cell: Cell, small_load: float) -> np.ndarray:
    delays = [np.mean(_pin_delays(cell, small_load * fanout)) for fanout in (3, 30)]
    return np.array([cell.area, *delays, cell.capacitance.mean()])


def _variables(count: int) -> list[int]:
    """The truth table of each input."""
    return [sum((row >> k & 1) << row for row in range(1 << count)) for k in range(count)]


def _symmetries(count: int, table: int) -> list[tuple[int, ...]]:
    def moved(row: int, order: tuple[int, ...]) -> int:
        return sum((row >> source & 1) << pin for pin, source in enumerate(order))

    orders, rows = itertools.permutations(range(count)), range(1 << count)
    return [o for o in orders if all(table >> row & 1 == table >> moved(row, o) & 1 for row in rows)]


def _matches(
    form: Form, cells: Sequence[Cell], sizes: dict[Function, list[int]]
) -> Iterator[tuple[int, int, list[int]]]:
    """Each cell that fits the form: whether it gives the inverse, the cell, and each pin's operand."""
    slots, count = form.slots, len(form.slots)
    variables, everything = _variables(count), (1 << (1 << count)) - 1
    for inversions in itertools.product((0, 1), repeat=count):
        found = defaultdict(list)
        for pins in itertools.permutations(range(count)):
            table = form.function(*(variables[pin] ^ -i for pin, i in zip(pins, inversions, strict=True)))
            for inverted in (0, 1):
                if family := sizes.get((count, (table ^ -inverted) & everything)):
                    found[inverted, family[0]].append(pins)
        for (inverted, cell), choices in found.items():
            delays = _pin_delays(cells[cell], 2 * cells[cell].capacitance.mean())
            late = [k for k, slot in enumerate(slots) if slot in LATE]
            pins = min(choices, key=lambda pins: sum(delays[pins[k]] for k in late))
            operands = [2 * list(SLOTS).index(slot) + i for slot, i in zip(slots, inversions, strict=True)]
            yield inverted, cell, [operands[pins.index(pin)] for pin in range(count)]


def _load_rules(
    state: State, forms: list[Form], cells: Sequence[Cell], sizes: dict[Function, list[int]]
) -> None:
    matches = {form: list(_matches(form, cells, sizes)) for form in forms}
    rules: list[tuple[int, list[int], float]] = []
    for kind, context in itertools.product(range(KINDS), range(CONTEXTS)):
        fitting = [m for form in forms if form.kind == kind and form.holds_in(context) for m in matches[form]]
        plain = sum(not inverted for inverted, _, _ in fitting)
        state["rule_range"][kind, context] = len(rules) + np.array([0, plain, len(fitting)])
        state["slots_used"][kind, context] = sum({1 << (operand >> 1) for m in fitting for operand in m[2]})
        for _, cell, operands in sorted(fitting):
            rules.append((cell, operands + [0] * (RULE_PINS - len(operands)), cells[cell].area))
    state["rule"][: len(rules)] = rules
