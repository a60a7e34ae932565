"""What to design, with which cells, and in what surroundings."""

from typing import Annotated, Literal

from pydantic import Field

from jigwork.core.settings import File, NonNegative, Real, settings

MAX_WIDTH = 128
Kind = Literal["adder", "incrementer", "priority_encoder"]


@settings
class CircuitsConfig:
    """A prefix circuit and its cell library."""

    width: Annotated[int, Field(strict=True, ge=4, le=MAX_WIDTH)] = 32
    """Bits of each operand."""
    circuit: Kind = "adder"
    """It is also the name of the Verilog module."""
    carry_in: bool = False
    """Give the adder a port `cin`."""
    objective: Literal["front", "size"] = "front"
    """The area-delay front on a library, or the fewest prefix nodes within `depth`."""
    depth: Annotated[int, Field(strict=True, gt=0)] | None = None
    """For the size objective: the most levels of nodes. By default the fewest that the width allows."""
    liberty: File | None = None
    """The cell library, plain or gzipped. By default a generic one, which stands for no real process."""
    dont_use: tuple[str, ...] = ()
    """Cells to leave out, by name or by a pattern with * and ?."""
    driving_cell: str | None = None
    """The buffer or inverter that drives each input. By default the strongest of the small buffers."""
    output_load_ff: NonNegative | None = None
    """On each output. By default two inputs of the smallest inverter."""
    wire_load_ff: NonNegative | None = None
    """On every net. By default that of the library's default wire-load model at a fan-out of two."""
    arrival_ns: tuple[NonNegative, ...] = ()
    """When each bit of the operands arrives, from bit 0 up. By default all at 0."""
    carry_arrival_ns: NonNegative = 0.0
    """When `cin` arrives."""
    required_ns: tuple[Real, ...] = ()
    """When each output bit is needed, from bit 0 up to the carry. Only their differences count."""
    surround: File | None = None
    """Verilog that instantiates the circuit once. Delays are then those of the whole."""
    evaluator: Literal["builtin", "abc", "command"] = "builtin"
    """What turns a graph into an area and a delay."""
    command: str | None = None
    """For that evaluator: a program and its arguments. It prints an area and a delay."""

    def __post_init__(self) -> None:
        if self.carry_in and self.circuit != "adder":
            raise ValueError(f"carry_in: only an adder has one, and the circuit is {self.circuit}")
        if self.carry_arrival_ns and not self.carry_in:
            raise ValueError("carry_arrival_ns: there is no carry in; add carry_in")
        for name, count in (("arrival_ns", self.width), ("required_ns", self.width + 1)):
            if (given := len(getattr(self, name))) not in (0, count):
                raise ValueError(f"{name}: needs {count} times for {self.width} bits, and has {given}")
        is_timed = bool(self.arrival_ns or self.required_ns or self.carry_arrival_ns)
        if self.surround and is_timed:
            raise ValueError("surround: it sets the circuit's arrival and required times; leave those out")
        if self.objective == "size" and (is_timed or self.surround or self.evaluator != "builtin"):
            raise ValueError("objective: size counts only nodes; leave out times, surround and evaluator")
        if self.depth is not None and self.objective != "size":
            raise ValueError("depth: it counts only with the objective 'size'")
        if self.depth is not None and self.depth < self.least_depth:
            raise ValueError(f"depth: {self.columns} inputs need at least {self.least_depth} levels")
        if (self.command is None) == (self.evaluator == "command"):
            raise ValueError("command: give it together with the evaluator 'command'")

    @property
    def columns(self) -> int:
        """The prefix graph's inputs. A carry in is the lowest."""
        return self.width + self.carry_in

    @property
    def least_depth(self) -> int:
        return (self.columns - 1).bit_length()
