"""The syntax of a Liberty file: nested groups of attributes.

One pass pairs the braces. A group's statements are read only when it is asked about, since most of a real
library (flip-flops, current sources, noise) is never needed.
"""

import math
import re
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jigwork.core.errors import InputError

MAX_DEPTH = 64
"""Of groups in groups. Real libraries reach about 7."""
MAX_GROUPS = 5_000_000

# Nothing here backtracks, so matching stays linear on any text.
_STRING = r'"(?>[^"]*+(?:(?<=\\)"[^"]*+)*)"'
_COMMENT = r"(?>/\*.*?\*/|//[^\n]*+)"
_GAP = rf"(?>(?:[\s\\]++|{_COMMENT})*)"
_WORD = r'(?>(?:[^\s\\;:{}"/]++|/(?![*/]))+)'
_BARE = rf"(?>{_WORD}(?:[ \t]++(?!\w++\s*+[:(]){_WORD})*)"
_ARGUMENTS = rf'(?>(?:[^(){{}}"/]++|{_STRING}|{_COMMENT}|/)*)'
_BRACE = re.compile(rf'(?>(?:[^{{}}"/]++|{_STRING}|{_COMMENT}|/(?!\*))*)(.?)', re.DOTALL)
_STATEMENT = re.compile(
    rf"(?>(?:[\s\\;]++|{_COMMENT})*)"
    rf"(?:([\w.]++){_GAP}(?::{_GAP}({_STRING}|{_BARE})|\(({_ARGUMENTS})\){_GAP}(\{{)?))?",
    re.DOTALL,
)
_ARGUMENT = re.compile(rf'{_COMMENT}|({_STRING}|(?:[^\s\\,"/]++|/(?![*/]))+)', re.DOTALL)
_OPENING = re.compile(rf"{_GAP}(?=(library{_GAP}\()?)", re.DOTALL)
_SEPARATORS = str.maketrans('",\\', "   ")


class Source(NamedTuple):
    """A file's text, and where each opening brace is closed."""

    label: str
    text: str
    closings: dict[int, int]

    def excerpt(self, at: int) -> str:
        return repr(self.text[at : at + 40].partition("\n")[0]) if at < len(self.text) else "nothing"

    def error(self, at: int, cause: str) -> InputError:
        line = self.text.count("\n", 0, at) + 1
        return InputError(f"{self.label}, line {line}: {cause}")


class Attribute(NamedTuple):
    """`name : value` or `name (value, ...)`, with the value as it was written."""

    source: Source
    at: int
    name: str
    written: str

    @property
    def text(self) -> str:
        return _unquoted(self.written)

    @property
    def arguments(self) -> list[str]:
        return [_unquoted(word) for word in _ARGUMENT.findall(self.written) if word]

    def numbers(self) -> np.ndarray:
        written = " ".join(self.arguments) if "/" in self.written else self.written  # without comments
        words = written.translate(_SEPARATORS).split()
        with suppress(ValueError):
            if words and np.isfinite(numbers := np.array(words, dtype=float)).all():
                return numbers
        wrong = next((word for word in words if not _is_number(word)), "")
        raise self.error(f"'{wrong[:40]}' is not a number")

    def number(self) -> float:
        if not _is_number(text := self.text):
            raise self.error(f"'{text[:40]}' is not a number")
        return float(text)

    def error(self, cause: str) -> InputError:
        return self.source.error(self.at, f"{self.name}: {cause}")


class Group:
    """`kind (names) { ... }`. Of an attribute given twice, the last counts."""

    def __init__(self, head: Attribute, start: int, end: int) -> None:
        self.head, self._start, self._end = head, start, end

    @property
    def name(self) -> str:
        return " ".join(self.head.arguments)

    def groups(self, *kinds: str) -> list["Group"]:
        return [group for kind in kinds for group in self._statements[1].get(kind, ())]

    def attributes(self, name: str) -> list[Attribute]:
        return self._statements[0].get(name, [])

    def get(self, name: str) -> Attribute | None:
        found = self._statements[0].get(name)
        return found[-1] if found else None

    def text(self, name: str, default: str = "") -> str:
        return found.text if (found := self.get(name)) else default

    def number(self, name: str, default: float) -> float:
        return found.number() if (found := self.get(name)) else default

    def default(self, kind: str) -> "Group | None":
        """The group that the attribute `default_<kind>` names."""
        name = self.text(f"default_{kind}")
        return next((group for group in self.groups(kind) if group.name == name), None)

    def is_set(self, name: str) -> bool:
        return self.text(name, "false").lower() != "false"

    def error(self, cause: str) -> InputError:
        return self.head.source.error(self.head.at, f"{self.head.name} ({self.name[:80]}): {cause}")

    def forget(self) -> None:
        """Drop what has been read. Kept for every cell, it makes the garbage collector double the time."""
        vars(self).pop("_statements", None)

    @cached_property
    def _statements(self) -> tuple[dict[str, list[Attribute]], dict[str, list["Group"]]]:
        source, at = self.head.source, self._start
        attributes: dict[str, list[Attribute]] = {}
        groups: dict[str, list[Group]] = {}
        while (match := _STATEMENT.match(source.text, at, self._end)) and match[1]:
            name, value, arguments, brace = match.groups()
            found, at = Attribute(source, match.start(1), name, value or arguments), match.end()
            if name == "include_file":
                raise found.error("other files are not followed; put that file's text in place of this line")
            if brace:
                groups.setdefault(name, []).append(Group(found, at, source.closings[at]))
                at = source.closings[at] + 1
            else:
                attributes.setdefault(name, []).append(found)
        if match and (at := match.end()) < self._end:
            raise source.error(
                at, f"cannot read {source.excerpt(at)}; expected 'name : value;' or 'name (values)'"
            )
        return attributes, groups


def parse(text: str, label: str) -> Group:
    """The library's group. `label` names the file in errors."""
    source = Source(label, text, {})
    if (opening := _OPENING.match(text)) and not opening[1]:
        raise source.error(
            opening.end(),
            f"expected 'library (NAME)' and found {source.excerpt(opening.end())}, so this is not a Liberty "
            "file, or is cut short; give the cell library's .lib file, as UTF-8 text or gzipped",
        )
    _pair_braces(source)
    libraries = Group(Attribute(source, 0, "file", ""), 0, len(text)).groups("library")
    if not libraries:
        raise source.error(0, "'library (NAME)' is not followed by '{'")
    if len(libraries) > 1:
        raise libraries[1].error(
            "the file holds a second library; move its templates and cells into the first"
        )
    return libraries[0]


def _pair_braces(source: Source) -> None:
    opened: list[int] = []
    for match in _BRACE.finditer(source.text):
        at, mark = match.start(1), match[1]
        if mark == "{":
            opened.append(at + 1)
            if len(opened) > MAX_DEPTH:
                raise source.error(at, f"groups are nested more than {MAX_DEPTH} deep; is a '}}' missing?")
        elif mark == "}":
            if not opened:
                raise source.error(at, "this '}' closes nothing; there is one too many here or above")
            source.closings[opened.pop()] = at
            if len(source.closings) > MAX_GROUPS:
                raise source.error(at, f"more than {MAX_GROUPS:,} groups; give the library's NLDM version")
        elif mark or opened or not source.closings:
            what = {'"': "quotation", "/": "comment", "": "group"}[mark]
            raise source.error(
                at if mark or not opened else opened[-1],
                f"the {what} that opens here is never closed, so the file is cut short or damaged; "
                "copy or download it again",
            )


def _unquoted(written: str) -> str:
    return written.strip().removeprefix('"').removesuffix('"').replace("\\\n", "").strip()


def _is_number(word: str) -> bool:
    try:
        return math.isfinite(float(word))
    except ValueError:
        return False
