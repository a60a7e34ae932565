"""A library's usable cells as Liberty text, in nanoseconds and picofarads."""

import math
from collections.abc import Iterable, Iterator

from jigwork.tasks.circuits.liberty_cells import EDGES, SENSES
from jigwork.tasks.circuits.liberty_logic import expression
from jigwork.tasks.circuits.library import FALL, RISE, Arc, Cell, Library, Table

_SENSE_NAMES = {senses: name for name, senses in SENSES.items()}
_SLEW_VARIABLES = {"lu_table": "input_net_transition", "power_lut": "input_transition_time"}
_Templates = dict[str, list[str]]
"""The lines of each template that a table has named."""


def write_liberty(library: Library) -> str:
    """It has no wire-load model, so that a tool adds no wires but those it is told of."""
    templates: _Templates = {}
    cells = [line for cell in library.cells for line in _cell(cell, templates)]
    head = [
        "delay_model : table_lookup;",
        'time_unit : "1ns";',
        'voltage_unit : "1V";',
        'current_unit : "1mA";',
        'pulling_resistance_unit : "1kohm";',
        'leakage_power_unit : "1nW";',
        "capacitive_load_unit (1, pf);",
        f"nom_voltage : {_number(library.voltage)};",
        *_group("operating_conditions", "nominal", [f"voltage : {_number(library.voltage)};"]),
        "default_operating_conditions : nominal;",
    ]
    # OpenSTA demands thresholds. They change no delay while loads are plain capacitances.
    for name, percent in (("input_", 50), ("output_", 50), ("slew_lower_", 20), ("slew_upper_", 80)):
        head += [f"{name}threshold_pct_{word} : {percent};" for word in EDGES.values()]
    head += [line for template in templates.values() for line in template]
    return "\n".join([*_group("library", f'"{library.name}"', head + cells), ""])


def _group(kind: str, name: str, body: Iterable[str]) -> list[str]:
    return [f"{kind} ({name}) {{", *(f"  {line}" for line in body), "}"]


def _number(value: float) -> str:
    return f"{value:.10g}"


def _row(values: Iterable[float]) -> str:
    return '"' + ", ".join(map(_number, values)) + '"'


def _cell(cell: Cell, templates: _Templates) -> list[str]:
    body = [f"area : {_number(cell.area)};", f"cell_leakage_power : {_number(cell.leakage)};"]
    output = ["direction : output;", f'function : "{expression(cell.function, cell.inputs)}";']
    if math.isfinite(cell.max_load):
        output.append(f"max_capacitance : {_number(cell.max_load)};")
    for k, name in enumerate(cell.inputs):
        pin = ["direction : input;", f"capacitance : {_number(cell.capacitance[k].mean())};"]
        pin += [f"{word}_capacitance : {_number(cell.capacitance[k, edge])};" for edge, word in EDGES.items()]
        body += _group("pin", f'"{name}"', pin + _power(cell, k, False, templates))
        output += [*_timings(cell, k, templates), *_power(cell, k, True, templates)]
    return _group("cell", f'"{cell.name}"', body + _group("pin", f'"{cell.output}"', output))


def _timings(cell: Cell, pin: int, templates: _Templates) -> Iterator[str]:
    """A group for each sense, and further ones for conditional arcs. Tools take the worst of them."""
    for inverts in (False, True):
        arcs = [arc for arc in cell.arcs if arc.pin == pin and (arc.input_edge != arc.output_edge) == inverts]
        rises, falls = ([arc for arc in arcs if arc.output_edge == edge] for edge in (RISE, FALL))
        for i in range(max(len(rises), len(falls))):
            pair: list[Arc] = rises[i : i + 1] + falls[i : i + 1]
            body = [f'related_pin : "{cell.inputs[pin]}";', f"timing_sense : {_SENSE_NAMES[inverts,]};"]
            for arc in pair:
                word = EDGES[arc.output_edge]
                body += _table(f"cell_{word}", "lu_table", arc.delay, templates)
                body += _table(f"{word}_transition", "lu_table", arc.slew, templates)
            yield from _group("timing", "", body)


def _power(cell: Cell, pin: int, of_output: bool, templates: _Templates) -> list[str]:
    body = [
        line
        for energy in cell.energies
        if (energy.pin, energy.of_output) == (pin, of_output)
        for line in _table(f"{EDGES[energy.edge]}_power", "power_lut", energy.table, templates)
    ]
    related = [f'related_pin : "{cell.inputs[pin]}";'] * of_output
    return _group("internal_power", "", related + body) if body else []


def _table(name: str, kind: str, table: Table, templates: _Templates) -> list[str]:
    template = f"{kind}_{len(table.slews)}x{len(table.loads)}"
    indexes = [f"index_1 ({_row(table.slews)});", f"index_2 ({_row(table.loads)});"]
    if template not in templates:
        variables = [f"variable_1 : {_SLEW_VARIABLES[kind]};", "variable_2 : total_output_net_capacitance;"]
        templates[template] = _group(f"{kind}_template", template, variables + indexes)
    return _group(name, template, [*indexes, f"values ({', '.join(map(_row, table.values))});"])
