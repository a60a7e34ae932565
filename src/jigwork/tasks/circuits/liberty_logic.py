"""Liberty's Boolean expressions, to and from truth tables (as in `Cell.function`)."""

import re
from collections.abc import Mapping, Sequence

MAX_BRACKETS = 100
_TOKEN = re.compile(r"""[!'^*&+|()]|[^\s\\"!'^*&+|()]+""")
_ENDS_PRODUCT = ("+", "|", ")", "")


def always(inputs: int) -> int:
    """The truth table of 1."""
    return (1 << (1 << inputs)) - 1


def variables(names: Sequence[str]) -> dict[str, int]:
    """The truth table of each input."""
    rows = range(1 << len(names))
    return {name: sum(1 << row for row in rows if row >> k & 1) for k, name in enumerate(names)}


def truth_table(expression: str, known: Mapping[str, int], inputs: int) -> int:
    """Raises KeyError for a name that is not `known`, and ValueError for bad syntax.

    NOT binds tightest, then XOR (unlike in C), then AND, which a space also means, then OR.
    """
    one = always(inputs)
    values = {"0": 0, "1": one, **known}
    ahead = ["", *reversed(_TOKEN.findall(expression))]

    def takes(*marks: str) -> bool:
        return ahead[-1] in marks and bool(ahead.pop())

    def operand(depth: int) -> int:
        flip = 0
        while takes("!"):
            flip ^= one
        if takes("("):
            if depth == MAX_BRACKETS:
                raise ValueError(f"brackets are nested more than {MAX_BRACKETS} deep")
            value = total(depth + 1)
            if not takes(")"):
                raise ValueError("a ')' is missing")
        elif ahead[-1] in (*_ENDS_PRODUCT, "'", "^", "*", "&"):
            raise ValueError("a pin's name is missing")
        else:
            value = values[ahead.pop()]
        while takes("'"):
            flip ^= one
        return value ^ flip

    def parity(depth: int) -> int:
        value = operand(depth)
        while takes("^"):
            value ^= operand(depth)
        return value

    def product(depth: int) -> int:
        value = parity(depth)
        while takes("*", "&") or ahead[-1] not in _ENDS_PRODUCT:
            value &= parity(depth)
        return value

    def total(depth: int) -> int:
        value = product(depth)
        while takes("+", "|"):
            value |= product(depth)
        return value

    result = total(0)
    if ahead[-1]:
        raise ValueError("a '(' is missing")
    return result


def expression(function: int, names: Sequence[str]) -> str:
    """A sum of products, one for each row that is 1."""
    rows = (row for row in range(1 << len(names)) if function >> row & 1)
    products = ("&".join("!" * (1 - (row >> k & 1)) + name for k, name in enumerate(names)) for row in rows)
    return " | ".join(f"({product})" for product in products) or "0"


def senses(function: int, pin: int, inputs: int) -> tuple[bool, ...]:
    """Whether the output inverts an edge of the pin: False, True, both (as in XOR) or neither."""
    lows = (row for row in range(1 << inputs) if not row >> pin & 1)
    pairs = {(function >> row & 1, function >> (row | 1 << pin) & 1) for row in lows}
    return tuple(inverts for inverts, pair in ((False, (0, 1)), (True, (1, 0))) if pair in pairs)
