"""Designs as Verilog, and the constraints under which other tools time them as we do."""

import re
from collections.abc import Iterable, Sequence

from jigwork.tasks.circuits.designs import Graph
from jigwork.tasks.circuits.library import Library
from jigwork.tasks.circuits.netlist import Circuit, Netlist, Port, bits
from jigwork.tasks.circuits.problem import Problem

PERIOD_NS = 1.0
_KEYWORDS = frozenset(
    """always and assign automatic begin buf bufif0 bufif1 case casex casez cell cmos config deassign default
    defparam design disable edge else end endcase endconfig endfunction endgenerate endmodule endprimitive
    endspecify endtable endtask event for force forever fork function generate genvar highz0 highz1 if ifnone
    incdir include initial inout input instance integer join large liblist library localparam macromodule
    medium module nand negedge nmos nor noshowcancelled not notif0 notif1 or output parameter pmos posedge
    primitive pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent rcmos real realtime reg
    release repeat rnmos rpmos rtran rtranif0 rtranif1 scalared showcancelled signed small specify specparam
    strong0 strong1 supply0 supply1 table task time tran tranif0 tranif1 tri tri0 tri1 triand trior trireg
    unsigned use uwire vectored wait wand weak0 weak1 while wire wor xnor xor""".split()  # noqa: SIM905
)


def identifier(name: str) -> str:
    """`name`, escaped if Verilog would not take it as it is."""
    is_plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name not in _KEYWORDS
    return name if is_plain else f"\\{name} "


def gate_netlist(problem: Problem, netlist: Netlist) -> str:
    """The circuit's module, of the library's cells and nothing else."""
    circuit = problem.circuit
    ports = dict(enumerate(bits(circuit.inputs)))
    ports |= dict(zip(netlist.outputs.tolist(), bits(circuit.outputs), strict=True))
    nets = _net_names(netlist, ports, "")
    body = [*_wires(nets, ports), *_gates(problem.library, netlist, nets, "")]
    return _module(circuit.kind, circuit.inputs, circuit.outputs, body)


def surround_netlist(problem: Problem) -> str:
    """The user's logic as it is timed: mapped to cells, cut at its registers, and with the circuit inside."""
    circuit, surround = problem.circuit, problem.surround
    assert surround
    netlist, outer = surround.netlist, [*surround.inputs, *surround.outputs]
    entering, operands = _bits(surround.inputs), len(bits(circuit.inputs))
    ports = dict(enumerate(entering))
    ports |= dict(zip(netlist.outputs[operands:].tolist(), _bits(surround.outputs), strict=True))
    prefix = ""
    while any(re.fullmatch(rf"{prefix}([gn]\d+|circuit)", port.name) for port in outer):
        prefix += "_"
    nets = _net_names(netlist, ports, prefix)
    joined = iter([*netlist.outputs[:operands], *range(len(entering), netlist.sources)])
    connections = []
    for port in circuit.inputs + circuit.outputs:
        lowest_first = [nets[next(joined)] for _ in port.bits]
        connections.append(f"    .{port.name}({{{', '.join(reversed(lowest_first))}}})")
    instance = f"{circuit.kind} {prefix}circuit (\n" + ",\n".join(connections) + "\n  );"
    body = [*_wires(nets, ports), *_gates(problem.library, netlist, nets, prefix), instance]
    return _module(surround.name, surround.inputs, surround.outputs, body)


def operator(circuit: Circuit, name: str | None = None) -> str:
    """The circuit as a designer would write it."""
    if circuit.kind == "priority_encoder":
        body = ["assign grant = a & -a;", "assign valid = |a;"]
    elif circuit.kind == "incrementer":
        body = ["assign sum = a + 1'b1;"]
    else:
        body = [f"assign sum = a + b{' + cin' * circuit.carry_in};"]
    return _module(name or circuit.kind, circuit.inputs, circuit.outputs, body)


def portable(circuit: Circuit, graph: Graph) -> str:
    """The circuit's module with the graph's structure and no library. `g_7_4` spans columns 7 down to 4."""
    body: list[str] = []
    known: set[str] = set()
    shift = int(circuit.carry_in)

    def leaf(kind: str, column: int) -> str:
        if circuit.kind != "adder":
            return f"{'~' * (circuit.kind == 'priority_encoder')}a[{column}]"
        bit = column - shift
        return "cin" if bit < 0 else f"a[{bit}] {'&' if kind == 'g' else '^'} b[{bit}]"

    def signal(kind: str, msb: int, lsb: int) -> str:
        name, split = f"{kind}_{msb}_{lsb}", int(graph[msb, lsb])
        if name not in known:
            if msb == lsb:
                value = leaf(kind, msb)
            elif split <= lsb or split > msb:
                raise ValueError(f"the graph lacks node ({msb}, {lsb})")
            else:
                value = f"{signal('p', msb, split)} & {signal(kind, split - 1, lsb)}"
                value = f"{signal('g', msb, split)} | ({value})" if kind == "g" else value
            known.add(name)
            body.extend([f"wire {name};", f"assign {name} = {value};"])
        return name

    top, results = circuit.columns - 1, []
    if circuit.kind == "adder":
        for column in range(shift, top + 1):
            results.append(
                signal("p", column, column) + (f" ^ {signal('g', column - 1, 0)}" if column else "")
            )
        results.append(signal("g", top, 0))
    elif circuit.kind == "incrementer":
        results = ["~a[0]", *(f"a[{i + 1}] ^ {signal('p', i, 0)}" for i in range(top)), signal("p", top, 0)]
    else:
        results = ["a[0]", *(f"a[{i + 1}] & {signal('p', i, 0)}" for i in range(top))]
        results.append(f"~{signal('p', top, 0)}")
    body += [f"assign {bit} = {value};" for bit, value in zip(bits(circuit.outputs), results, strict=True)]
    return _module(circuit.kind, circuit.inputs, circuit.outputs, body)


def constraints(problem: Problem, period_ns: float = PERIOD_NS) -> str:
    """The SDC, in the units of the library's file. A design's delay is the period less its worst slack."""
    library, circuit = problem.library, problem.circuit

    def delays(side: str, times: Sequence[float], ports: list[Port]) -> list[str]:
        # With a surround all times are 0, so the user's port names never enter the script.
        groups = [(f"all_{side}s", times[0])]
        if len(set(times)) > 1:
            groups = [(f"get_ports {{{bit}}}", time) for bit, time in zip(bits(ports), times, strict=True)]
        return [f"set_{side}_delay {t / library.time_unit:.9g} -clock clock [{group}]" for group, t in groups]

    lines = [
        f"# Times are in units of {library.time_unit:g} ns, and loads of {library.load_unit:g} pF.",
        f"create_clock -name clock -period {period_ns / library.time_unit:.9g}",
        *delays("input", problem.arrival.tolist(), circuit.inputs),
        *delays("output", problem.margin.tolist(), circuit.outputs),
        f"set_driving_cell -lib_cell {tcl_word(problem.driver.name)} [all_inputs]",
        f"set_load {problem.output_load / library.load_unit:.9g} [all_outputs]",
        "# One capacitance on every net, in place of the library's wire-load model.",
        f"set_load {problem.wire_load / library.load_unit:.9g} "
        f"[get_nets {'-hierarchical ' * bool(problem.surround)}*]",
    ]
    return "".join(f"{line}\n" for line in lines)


def tcl_word(text: str) -> str:
    """One word that Tcl reads as `text`."""
    return re.sub(r"\W", lambda found: f"\\u{ord(found[0]):04x}", text)


def _bits(ports: Iterable[Port]) -> list[str]:
    return bits([port._replace(name=identifier(port.name)) for port in ports])


def _net_names(netlist: Netlist, ports: dict[int, str], prefix: str) -> list[str]:
    return [ports.get(net, f"{prefix}n{net}") for net in range(netlist.sources + len(netlist.cells))]


def _wires(nets: list[str], ports: dict[int, str]) -> list[str]:
    inner = [name for net, name in enumerate(nets) if net not in ports]
    return [f"wire {', '.join(inner[i : i + 12])};" for i in range(0, len(inner), 12)]


def _gates(library: Library, netlist: Netlist, nets: list[str], prefix: str) -> list[str]:
    indices, lines = netlist.cells.tolist(), []
    cells = {index: library.cells[index] for index in set(indices)}
    words = {i: list(map(identifier, (c.name, c.output, *c.inputs))) for i, c in cells.items()}
    for net, (index, inputs) in enumerate(
        zip(indices, netlist.inputs.tolist(), strict=True), netlist.sources
    ):
        cell, output, *pins = words[index]
        connections = "".join(f".{pin}({nets[source]}), " for pin, source in zip(pins, inputs, strict=False))
        lines.append(f"{cell} {prefix}g{net} ({connections}.{output}({nets[net]}));")
    return lines


def _module(name: str, inputs: list[Port], outputs: list[Port], body: list[str]) -> str:
    declarations = [
        f"{side} {'' if port.width is None else f'[{port.width - 1}:0] '}{identifier(port.name)};"
        for side, ports in (("input", inputs), ("output", outputs))
        for port in ports
    ]
    header = f"module {identifier(name)} ({', '.join(identifier(port.name) for port in inputs + outputs)});\n"
    return header + "".join(f"  {line}\n" for line in declarations + body) + "endmodule\n"
