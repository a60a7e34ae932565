"""The algebra of prefix circuits: each way to compute a signal from its neighbours with one gate.

A node spans columns msb to lsb, and is split so that its upper parent spans msb to k. An output, and an AND
of a bit with its carry, count as spanning their column to 0, split at that column.
"""

import inspect
from collections.abc import Callable
from typing import NamedTuple

from jigwork.tasks.circuits.config import Kind
from jigwork.tasks.circuits.engine.labels import W00, W01, W10, W11, A, B, G, H, P, S, X

MSB, LSB, SPLIT, BELOW, ZERO = range(5)
SLOTS = {
    "a": (A, MSB, MSB),
    "b": (B, MSB, MSB),
    "x": (X, MSB, MSB),
    "g": (G, MSB, SPLIT),
    "p": (P, MSB, SPLIT),
    "gl": (G, BELOW, LSB),
    "pl": (P, BELOW, LSB),
    "al": (A, LSB, LSB),
    "bl": (B, LSB, LSB),
    "xl": (X, LSB, LSB),
    "h": (H, MSB, LSB),
    "own": (P, MSB, ZERO),
    "w00": (W00, MSB, ZERO),
    "w01": (W01, MSB, ZERO),
    "w10": (W10, MSB, ZERO),
    "w11": (W11, MSB, ZERO),
}
"""The signals that a form may read, each with its kind and the ends of its span."""
LATE = ("gl", "h", "w00", "w01", "w10", "w11")
"""They tend to arrive last, and so start on a cell's fastest pin."""

LEAF, UPPER_LEAF, LOWER_LEAF, CARRY = 1, 2, 4, 8
"""A context's flags: the span is one column; so is its upper parent's; its lower parent's; it ends at 0."""


class Form(NamedTuple):
    """The names of the function's arguments are its slots. It works on truth tables, bit by bit."""

    kind: int
    context: int
    function: Callable[..., int]

    @property
    def slots(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    def holds_in(self, context: int) -> bool:
        return context & (self.context | LEAF) == self.context


def _forms(kind: int, context: int, *functions: Callable[..., int]) -> list[Form]:
    return [Form(kind, context, function) for function in functions]


_ADDER = [
    *_forms(G, LEAF, lambda a, b: a & b),
    *_forms(P, LEAF, lambda a, b: a | b),
    *_forms(
        X,
        LEAF,
        lambda a, b: a ^ b,
        lambda p, g: p & ~g,
        lambda a, b, g: (a | b) & ~g,
        lambda a, b, p: p & ~(a & b),
    ),
    *_forms(G, 0, lambda g, p, gl: g | p & gl, lambda g, h: g | h),
    *_forms(
        G,
        UPPER_LEAF,
        lambda g, x, gl: g | x & gl,
        lambda p, g, gl: p & (g | gl),
        lambda p, x, gl: p & (~x | gl),
        lambda a, b, p, gl: a & b | p & gl,
        lambda a, b, x, gl: a & b | x & gl,
        lambda a, b, g, gl: (a | b) & (g | gl),
        lambda a, b, x, gl: (a | b) & (~x | gl),
        lambda a, b, gl: a & b | (a | b) & gl,
        lambda a, b, h: a & b | h,
    ),
    *_forms(
        G,
        UPPER_LEAF | CARRY,
        lambda g, w11: g | w11,
        lambda a, b, w11: a & b | w11,
        lambda p, w10: p & ~w10,
        lambda a, b, w10: (a | b) & ~w10,
    ),
    *_forms(H, 0, lambda p, gl: p & gl),
    *_forms(H, UPPER_LEAF, lambda x, gl: x & gl, lambda a, b, gl: (a | b) & gl),
    *_forms(P, 0, lambda p, pl: p & pl),
    *_forms(P, UPPER_LEAF, lambda x, pl: x & pl, lambda a, b, pl: (a | b) & pl),
    *_forms(P, LOWER_LEAF, lambda p, xl: p & xl, lambda p, al, bl: p & (al | bl)),
    *_forms(
        P,
        UPPER_LEAF | LOWER_LEAF,
        lambda x, xl: x & xl,
        lambda a, b, al, bl: (a | b) & (al | bl),
    ),
    *_forms(W00, UPPER_LEAF | CARRY, lambda x, gl: ~x & ~gl),
    *_forms(W01, UPPER_LEAF | CARRY, lambda x, gl: ~x & gl),
    *_forms(W10, UPPER_LEAF | CARRY, lambda x, gl: x & ~gl),
    *_forms(W11, UPPER_LEAF | CARRY, lambda x, gl: x & gl),
    *_forms(
        S,
        UPPER_LEAF | CARRY,
        lambda x, gl: x ^ gl,
        lambda x, gl, w11: (x | gl) & ~w11,
        lambda x, gl, w00: ~(x & gl) & ~w00,
        lambda x, gl, w10: w10 | ~x & gl,
        lambda x, gl, w01: w01 | x & ~gl,
        lambda w01, w10: w01 | w10,
    ),
]
_CONJUNCTION = _forms(P, 0, lambda p, pl: p & pl)
_INCREMENTER = [
    *_CONJUNCTION,
    *_forms(W00, UPPER_LEAF | CARRY, lambda p, pl: ~p & ~pl),
    *_forms(W01, UPPER_LEAF | CARRY, lambda p, pl: ~p & pl),
    *_forms(W10, UPPER_LEAF | CARRY, lambda p, pl: p & ~pl),
    *_forms(
        S,
        UPPER_LEAF | CARRY,
        lambda p, pl: p ^ pl,
        lambda p, pl, own: (p | pl) & ~own,
        lambda own, w00: ~own & ~w00,
        lambda p, pl, w00: ~(p & pl) & ~w00,
        lambda p, pl, w10: w10 | ~p & pl,
        lambda p, pl, w01: w01 | p & ~pl,
        lambda w01, w10: w01 | w10,
    ),
]
_ENCODER = [
    *_CONJUNCTION,
    *_forms(S, LEAF, lambda p: ~p),
    *_forms(S, UPPER_LEAF | CARRY, lambda p, pl: ~p & pl),
]

FORMS: dict[Kind, list[Form]] = {"adder": _ADDER, "incrementer": _INCREMENTER, "priority_encoder": _ENCODER}
"""The incrementer's one-bit P is its input, and the priority encoder's is the inverse of its input."""
