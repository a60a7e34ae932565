"""Runs ours and the peer in turn, and prints a row for each benchmark."""

import argparse
import json

from rich.console import Console
from rich.table import Table

from benchmarks import circuits, docking, gym, pool
from benchmarks.compiler import inlining, regalloc
from benchmarks.physics import assembly, race

BENCHMARKS = circuits.BENCHMARKS | docking.BENCHMARKS | gym.BENCHMARKS | pool.BENCHMARKS | race.BENCHMARKS
BENCHMARKS |= {"inlining.compile_time": inlining.compile_time, "regalloc.instructions": regalloc.instructions}
BENCHMARKS |= {"assembly.step": assembly.step}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="+", choices=BENCHMARKS, metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--json", action="store_true", help="print the rows as a list")
    options = parser.parse_args()
    rows = [{"name": name, **BENCHMARKS[name]()._asdict()} for name in options.names]
    if options.json:
        print(json.dumps(rows))
        return
    table = Table(*rows[0])
    for row in rows:
        table.add_row(
            *(
                f"{cell:,.{2 if cell < 10 else 1}f}" if isinstance(cell, float) else cell
                for cell in row.values()
            )
        )
    Console().print(table)


main()
