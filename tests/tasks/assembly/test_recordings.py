import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jigwork.core.errors import InputError
from jigwork.tasks.assembly.recordings import read_recorded


def read(folder, content):
    (path := folder / "wrench.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_recorded(path)


@pytest.mark.parametrize(
    "text",
    [
        "Bench 2\nrate,1000\ntime,fx,tz\n#N/A,\N{MINUS SIGN}5,0.5\n",
        "time,fx,fy,fz,tx,ty,tz\n0,3,0,-4,0,0.5,0\n",
        "\ufeffFx (N); Fy (N); Fz (N); Mz [N·m]\r\n3,0; 0; 4,000; -0,5\r\n\r\n;;;\r\n",
        "%time,field.header.frame_id,field.wrench.force.x,field.wrench.force.y,field.wrench.torque.z\n1,ft,3,4,.5",
        '"Force (kN)"\t"Torque (Nmm)"\n# tared\n0.005\t500\n',
        "\nforce_x_N,force_z_N,force,torque_Nm\n1,1,5,5e-1,\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert np.array(read(tmp_path, text)) == pytest.approx(np.array([[5], [0.5]]))


@given(st.lists(st.tuples(*[st.floats(-1e4, 1e4)] * 3), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_forces_come_back_as_their_magnitudes(tmp_path_factory, rows, delimiter):
    lines = [("fx", "fy", "fz"), *rows]
    force, torque = read(
        tmp_path_factory.getbasetemp(), "\n".join(delimiter.join(map(str, row)) for row in lines)
    )
    assert force == pytest.approx(np.linalg.norm(rows, axis=1))
    assert torque is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "must name columns"),
        ("1,2,3\n4,5,6\n", "must name columns"),
        ("fx,fy\n", "no rows"),
        ("fx,fy\n1,2\n1\n", r"csv:3: fy: must be a number, not ''"),
        ("fx,fy\n1,nan\n", "must be a number"),
        ("fx,fy\n1,5,2,5\n", "csv:2: 4 cells under 2 headings"),
        ("fx\tfy\n1,200\t3\n", "thousands or a decimal"),
        ("left_fx,right_fx\n1,2\n", "both left_fx and right_fx"),
        ("force (g)\n1\n", "the unit must be one of n, kn, lbf"),
        ("fx\n1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_is_wrong_or_unclear_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
