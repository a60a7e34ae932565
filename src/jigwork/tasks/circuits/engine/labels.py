"""What a net computes, as one number: a kind, a span of columns, and whether it is inverted.

Runs store labels, so the numbers are part of their format.
"""

from jigwork.tasks.circuits.engine.kernel import kernel

A, B, G, P, X, H, S, W00, W01, W10, W11 = range(11)
"""The operands' bits; generate; propagate; a ^ b; the upper parent's P and the lower's G; an output; and
the four ANDs of a bit's X (the first digit) and its carry in (the second), each true at 1 or at 0.

One bit's P is a | b. A longer span's may take either value where the span generates.
"""
KINDS = 11
SPAN = 130
LABELS = 2 * KINDS * SPAN * SPAN
NO_LABEL = -1


@kernel
def label_of(kind: int, msb: int, lsb: int) -> int:
    """Its lowest bit is set to invert it."""
    return 2 * ((kind * SPAN + msb) * SPAN + lsb)


@kernel
def parts(label: int) -> tuple[int, int, int]:
    """The kind, msb and lsb."""
    row, lsb = divmod(label >> 1, SPAN)
    kind, msb = divmod(row, SPAN)
    return kind, msb, lsb
