import gzip
import math
import pickle
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jigwork.core.errors import InputError
from jigwork.tasks.circuits import liberty, liberty_syntax
from jigwork.tasks.circuits.liberty import load_library, read_library
from jigwork.tasks.circuits.liberty_writer import write_liberty
from jigwork.tasks.circuits.library import FALL, INVERTER, RISE

SMALL = Path(__file__).with_name("small.lib").read_text()
SECOND = SMALL[SMALL.index("  cell (second)") : SMALL.rindex("}")]


def edited(old, new, text=SMALL):
    assert old in text
    return text.replace(old, new, 1)


def read(text=SMALL, dont_use=()):
    return read_library(text, "my.lib", dont_use)


def with_third(old, new):
    """The small library and an edited copy of its NAND."""
    return read(edited(SECOND, SECOND + edited(old, new, SECOND).replace("second", "third")))


def edges(cell):
    return sorted((arc.pin, arc.input_edge, arc.output_edge) for arc in cell.arcs)


def test_a_small_library_is_read_as_written():
    library = read()
    inverter, nand = library.cells
    assert (library.name, library.voltage, library.is_generic, library.text) == ("small", 2, False, SMALL)
    assert library.wire_load == pytest.approx((2 + 3) * 0.001)
    assert (inverter.area, inverter.function, inverter.max_load, inverter.leakage) == (2, INVERTER, 0.25, 5)
    assert (nand.inputs, nand.output, nand.function, nand.max_load) == (("A", "B"), "Z", 0b0111, 0.5)
    assert nand.leakage == 8 / 4 + 4 * 3 / 4
    assert inverter.capacitance.tolist() == [[0.003, 0.002]]
    assert nand.capacitance.tolist() == [[0.004, 0.004]] * 2
    assert edges(nand) == [(0, RISE, FALL), (0, FALL, RISE), (1, RISE, FALL), (1, FALL, RISE)]


def test_tables_of_any_shape_and_order_are_looked_up_by_slew_then_load():
    inverter = read().cells[0]
    rise, fall = inverter.arcs
    assert [t(0.3, 0.02) for t in (rise.delay, fall.delay, rise.slew, fall.slew)] == pytest.approx(
        [0.22, 0.42, 0.6, 0.25]
    )
    assert [(e.edge, e.table(0.5, 7.0)) for e in inverter.energies] == [(RISE, 1.5), (FALL, 3)]


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("made-up", "© Müller").encode("latin-1"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace(";", "").encode(),
        lambda text: text.replace("\\", "").replace("\n", "").encode(),
        lambda text: text.replace("\\", "\\  ").replace(" : ", "\t:\\\n").encode(),
        lambda text: text.replace("{", '/* " } */ { // } "\n').encode(),
        lambda text: text.replace('", ', '", /* (a row); */ ').encode(),
        lambda text: text.replace("0.11, ", "0.11, \\\n").encode(),
        lambda text: re.sub(r"\((\w+)\)", r'("\1")', re.sub(r": ([\w.]+);", r': "\1";', text)).encode(),
        lambda text: re.sub(r': "(.*?)";', r": \1;", text).encode(),
        lambda text: text.replace('"(A B)\'"', r'"(\"A\" \"B\")' + "'\"").encode(),
        lambda text: text.replace("area", 'vih : 0.7 * VDD; note : "{"; area').encode(),
        lambda text: text.replace(
            "cell_fall (", "output_current_rise () { vector (v) { ? } } cell_fall ("
        ).encode(),
    ],
)
def test_the_spelling_of_a_file_does_not_matter(respell, tmp_path):
    (path := tmp_path / "my cells").write_bytes(respell(SMALL))
    assert write_liberty(load_library(path)) == write_liberty(read())


def test_units_are_converted():
    text = SMALL
    for old, new in {"1ns": "10ps", "(1, pf)": '(1.0, "fF")', "1V": "100mV", "1nW": "1uW"}.items():
        text = edited(old, new, text)
    library = read(text)
    cell = library.cells[0]
    assert (library.time_unit, library.load_unit, library.voltage, cell.leakage) == (0.01, 0.001, 0.2, 5000)
    found = library.wire_load, cell.capacitance[0, RISE], cell.max_load, cell.arcs[0].delay(0.003, 2e-5)
    assert found == pytest.approx((5e-6, 3e-6, 2.5e-4, 0.0022))
    assert cell.energies[1].table(0.0, 0.0) == pytest.approx(3 * 0.001 * 0.1**2)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(A B)'", "A B", [(RISE, RISE), (FALL, FALL)]),
        ("(A B)'", "A^B", [(RISE, RISE), (RISE, FALL), (FALL, RISE), (FALL, FALL)]),
        ("related_pin", "timing_sense : non_unate; related_pin", [(0, 0), (0, 1), (1, 0), (1, 1)]),
        ("related_pin", 'when : "B"; related_pin', [(RISE, FALL), (FALL, RISE)]),
        (
            "timing () {",
            'timing () { related_pin : "A"; timing_type : combinational_rise; when : "B";'
            "cell_rise (scalar) { values (1); } rise_transition (scalar) { values (1); } } timing () {",
            [(RISE, FALL), (FALL, RISE), (FALL, RISE)],
        ),
    ],
)
def test_arcs_follow_the_sense_or_else_the_function(old, new, expected):
    assert [edge[1:] for edge in edges(with_third(old, new).cells[2]) if edge[0] == 0] == expected


def test_energy_is_weighted_over_states_and_added_over_supplies():
    def group(value, more):
        return f"internal_power () {{ {more} power (scalar) {{ values ({value}); }} }}"

    caused = [(8, "A B", "VDD"), (2, "!A", "VDD"), (1, "B", "VSS")]
    output = "".join(group(v, f'related_pin : A; when : "{w}"; related_pg_pin : {s};') for v, w, s in caused)
    cell = with_third("direction : output;", f"direction : output; {output}").cells[2]
    assert [(e.pin, e.of_output, e.table(0.0, 0.0)) for e in cell.energies] == [
        (0, True, pytest.approx(5))
    ] * 2
    cell = with_third("direction : input;", "direction : input;" + group(8, 'when : "!B Z";')).cells[2]
    assert [(e.of_output, e.table(0.0, 0.0)) for e in cell.energies] == [(False, 4)] * 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(
            ("area : 3;", f"area : 3; {more}")
            for more in (
                "dont_use : true;",
                'pad_cell : "true";',
                "is_isolation_cell : true;",
                "is_level_shifter : true;",
                "always_on : true;",
                "ff (IQ, IQN) { }",
                "latch (IQ, IQN) { }",
                "pg_pin (K) { pg_type : backup_power; }",
                'pin (Q) { direction : output; function : "A"; }',
                "pin (C) { direction : input; }",
            )
        ),
        ("area : 3;", "area : 0;"),
        ("(A, B)", "(A, B, C, D, E, F, G)"),
        ("function", 'three_state : "A"; function'),
        ("(A B)'", "IQ"),
        ("(A B)'", "!A"),
        ('related_pin : "A B"', 'related_pin : "A"'),
        ("cell_fall", "other"),
        ("fall_transition", "other"),
        ("(second)", '("a; b")'),
    ],
)
def test_cells_that_cannot_be_used_are_left_out(old, new):
    assert [cell.name for cell in with_third(old, new).cells] == ["first", "second"]


@pytest.mark.parametrize("more", ["dont_use : false;", "pin (VDD) { direction : inout; }"])
def test_harmless_additions_keep_a_cell(more):
    assert with_third("area : 3;", f"area : 3; {more}").cells[2].name == "third"


def test_dont_use_removes_cells_by_name_or_pattern():
    kept = {cell.name for cell in load_library(None, ["INV_X16", "X*", "AOI2?_X1"]).cells}
    removed = {cell.name for cell in load_library(None).cells} - kept
    xors = {f"{name}2_X{strength}" for name in ("XOR", "XNOR") for strength in (1, 2, 4)}
    assert removed == {"INV_X16", "AOI21_X1", "AOI22_X1", *xors}


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("frist", "'frist' matches no cell of my.lib; did you mean 'first'"),
        ("eco", "did you mean '*eco*'"),
        ("f*", "my.lib: no usable inverter (first is removed by the dont_use pattern 'f*')"),
        ("second", "no usable two-input NAND, NOR, AND or OR (second is removed by the dont_use"),
    ],
)
def test_a_bad_dont_use_is_refused(pattern, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(dont_use=[pattern])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("library (small)", "module small", "line 2: expected 'library (NAME)' and found 'module small {'"),
        ("table_lookup", "generic_cmos", "my.lib, line 3: delay_model: 'generic_cmos' cannot be timed"),
        ("1ns", "1 fortnight", "line 4: time_unit: '1 fortnight' is not a unit such as 1ns"),
        ("1ns", "0ns", "is not a unit"),
        ('"!A"', '"A"', "no inverter among its 2 cells"),
        ("(A B)'", "A^B", "no two-input NAND, NOR, AND or OR"),
        ("area : 2;", "", "no usable inverter (first has no area)"),
        ("area : 2;", "area : 2; dont_use : true;", "(first is marked dont_use in the file)"),
        (
            "area : 2;",
            "area : 2,5;",
            "line 38: area: '2,5' is not a number; mend it, or add the cell first to",
        ),
        ("area : 2;", "area = 2;", "line 38: cannot read 'area = 2;'"),
        ("area : 2;", "area : 2; }", "closes nothing"),
        ("area : 2;", "g () {" * 100, "nested more than 64 deep"),
        (
            "nom_voltage : 2;",
            "include_file (more.lib);",
            "line 8: include_file: other files are not followed",
        ),
        ("/*", "library (other) { } /*", "holds a second library"),
        ('"!A"', '"!(A"', "line 47: function: in '!(A', a ')' is missing"),
        ("0.22", "nan", "line 53: values: 'nan' is not a number"),
        ("0.22, ", "", "5 numbers in 2 rows, and the indexes call for 2 by 3"),
        (
            '0.41", "0.32, 0.42", "',
            '0.41, 0.32", "0.42, ',
            "6 numbers in 2 rows, and the indexes call for 3 by 2",
        ),
        ("0.1, 0.3", "0.3, 0.1", "line 20: index_1: each number must be greater"),
        ("cell_rise (by_slew)", "cell_rise (lost)", "cell_rise (lost): the library has no lu_table_template"),
        ("input_net_transition", "output_net_length", "not 'output_net_length'"),
        ('index_1 ("0.01, 0.03");', "", "neither the table nor its template has index_1"),
        ('values ("0.25");', "", "the table has no values"),
        ("fanout_length (1, 2)", "fanout_length (1)", "needs a fan-out and a length"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_library_is_refused_with_the_place_and_the_cause(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(edited(old, new))


def test_a_damaged_cell_can_be_left_out():
    text = edited(SECOND, SECOND + "cell (third) { area = ; }")
    assert len(read(text, ["third"]).cells) == 2


def test_text_cut_at_any_point_is_refused():
    for end in range(SMALL.rindex("}") + 1):
        with pytest.raises(InputError, match="cut short"):
            read(SMALL[:end])


def test_gzip_cut_at_any_point_is_refused(tmp_path):
    packed, path = gzip.compress(SMALL.encode()), tmp_path / "my.lib.gz"
    for end in range(len(packed)):
        path.write_bytes(packed[:end])
        with pytest.raises(InputError, match=r"my\.lib\.gz.*cut short"):
            load_library(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_too_much_text_is_refused(pack, tmp_path, monkeypatch):
    monkeypatch.setattr(liberty, "MAX_BYTES", 10**6)
    (path := tmp_path / "my.lib").write_bytes(pack(SMALL.encode() + b" " * 10**6))
    with pytest.raises(InputError, match="more than 1 MB of text"):
        load_library(path)


def test_too_many_groups_are_refused(monkeypatch):
    monkeypatch.setattr(liberty_syntax, "MAX_GROUPS", 10)
    with pytest.raises(InputError, match="more than 10 groups"):
        read()


@pytest.mark.parametrize("name", ["missing.lib", "."])
def test_an_unreadable_path_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="cannot read the cell library"):
        load_library(tmp_path / name)


def test_a_file_is_read_again_only_when_it_has_changed(tmp_path):
    (path := tmp_path / "my.lib").write_text(SMALL)
    assert load_library(path) is load_library(path, [])
    path.write_text(edited("area : 2", "area : 2.5"))
    assert load_library(path).cells[0].area == 2.5


PIECES = st.sampled_from(["", *'{}()";:,\\\n -.0!/*é\0', "/*", "*/", "//", "1e999", "x", "pin (A) {}"])


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(SMALL)), st.integers(0, 12), PIECES), min_size=1, max_size=3))
def test_any_damage_gives_sound_cells_or_an_input_error(changes):
    text = SMALL
    for at, length, piece in changes:
        text = text[:at] + piece + text[at + length :]
    with suppress(InputError):
        for cell in read(text).cells:
            assert_sound(cell)


def assert_sound(cell):
    assert 0 < cell.area < math.inf and cell.max_load > 0
    assert {(arc.pin, arc.output_edge) for arc in cell.arcs} == set(np.ndindex(len(cell.inputs), 2))
    for slews, loads, values in [table for arc in cell.arcs for table in (arc.delay, arc.slew)]:
        assert values.shape == (len(slews), len(loads)) and min(values.shape) >= 2
        assert np.isfinite(values).all() and (np.diff(slews) > 0).all() and (np.diff(loads) > 0).all()


def test_a_real_library_has_sound_cells_that_pickle(real_liberty):
    library = load_library(real_liberty)
    assert library.voltage == 1.8
    for cell, copy in zip(library.cells, pickle.loads(pickle.dumps(library.cells)), strict=True):
        assert_sound(copy)
        assert (copy.name, copy.function, edges(copy)) == (cell.name, cell.function, edges(cell))


def test_sky130_keeps_its_plain_gates(sky130):
    library = load_library(sky130)
    cells = {cell.name.partition("__")[2]: cell for cell in library.cells}
    assert len(cells) == 296
    assert not [name for name in cells if name.startswith(("lpflow", "df", "ebuf", "fa", "ha", "conb"))]
    assert cells["a21oi_1"].function == 0b00000111
    assert cells["inv_1"].arcs[RISE].delay(0.0230506, 0.00356533) == pytest.approx(0.0439316)
    assert library.wire_load == pytest.approx(32.1136 * 1.42e-5)
