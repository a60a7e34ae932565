"""Says where in a user's code something went wrong. Every worker imports this, so it imports little."""

import os
from collections.abc import Sequence

_JIGWORK = os.path.dirname(os.path.dirname(__file__)) + os.sep  # noqa: PTH120 (pathlib is slow to import)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep  # noqa: PTH120
_CHILD = f"{_JIGWORK}pool{os.sep}child.py"


def blame(frames: Sequence[tuple[str, int]]) -> str:
    """' at file:line' for the user's deepest frame, or else the deepest. `frames` begin with the deepest."""
    frames = [(file, line) for file, line in frames if not file.startswith(("<frozen", _CHILD))]
    users = [
        (file, line)
        for file, line in frames
        if not file.startswith((_JIGWORK, _STANDARD_LIBRARY))
        and not any(folder in file for folder in ("site-packages", "dist-packages"))
    ]
    return " at {}:{}".format(*(users or frames)[0]) if frames else ""


def describe(error: BaseException) -> str:
    """'raised ValueError at file:line: message', on one line."""
    frames, trace = [], error.__traceback__
    while trace:
        frames.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    message = " ".join(str(error).split())
    return f"raised {type(error).__name__}{blame(frames[::-1])}{': ' if message else ''}{message:.1000}"
