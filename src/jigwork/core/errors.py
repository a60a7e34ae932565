"""Errors that the command line shows as one message, with no traceback."""

import difflib
from collections.abc import Iterable


class JigworkError(Exception):
    """A failure whose message names the cause and what to do next."""

    exit_status = 1


class InputError(JigworkError):
    """A file, option or name given by the user is wrong."""

    exit_status = 2


class NotFiniteError(JigworkError):
    """Training met a NaN or an infinity."""


class EnvError(InputError):
    """A user's environment broke the rules of Gymnasium, or gave a NaN."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The mend for a name that is not among `known`."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from: {', '.join(names)}"
