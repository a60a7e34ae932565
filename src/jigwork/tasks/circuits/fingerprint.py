"""What a cached result depends on, with no path in it, so that a run that is moved keeps its cache."""

import hashlib
from functools import cache
from pathlib import Path

from jigwork.pool.keys import digest
from jigwork.tasks.circuits import verilog
from jigwork.tasks.circuits.problem import Problem


def fingerprint(problem: Problem) -> str:
    library = problem.library
    around = verilog.surround_netlist(problem) if problem.surround else None
    cells = [cell.name for cell in library.cells]
    return digest([tuple(problem.circuit), library.text, cells, verilog.constraints(problem), around]).hex()


@cache
def code_version(*patterns: str) -> str:
    """Changes with these source files of this package."""
    files = sorted(file for pattern in patterns for file in Path(__file__).parent.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
