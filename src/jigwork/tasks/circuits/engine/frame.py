"""What stays fixed around the circuit in the engine: its inputs, its outputs and any surround."""

import numpy as np

from jigwork.tasks.circuits.engine.kit import DRIVER, LOAD, PROBE
from jigwork.tasks.circuits.engine.labels import NO_LABEL, A, B, G, P, S, X, label_of
from jigwork.tasks.circuits.engine.layout import FIXED, PORT, RANKS, State
from jigwork.tasks.circuits.engine.wiring import AFTER_RANK, FIRST_RANK
from jigwork.tasks.circuits.netlist import Circuit
from jigwork.tasks.circuits.problem import Problem


def port_labels(circuit: Circuit) -> tuple[list[int], list[int]]:
    """Those of its inputs, and of its outputs."""
    columns, top = range(circuit.carry_in, circuit.columns), circuit.columns - 1
    outputs = [label_of(S, i, 0) for i in columns]
    if circuit.kind == "adder":
        inputs = [label_of(kind, i, i) for kind in (A, B) for i in columns]
        if circuit.carry_in:
            return [*inputs, label_of(G, 0, 0)], [*outputs, label_of(G, top, 0)]
        return inputs, [label_of(X, 0, 0), *outputs[1:], label_of(G, top, 0)]
    inputs = [label_of(P, i, i) for i in columns]
    if circuit.kind == "incrementer":
        return inputs, [inputs[0] + 1, *outputs[1:], label_of(P, top, 0)]
    return [label + 1 for label in inputs], [*outputs, label_of(P, top, 0) + 1]


class _Builder:
    """A net is a gate's number, or minus one minus the number of an output of the circuit."""

    def __init__(self, state: State) -> None:
        self.gates, self.top = state["frame"], 1
        self.holes: list[tuple[int, int, int]] = []
        self.gates["label"][0] = NO_LABEL

    def add(self, role: int, cell: int, nets: list[int], offset: float = 0.0) -> int:
        n, gate = self.top, self.gates[self.top]
        gate["role"], gate["cell"], gate["pins"], gate["label"] = role, cell, max(len(nets), 1), NO_LABEL
        rank = 1 + max((AFTER_RANK if net < 0 else int(self.gates[net]["rank"]) for net in nets), default=0)
        gate["rank"], gate["offset"] = min(rank, RANKS - 1 if rank > AFTER_RANK else FIRST_RANK - 4), offset
        for pin, net in enumerate(nets):
            if net < 0:
                self.holes.append((n, pin, -1 - net))
            else:
                gate["input"][pin], gate["next_sink"][pin] = net, self.gates[net]["first_sink"]
                self.gates[net]["first_sink"] = 8 * n + pin
        self.top += 1
        return n


def load_frame(state: State, problem: Problem) -> None:
    circuit, surround, boundary = problem.circuit, problem.surround, len(problem.library.cells)
    input_labels, output_labels = port_labels(circuit)
    frame = _Builder(state)
    sources = [frame.add(FIXED, boundary + DRIVER, [], time) for time in problem.arrival]
    ends = [-1 - i for i in range(len(output_labels))]
    state["first_port"] = frame.top
    if surround:
        for net in ends:
            frame.add(PORT, boundary + PROBE, [net])
        nets = sources + ends
        for cell, inputs in zip(surround.netlist.cells, surround.netlist.inputs, strict=True):
            nets.append(frame.add(FIXED, cell, [nets[net] for net in inputs if net >= 0]))
        outputs = [nets[net] for net in surround.netlist.outputs]
        sources, ends = outputs[: len(input_labels)], outputs[len(input_labels) :]
    state["first_end"] = frame.top
    for net, margin in zip(ends, problem.margin, strict=True):
        frame.add(PORT, boundary + LOAD, [net], margin)
    state["last_end"] = state["frame_top"] = frame.top
    frame.gates["label"][sources] = input_labels
    for name, count, values in (("source", "sources", sources), ("hole", "holes", frame.holes)):
        state[name][: len(values)], state[count] = np.array(values, state[name].dtype), len(values)
    state["output_label"][: len(output_labels)] = output_labels
    state["carry_in"], state["node_kind"] = circuit.carry_in, G if circuit.kind == "adder" else P
