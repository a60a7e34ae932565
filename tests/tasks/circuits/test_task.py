"""`train`, `eval` and `export` of circuits, from end to end."""

import gzip
import json
import shutil
import subprocess
import sys

import pytest

import jigwork
from jigwork.core.errors import InputError, JigworkError
from jigwork.core.runs import Run
from jigwork.learn.designs import load_designs
from jigwork.tasks.circuits import CircuitsConfig, verilog
from jigwork.tasks.circuits.liberty import load_library
from jigwork.tasks.circuits.task import CircuitsTask

STEPS = 400
SURROUND = """
`include "../defines.vh"
module top (input [`TOP:0] x, y, input flip, output [`TOP + 1:0] z);
  adder inner (.a(x), .b(y ^ {4{flip}}), .sum(z));
endmodule
"""


def train(out, settings=None, **options):
    options = {"steps": STEPS, "quiet": True} | options
    return jigwork.train("circuits", {"width": 4} | (settings or {}), out=out, **options)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def python(code, *arguments):
    script = f"import sys\nfrom jigwork.cli.main import main\n{code}"
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    return jigwork.export_run(run, "verilog", tmp_path_factory.mktemp("export"))


def test_the_same_seed_and_steps_give_the_same_designs_across_a_resume(run, tmp_path):
    stopped = train(tmp_path, minutes=1e-9)
    assert load_designs(stopped)[1]["step"] < STEPS
    these, those = (load_designs(each)[0] for each in (jigwork.resume(stopped, quiet=True), run))
    assert these.notes["front"] == those.notes["front"]
    assert all((these.arrays[name] == array).all() for name, array in those.arrays.items())


def test_eval_describes_exactly_what_is_exported(run, exported, cli):
    status, out, said = cli("eval", run.folder, "--json")
    assert status == 0 and "generic" in said and "no placement" in said
    summary, front = json.loads(out), json.loads((exported / "front.json").read_text())
    ours = summary["policy"]
    assert ours.keys() == summary["baseline"].keys() == {metric.name for metric in run.task().metrics}
    assert ours["designs"] == summary["episodes"] == len(front) > 1
    assert (ours["fastest_ns"], ours["energy_pj"]) == (front[0]["delay_ns"], front[0]["energy_pj"])
    assert ours["smallest_area"] == front[-1]["area"]
    assert ours["least_area_saved_vs_classic"] >= 0
    page = (run.reports / "circuits-adder-4.html").read_text()
    assert all(word in page for word in ("Kogge-Stone", "The fast end", "The search", "no real process"))
    assert ">*{" not in page  # a plot's style rule would hide the graphs' nodes


def test_an_export_is_a_front_whose_areas_are_those_of_its_files(exported):
    front, files = json.loads((exported / "front.json").read_text()), contents(exported)
    designs = {entry[kind] for entry in front for kind in ("file", "portable")}
    assert files.keys() == designs | {"front.json", "constraints.sdc", "generic.lib", ".jigwork-export"}
    delays, areas = ([entry[name] for entry in front] for name in ("delay_ns", "area"))
    assert delays == sorted(set(delays)) and areas == sorted(set(areas), reverse=True)
    cells = {cell.name: cell.area for cell in load_library(exported / "generic.lib").cells}
    for entry in front:
        words = files[entry["file"]].decode().split()
        assert sum(cells.get(word, 0) for word in words) == pytest.approx(entry["area"])


def test_a_design_that_fails_its_proof_stops_the_whole_export(run, exported, tmp_path, monkeypatch):
    earlier, written = shutil.copytree(exported, tmp_path / "out"), verilog.gate_netlist
    last = json.loads((exported / "front.json").read_text())[-1]["file"]

    def miswired(problem, netlist):
        text = written(problem, netlist)
        return text.replace("(a[1])", "(a[2])", 1) if text == (exported / last).read_text() else text

    monkeypatch.setattr("jigwork.tasks.circuits.opensta.is_installed", bool)
    monkeypatch.setattr(verilog, "gate_netlist", miswired)
    with pytest.raises(JigworkError, match=r"the proof failed for adder_\d+\.v: "):
        jigwork.export_run(run, "verilog", earlier)
    assert list(tmp_path.iterdir()) == [earlier] and contents(earlier) == contents(exported)


def test_the_fewest_nodes_replace_an_earlier_export_but_not_a_users_file(exported, tmp_path, cli):
    out, folder = shutil.copytree(exported, tmp_path / "out"), tmp_path / "run"
    assert (
        cli("train", "circuits", "--width", 8, "--objective", "size", "--depth", 5, "--out", folder)[0] == 0
    )
    _, printed, said = cli("eval", folder, "--json")
    assert json.loads(printed)["policy"] == {"nodes_saved": 2, "nodes": 9, "depth": 5}
    assert json.loads(printed)["baseline"]["nodes"] == 11 and "fewer than 9 nodes" in said

    jigwork.export_run(folder, "verilog", out)
    (entry,) = json.loads((out / "front.json").read_text())
    assert entry["nodes"] == 9 and {name for name in contents(out) if ".v" in name} == {
        entry["file"],
        entry["portable"],
    }
    (out / "mine.tcl").write_text("mine")
    before = contents(out)
    with pytest.raises(InputError, match="did not write"):
        jigwork.export_run(folder, "verilog", out)
    assert contents(out) == before


def test_a_run_keeps_its_library_and_surround_and_can_be_moved(tmp_path):
    (source := tmp_path / "source" / "rtl").mkdir(parents=True)
    (source / "my.lib.gz").write_bytes(gzip.compress(load_library(None).text.encode()))
    (source / "top.v").write_text(SURROUND)
    (source.parent / "defines.vh").write_text("`define TOP 3\n")
    train(tmp_path / "run", {"liberty": source / "my.lib.gz", "surround": source / "top.v"}, steps=1)
    shutil.rmtree(source.parent)
    moved = Run.open((tmp_path / "run").rename(tmp_path / "moved"))
    files = contents(jigwork.export_run(moved, "verilog", tmp_path / "out"))
    assert b"module top" in files["surround.v"] and "generic.lib" not in files
    assert "generic" not in moved.task().remarks()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train circuits --liberty BAD --out NEW", "bad.txt"),
        ("train circuits --objective size --liberty BAD --out NEW", "bad.txt"),
        ("train circuits --surround BAD --out NEW", "bad.txt"),
        ("train circuits --driving-cell nothing --out NEW", "driving_cell"),
        ("train circuits --objective size --learner dqn --out NEW", "a search of its own"),
        ("eval RUN --width 8", "width differs"),
        ("eval RUN --liberty BAD", "liberty differs"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(words, cause, run, tmp_path, cli):
    places = {"BAD": tmp_path / "bad.txt", "NEW": tmp_path / "new", "RUN": run.folder}
    places["BAD"].write_text("library (cut) { cell (short")
    status, _, said = cli(*(places.get(word, word) for word in words.split()))
    assert status == 2 and cause in said and not places["NEW"].exists()


def test_without_the_extra_there_is_help_and_the_install_command(run, tmp_path):
    hide = "sys.modules.update(numba=None, pyosys=None, jax=None)\nmain(sys.argv[1:])"
    assert "--liberty" in python(hide, "train", "circuits", "--help").stdout
    for words in (("train", "circuits"), ("export", run.folder, "--to", "verilog")):
        done = python(hide, *words, "--out", tmp_path / "new")
        assert done.returncode == 2 and 'pip install ".[circuits]"' in done.stderr
    assert not any(tmp_path.iterdir())


def test_eval_and_export_load_no_jax(run, tmp_path):
    code = "main(['eval', sys.argv[1]])\nmain(['export', *sys.argv[1:]])\nassert 'jax' not in sys.modules"
    done = python(code, run.folder, "--to", "verilog", "--out", tmp_path)
    assert done.returncode == 0, done.stderr


def test_only_the_builtin_evaluator_works_inline():
    assert CircuitsTask(CircuitsConfig()).defaults("dqn")["pool"] == {"workers": 0}
    assert "pool" not in CircuitsTask(CircuitsConfig(evaluator="abc")).defaults("dqn")
