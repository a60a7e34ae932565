"""The engine's memory: one record, so that a kernel is passed one pointer. Unused parts cost nothing."""

from typing import Any

import numpy as np

from jigwork.tasks.circuits.engine.labels import KINDS, LABELS, SPAN
from jigwork.tasks.circuits.library import PINS

State = Any
"""A record of `STATE`."""
Record = Any

GATES, CELLS, PATCHES, RULES, RANKS = 1 << 14, 1 << 12, 1 << 21, 1 << 15, 1 << 12
BREAKS = 8
"""The most inner points on an axis of a cell's tables."""
RULE_PINS = 4
CONTEXTS = 16
NEVER = -1e9
"""The tail of a net that is too new to have one."""

FREE, FIXED, PORT, LOGIC, REPEATER = range(5)
"""A gate's role. Only the last two are ours to change; a repeater is a buffer or an inverter."""

SPLITS, FREE_LIST = LABELS, LABELS + SPAN * SPAN
"""Places in `word`, which begins with the first gate that has each label."""


def _record(**fields: Any) -> np.dtype:
    specs = [(name, *(kind if isinstance(kind, tuple) else (kind,))) for name, kind in fields.items()]
    return np.dtype(specs, align=True)


GATE = _record(  # A gate and the net that it drives. Gate 0 stands for none.
    arrival=("f4", 2),
    slew=("f4", 2),
    load=("f4", 2),
    offset="f4",  # added to its arrival: an input's time, or an output's margin
    excess="f4",  # the share by which its load is over the library's limit
    cell="u2",
    input=("u2", PINS),
    rank="u2",  # gates are timed in this order
    first_sink="u4",  # 8 * gate + pin
    next_sink=("u4", PINS),
    tail=("f4", 2),  # the longest delay from here to an output, as of the last `refresh`
    label="i4",
    stamp="u4",
    twin="u2",  # the next gate with the same label
    role="u1",
    pins="u1",
)
CELL = _record(
    slews=("f4", BREAKS),
    loads=("f4", BREAKS),
    first_patch="u4",
    load_stride="u2",
    first_arc=("u1", 3),  # of a rising output, of a falling one, and the end
    arc_pin=("u1", 4 * PINS),
    arc_edge=("u1", 4 * PINS),
    pins="u1",
    capacitance=("f4", (PINS, 2)),
    area="f4",
    max_load="f4",
    resistance="f4",
    intrinsic="f4",  # its delay with no load
    first_size="u2",  # in `size`, the cells of its function, from the smallest up
    sizes="u2",
    place="u2",  # its own among those
    orders="u1",
    order=("u1", (24, RULE_PINS)),  # the permutations of its inputs that keep its function
)
PATCH = _record(delay=("f4", 4), slew=("f4", 4))  # each k0 + k1 slew + (k2 + k3 slew) load
RULE = _record(cell="u2", operand=("u1", RULE_PINS), area="f4")  # operand: 2 * slot + inverted
WIRE = _record(gate="u2", pin="u1", label="i4")
TOTALS = _record(area="f8", excess="f8", delay="f8", latest="f8", top="i8")
STATE = _record(
    now=TOTALS,  # `delay` is the soft maximum that annealing lowers, and `latest` the hard one
    before=TOTALS,
    random="u8",
    # The journal, from which a move is undone
    stamp="u4",
    touched="i8",
    written="i8",
    spawned="i8",
    orphans="i8",
    pendings="i8",
    # Incremental timing
    waiting=("u8", RANKS // 64),
    last_edit="i8",
    least_slack="f8",
    softness="f4",
    rounding="f4",
    spread="f4",
    arc_delay=("f4", 4 * PINS),
    tolerance="f4",
    # The problem
    node_kind="i8",
    carry_in="?",
    is_frozen="?",
    noise="f8",
    unwanted="i8",
    wire_load="f4",
    inverter="i8",
    buffer="i8",  # -1 if there is none
    unit_area="f8",
    unit_delay="f8",
    first_end="i8",
    last_end="i8",
    frame_top="i8",
    first_port="i8",
    holes="i8",
    sources="i8",
    source=("u2", 2 * SPAN),
    operand_label=("i4", 32),
    operand_cost=("f4", 32),
    rule_range=("u2", (KINDS, CONTEXTS, 3)),  # of plain nets, of inverted ones, and the end
    slots_used=("u2", (KINDS, CONTEXTS)),
    gate=(GATE, GATES),
    saved=(GATE, GATES),
    saved_gate=("u2", GATES),
    word=("u2", FREE_LIST + 1),
    old_word=("i4", (GATES, 2)),
    orphan=("u2", GATES),
    pending=(WIRE, GATES),
    first_waiting=("u2", RANKS),
    next_waiting=("u2", GATES),
    is_waiting=("u1", GATES),
    order=("u2", GATES),
    count=("u2", GATES),
    flow=("f4", GATES),
    fresh_flow=("f4", GATES),
    pin_flow=("f4", (GATES, PINS)),
    frame=(GATE, GATES),  # the inputs, the outputs and the surround, with no circuit yet
    hole=(WIRE, GATES),  # the frame's pins that the circuit drives; `label` is the output's number
    output_label=("i4", SPAN),
    size=("u2", CELLS),
    cell=(CELL, CELLS),
    rule=(RULE, RULES),
    patch=(PATCH, PATCHES),
)
