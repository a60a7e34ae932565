"""A run's designs as a folder of Verilog. Nothing is written until every design is proved."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

from jigwork.core.contracts import Saved
from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.export.folder import require_replaceable, write_folder
from jigwork.tasks.circuits.task import CircuitsTask

if TYPE_CHECKING:
    from jigwork.tasks.circuits.designs import Design

SIZE_WEIGHT = 0.5
"""The importance of delay when the graph with the fewest nodes is put into cells."""


def export_verilog(saved: Saved, run: Run, out: Path) -> None:
    """`out` is a new or empty folder, or an earlier export that nobody has changed."""
    task = run.task()
    if not isinstance(task, CircuitsTask):
        raise InputError(f"{run.name}: --to verilog is for circuits, and this is a run of {run.config.task}")
    require_replaceable(out)
    problem = task.problem
    from jigwork.tasks.circuits import graphs, verilog
    from jigwork.tasks.circuits.power import estimate_power
    from jigwork.tasks.circuits.proof import prove

    designs, files, entries = _designs(saved, run, task), {}, []
    for number, design in enumerate(designs):
        assert design.netlist
        stem = f"{problem.circuit.kind}_{number:0{max(2, len(str(len(designs) - 1)))}d}"
        gates, portable = f"{stem}.v", f"portable/{stem}.v"
        files[gates] = verilog.gate_netlist(problem, design.netlist)
        files[portable] = verilog.portable(problem.circuit, design.graph)
        entries.append(
            {"file": gates, "area": float(design.area), "delay_ns": float(design.delay), "portable": portable}
            | {"nodes": graphs.nodes(design.graph), "depth": graphs.depth(design.graph)}
            | estimate_power(problem, design.netlist)._asdict()
        )
    # Neighbours on a front often differ only in their sizing, and then share their portable text.
    distinct = {text: name for name, text in files.items()}
    prove(problem, list(distinct), list(distinct.values()))
    files |= {
        "front.json": json.dumps(entries, indent=2) + "\n",
        "constraints.sdc": verilog.constraints(problem),
    }
    if problem.library.is_generic:
        files["generic.lib"] = problem.library.text
    if problem.surround:
        files["surround.v"] = verilog.surround_netlist(problem)
    write_folder(out, {name: text.encode() for name, text in files.items()})


def _designs(saved: Saved, run: Run, task: CircuitsTask) -> list[Design]:
    from jigwork.tasks.circuits.judging import final_fronts, found, smallest

    if not task.is_size:
        return final_fronts(saved, run, task.evaluator).ours
    best = smallest(found(saved, run, None))
    return task.evaluator.judge([task.evaluator.design(best.graph, SIZE_WEIGHT, best.origin)])


export_verilog.writes_folder = export_verilog.takes_designs = True  # type: ignore[attr-defined]
