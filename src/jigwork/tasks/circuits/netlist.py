"""Gates and their wiring, and the ports of each circuit."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jigwork.tasks.circuits.config import CircuitsConfig, Kind
from jigwork.tasks.circuits.library import Library


class Netlist(NamedTuple):
    """Nets are numbered: first the `sources` input bits, then each gate's output. Gates follow their inputs.

    Each output is a gate's, and no two are the same net.
    """

    sources: int
    cells: Int[np.ndarray, " gates"]
    """Indices of `Library.cells`."""
    inputs: Int[np.ndarray, "gates PINS"]
    """The net on each of `Cell.inputs`, and -1 beyond those."""
    outputs: Int[np.ndarray, " outputs"]

    def area(self, library: Library) -> float:
        return float(sum(library.cells[cell].area for cell in self.cells))


class Port(NamedTuple):
    """A vector, or with no `width` one wire."""

    name: str
    width: int | None = None

    @property
    def bits(self) -> list[str]:
        return [self.name] if self.width is None else [f"{self.name}[{i}]" for i in range(self.width)]


class Circuit(NamedTuple):
    """A netlist's sources and outputs are the bits of these ports, in order.

    An adder gives a + b + cin, and an incrementer a + 1. A priority encoder keeps the lowest 1 of a in
    `grant`, and `valid` says whether there was one.
    """

    kind: Kind
    width: int
    carry_in: bool = False

    @staticmethod
    def of(config: CircuitsConfig) -> "Circuit":
        return Circuit(config.circuit, config.width, config.carry_in)

    @property
    def columns(self) -> int:
        return self.width + self.carry_in

    @property
    def inputs(self) -> list[Port]:
        operands = [Port(name, self.width) for name in ("ab" if self.kind == "adder" else "a")]
        return operands + [Port("cin")] * self.carry_in

    @property
    def outputs(self) -> list[Port]:
        if self.kind == "priority_encoder":
            return [Port("grant", self.width), Port("valid")]
        return [Port("sum", self.width + 1)]


def bits(ports: list[Port]) -> list[str]:
    return [bit for port in ports for bit in port.bits]


class Surround(NamedTuple):
    """The user's logic, mapped to cells, with a hole where the circuit goes.

    The netlist's sources are the bits of `inputs` and then the circuit's outputs. Its outputs are the
    circuit's inputs and then the bits of `outputs`. Each of the circuit's inputs has a net of its own, which
    may be one of `inputs`; each of `outputs` has one too, which may be an output of the circuit.
    """

    name: str
    netlist: Netlist
    inputs: list[Port]
    outputs: list[Port]
