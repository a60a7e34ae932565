"""Values as people type them and read them."""

import ast
import json
import tomllib
import warnings
from contextlib import suppress
from typing import Any


def read_value(text: str) -> Any:
    """A value of Python's or of TOML's, or else plain text."""
    with (
        suppress(ValueError, TypeError, SyntaxError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(text)
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    return text


def show_value(value: Any) -> str:
    """A setting's value for a table or a label."""
    if isinstance(value, float):
        return f"{value:.6g}"
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def printable(text: object) -> str:
    """`text` on one line, with what a terminal would obey, or a page could not encode, spelt out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
