"""The value of every net of a netlist, for many input vectors at once."""

import numpy as np
from jaxtyping import Bool

from jigwork.tasks.circuits.library import Library
from jigwork.tasks.circuits.netlist import Netlist


def simulate(
    library: Library, netlist: Netlist, source_bits: Bool[np.ndarray, "vectors sources"]
) -> Bool[np.ndarray, "vectors nets"]:
    """Gates have no delay here, so these are the settled values."""
    vectors, sources = source_bits.shape
    if sources != netlist.sources:
        raise ValueError(f"the netlist has {netlist.sources} sources, and {sources} were given")
    # A net is one long integer with a bit for each vector: its operations cost less than a NumPy call.
    packed = np.packbits(source_bits.T, axis=1, bitorder="little")
    nets = [int.from_bytes(row.tobytes(), "little") for row in packed]
    ones = (1 << vectors) - 1
    for index, pins in zip(netlist.cells.tolist(), netlist.inputs.tolist(), strict=True):
        cell = library.cells[index]
        nets.append(_evaluate(cell.function, [nets[net] for net in pins[: len(cell.inputs)]], ones))
    size = packed.shape[1]
    rows = np.frombuffer(b"".join(net.to_bytes(size, "little") for net in nets), np.uint8)
    return np.unpackbits(rows.reshape(len(nets), size), axis=1, count=vectors, bitorder="little").view(bool).T


def _evaluate(function: int, inputs: list[int], ones: int) -> int:
    """The last input chooses between the two halves of the truth table."""
    rows = 1 << len(inputs)
    if function in (0, (1 << rows) - 1):
        return ones if function else 0
    high, low = (_evaluate(half, inputs[:-1], ones) for half in divmod(function, 1 << rows // 2))
    return low ^ (inputs[-1] & (low ^ high))
