"""Which of a Liberty file's cells can be used, and what each of them does."""

import math
import re
from collections.abc import Iterator

import numpy as np

from jigwork.tasks.circuits.liberty_logic import senses, truth_table, variables
from jigwork.tasks.circuits.liberty_syntax import Attribute, Group
from jigwork.tasks.circuits.liberty_tables import Tables
from jigwork.tasks.circuits.library import FALL, PINS, RISE, Arc, Cell, Energy, Table

EDGES = {RISE: "rise", FALL: "fall"}
SENSES = {"positive_unate": (False,), "negative_unate": (True,), "non_unate": (False, True)}
_CAUSES = {"combinational": (RISE, FALL), "combinational_rise": (RISE,), "combinational_fall": (FALL,)}
_NOT_GATES = ("ff", "ff_bank", "latch", "latch_bank", "statetable", "bus", "bundle")
_SPECIAL = (
    "pad_cell",
    "is_isolation_cell",
    "is_level_shifter",
    "always_on",
    "is_macro_cell",
    "retention_cell",
    "switch_cell_type",
    "clock_gating_integrated_cell",
)
_SPECIAL_PINS = ("three_state", "is_pad", "always_on")
_NAME = re.compile(r"[!#-\[\]-~]+")
"""Printable ASCII but for the space, the quote and the backslash: what both Verilog and Liberty can hold."""


class Unusable(Exception):
    """The cell is sound, and of no use here. The message follows the cell's name."""


class Gate:
    """A combinational cell with one output, before its tables are read."""

    def __init__(self, cell: Group) -> None:
        if cell.groups(*_NOT_GATES) or any(map(cell.is_set, _SPECIAL)):
            raise Unusable("is sequential or has a special purpose")
        pins = {name: pin for pin in cell.groups("pin") for name in pin.head.arguments}
        self.inputs, outputs, both = (
            {name: pin for name, pin in pins.items() if pin.text("direction") == direction}
            for direction in ("input", "output", "inout")
        )
        # Older libraries list the supplies as inout pins, which no timing arc mentions.
        drives_back = any(pin.groups("timing") or pin.get("function") for pin in both.values())
        if drives_back or len(outputs) != 1 or not 1 <= len(self.inputs) <= PINS:
            raise Unusable(f"does not have one output and 1 to {PINS} inputs")
        if any(pin.is_set(name) for pin in pins.values() for name in _SPECIAL_PINS):
            raise Unusable("is a tristate, a pad or always on")
        if any(supply.text("pg_type").startswith("backup") for supply in cell.groups("pg_pin")):
            raise Unusable("needs a backup supply")
        self.cell = cell
        [(self.output_name, self.output)] = outputs.items()
        self._known = variables(list(self.inputs))
        function = self._truth_table(self.output.get("function"))
        if function is None:
            raise Unusable("has no function of its inputs")
        self.function = self._known[self.output_name] = function

    def read(self, library: Group, tables: Tables) -> Cell:
        units = tables.units
        if (area := self.cell.number("area", 0.0)) <= 0:
            raise Unusable("has no area")
        if not all(map(_NAME.fullmatch, [self.cell.name, *self._known])):
            raise Unusable("has a name that a netlist cannot hold")
        if not all(senses(self.function, pin, len(self.inputs)) for pin in range(len(self.inputs))):
            raise Unusable("ignores one of its inputs")
        # Timers count the output pin's own capacitance as load. Here the tables take it in.
        own = [
            c * units.load for c in _capacitance(self.output, library.number("default_output_pin_cap", 0.0))
        ]
        arcs = tuple(self._arcs(tables, own))
        if len({(arc.pin, arc.output_edge) for arc in arcs}) < 2 * len(self.inputs):
            raise Unusable("lacks a delay or a transition table")
        default = library.number("default_input_pin_cap", 0.0)
        capacitance = np.array([_capacitance(pin, default) for pin in self.inputs.values()])
        limit = self.output.number("max_capacitance", library.number("default_max_capacitance", math.inf))
        return Cell(
            self.cell.name,
            area,
            tuple(self.inputs),
            self.output_name,
            self.function,
            capacitance * units.load,
            limit * units.load - max(own) if limit * units.load > max(own) else math.inf,
            arcs,
            tuple(self._energies(tables, own)),
            self._leakage(library) * units.leakage,
        )

    def _truth_table(self, expression: Attribute | None) -> int | None:
        """None if there is no expression, or if it names something other than the cell's pins."""
        try:
            text = expression.text if expression else ""
            return truth_table(text, self._known, len(self.inputs)) if text else None
        except KeyError:
            return None
        except ValueError as error:
            assert expression
            raise expression.error(f"in '{expression.text[:60]}', {error}") from None

    def _related(self, group: Group) -> list[int]:
        named = group.text("related_pin").split()
        return [k for k, name in enumerate(self.inputs) if name in named]

    def _arcs(self, tables: Tables, own: list[float]) -> Iterator[Arc]:
        for timing in self.output.groups("timing"):
            for edge in _CAUSES.get(timing.text("timing_type", "combinational"), ()):
                delays, slews = (
                    timing.groups(f"cell_{EDGES[edge]}"),
                    timing.groups(f"{EDGES[edge]}_transition"),
                )
                if not delays:
                    continue
                if not slews:
                    raise Unusable("lacks a transition table")
                delay, slew = (_loaded(tables.time(found[-1]), own[edge]) for found in (delays, slews))
                for pin in self._related(timing):
                    stated = SENSES.get(timing.text("timing_sense"))
                    for inverts in stated or senses(self.function, pin, len(self.inputs)):
                        yield Arc(pin, edge ^ inverts, edge, delay, slew)

    def _energies(self, tables: Tables, own: list[float]) -> Iterator[Energy]:
        """One for each pin and edge: states are weighted by their chance, and supplies are added."""
        caused = [(group, self._related(group)) for group in self.output.groups("internal_power")]
        for k, pin in enumerate(self.inputs.values()):
            of_pin = [group for group, pins in caused if k in pins or not pins]
            for of_output, groups in ((True, of_pin), (False, pin.groups("internal_power"))):
                for edge, word in EDGES.items():
                    found = {g: t[0] for g in groups if (t := g.groups(f"{word}_power", "power"))}
                    shares = self._shares(list(found), is_certain=of_output)
                    if terms := [(share, tables.energy(found[group])) for group, share in shares]:
                        yield Energy(k, edge, of_output, _loaded(_weighted_sum(terms), own[edge]))

    def _leakage(self, library: Group) -> float:
        if stated := self.cell.get("cell_leakage_power"):
            return stated.number()
        if shares := self._shares(self.cell.groups("leakage_power"), is_certain=True):
            return sum(share * group.number("value", 0.0) for group, share in shares)
        return library.number("default_cell_leakage_power", 0.0)

    def _shares(self, groups: list[Group], is_certain: bool) -> list[tuple[Group, float]]:
        """How often each group applies, with all states of the inputs alike.

        One with no `when` takes the states that the others of its supply leave. If one of the groups
        `is_certain` to apply, each supply's shares add up to 1.
        """
        supplies: dict[str, list[Group]] = {}
        for group in groups:
            supplies.setdefault(group.text("related_pg_pin"), []).append(group)
        shares: list[tuple[Group, float]] = []
        for members in supplies.values():
            states = [self._truth_table(group.get("when")) for group in members]
            chances = [(state or 0).bit_count() / 2 ** len(self.inputs) for state in states]
            rest = max(0.0, 1 - sum(chances)) / max(1, states.count(None))
            chances = [rest if state is None else c for state, c in zip(states, chances, strict=True)]
            total = sum(chances) if is_certain else max(1.0, sum(chances))
            shares += [(group, c / total) for group, c in zip(members, chances, strict=True) if c]
        return shares


def _capacitance(pin: Group, default: float) -> list[float]:
    """For each edge. The top of a range is what makes the longest delay."""
    either = pin.number("capacitance", default)
    return [
        float(span.numbers().max()) if (span := pin.get(f"{name}_range")) else pin.number(name, either)
        for name in ("rise_capacitance", "fall_capacitance")
    ]


def _loaded(table: Table, load: float) -> Table:
    """The table with `load` already on the output."""
    return table._replace(loads=table.loads - load) if load else table


def _weighted_sum(terms: list[tuple[float, Table]]) -> Table:
    """At the points of the largest table."""
    if len(terms) == 1 and terms[0][0] == 1:
        return terms[0][1]
    slews, loads, _ = max((table for _, table in terms), key=lambda table: table.values.size)
    return Table(slews, loads, np.sum([share * t(slews[:, None], loads) for share, t in terms], axis=0))
