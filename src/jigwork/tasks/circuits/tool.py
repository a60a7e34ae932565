"""The baseline: the plain operator through Yosys and ABC, tuned as a designer who knows them would.

Every adder architecture of Yosys is mapped to the whole library in several ways, and the promising results
are buffered and sized for a sweep of delay targets. The logic is not rewritten first: ABC's scripts for
that erase the architecture, and gave no better design.
"""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy

from jigwork.core.errors import JigworkError
from jigwork.core.files import write_file
from jigwork.pool.keys import digest
from jigwork.tasks.circuits import verilog
from jigwork.tasks.circuits.cell_mapper import CellMapper
from jigwork.tasks.circuits.designs import Design, pack, pareto, unpack
from jigwork.tasks.circuits.fingerprint import code_version, fingerprint
from jigwork.tasks.circuits.netlist import Circuit, Netlist, bits
from jigwork.tasks.circuits.problem import Problem
from jigwork.tasks.circuits.programs import last_lines, workspace, yosys, yosys_version
from jigwork.tasks.circuits.timing import time_netlist

ARCHITECTURES = {
    "Brent-Kung": "+/techmap.v",
    "Sklansky": "+/choices/sklansky.v",
    "Kogge-Stone": "+/choices/kogge-stone.v",
    "Han-Carlson": "+/choices/han-carlson.v",
    "ripple": "ripple.v",
}
"""The file that gives Yosys each one's carry logic."""
MAPPINGS = (
    # The order matters: &nf counts levels until the first `map` has given the cells their delays.
    "&get -n; &nf -R 10; &put",
    "&get -n; &nf -R 1000; &put",
    "&get -n; &dch; &nf -R 10; &put",
    "amap -m",
    "dch; amap -m -Q 0.1",
    "map -G 100",
    "map -G 250 -f",
    "dch; map -G 250 -f",
    "dch; map -G 250",
    "map -G 250",
    "&get -n; &nf -K 3; &put",
    "&get -n; &nf -K 3 -R 30; &put",
)
"""Each of these gave points of the front for sky130 or osu018. `dch` only adds choices to the structure."""
FANOUTS = 4, 6, 10
SLOWDOWNS = 1.04, 1.1, 1.2, 1.4
PROMISING = 1.06
"""A mapping is swept unless, after one sizing, another is better by this factor in both area and delay."""

_RIPPLE = """
(* techmap_celltype = "$lcu" *)
module _80_ripple #(parameter WIDTH = 1) (input [WIDTH-1:0] P, G, input CI, output [WIDTH-1:0] CO);
  wire [WIDTH:0] carry = {CO, CI};
  assign CO = G | (P & carry[WIDTH-1:0]);
endmodule
"""


def tool_designs(problem: Problem, cache: Path | None) -> list[Design]:
    """The tool's front by our own timer, fastest first. Graphs are empty, and origins name architectures."""
    if cache is None:
        return _tuned(problem)
    key = digest([fingerprint(problem), yosys_version(), code_version("tool.py", "cell_mapper.py")])
    path = Path(cache) / f"tool-{key.hex()[:32]}.safetensors"
    with suppress(OSError, safetensors.SafetensorError), safetensors.safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        kept = unpack(arrays, json.loads(file.metadata()["notes"]), "tool", problem.library)
        return pareto(_timed(problem, design.netlist, design.origin) for design in kept if design.netlist)
    designs = _tuned(problem)
    arrays, notes = pack(designs, "tool", problem.library)
    with suppress(JigworkError):  # a run that is read-only can still be judged
        write_file(path, safetensors.numpy.save(arrays, {"notes": json.dumps(notes)}))
    return designs


def _tuned(problem: Problem) -> list[Design]:
    logic, timing = _elaborated(problem.circuit), ""
    mapper = CellMapper(problem.library, problem.driver, problem.output_load, problem.wire_load)
    trials: list[tuple[Design, Design]] = []
    with mapper.abc:
        for mapping in MAPPINGS:
            for name, blif in logic.items():
                mapped, _ = mapper.apply(
                    f"strash; {mapping}", blif.replace("\n.names", f"{timing}\n.names", 1)
                )
                timing = timing or _arrivals(problem, mapped)
                trials.append(
                    (_timed(problem, mapped, name), _timed(problem, mapper.sweep(mapped, ())[0], name))
                )
        designs = [design for trial in trials for design in trial]
        front, swept = pareto(designs), set()
        for trial in trials:
            unsized = trial[0]
            if unsized[1:3] not in swept and any(_is_promising(design, front) for design in trial):
                swept.add(unsized[1:3])
                assert unsized.netlist
                for fanout in FANOUTS:
                    netlists = mapper.sweep(unsized.netlist, SLOWDOWNS, fanout)
                    designs += [_timed(problem, netlist, unsized.origin) for netlist in netlists]
    return pareto(designs)


def _elaborated(circuit: Circuit) -> dict[str, str]:
    """The operator's BLIF for each architecture."""
    commands = ["read_verilog operator.v; alumacc; design -save operator"]
    for name, file in ARCHITECTURES.items():
        commands.append(f"design -load operator; techmap -map {file} -map +/techmap.v")
        commands.append(f"opt_expr -fine; opt -fast; aigmap; opt_clean; write_blif {name}.blif")
    with workspace({"operator.v": verilog.operator(circuit), "ripple.v": _RIPPLE}) as folder:
        if (ended := yosys(commands, folder)).status:
            raise JigworkError(
                f"Yosys could not synthesise the plain {circuit.kind}:{last_lines(ended.output)}"
            )
        return {name: (folder / f"{name}.blif").read_text(encoding="utf-8") for name in ARCHITECTURES}


def _arrivals(problem: Problem, netlist: Netlist) -> str:
    """BLIF lines that tell `map` when each input comes, in picoseconds. ABC's sizing takes no such times."""
    times = problem.arrival
    if problem.surround:
        times = time_netlist(problem, netlist).arrival[: netlist.sources].max(axis=1)
    inputs = zip(bits(problem.circuit.inputs), 1000 * (times - times.min()), strict=True)
    return "".join(f"\n.input_arrival {bit} {time:.1f} {time:.1f}" for bit, time in inputs)


def _timed(problem: Problem, netlist: Netlist, origin: str) -> Design:
    graph = np.zeros((problem.circuit.columns,) * 2, np.uint8)
    delay = float(time_netlist(problem, netlist).delay)
    return Design(graph, netlist.area(problem.library), delay, origin, netlist)


def _is_promising(design: Design, front: list[Design]) -> bool:
    return not any(d.area * PROMISING < design.area and d.delay * PROMISING < design.delay for d in front)
