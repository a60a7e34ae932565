"""From URDF files, sound or not, to robots and their links' shapes."""

import math
import pickle

import mujoco
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from jigwork import InputError
from jigwork.physics import urdf
from jigwork.physics.robot import Mimic, Robot

INERTIAL = (
    '<inertial><mass value="2"/><inertia ixx="0.2" ixy="0" ixz="0" iyy="0.3" iyz="0" izz="0.4"/></inertial>'
)
POINT = '<inertial><origin xyz="{}"/><mass value="1"/><inertia ixx="0" iyy="0" izz="0"/></inertial>'
CUBE = trimesh.creation.box(bounds=[(0, 0, 0), (10, 10, 10)])


def link(name, inside=INERTIAL):
    return f'<link name="{name}">{inside}</link>\n'


def joint(name, parent, child, kind="revolute", inside=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{inside}</joint>\n'


def robot(*parts):
    return f'<robot name="bras-é">\n{"".join(parts)}</robot>\n'


def hinge(inside="", kind="revolute", arm=INERTIAL):
    return robot(link("base", ""), link("arm", arm), joint("hinge", "base", "arm", kind, inside))


def chain(*insides, kind="revolute"):
    joints = (joint(f"j{n}", f"l{n}", f"l{n + 1}", kind, inside) for n, inside in enumerate(insides))
    return robot(*(link(f"l{n}") for n in range(len(insides) + 1)), *joints)


def collision(geometry, origin=""):
    return f"<collision><origin {origin}/><geometry><{geometry}/></geometry></collision>"


def solid(*collisions):
    return robot(link("tool", "".join(collisions)))


def words(numbers):
    return " ".join(repr(float(number)) for number in numbers)


def bounds(shape):
    return np.array([shape.vertices.min(0), shape.vertices.max(0)])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("urdf") / "robot.urdf"

    def read(content, path=scratch, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Robot.read(path, **options)

    return read


def save_cube(path, scale=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    CUBE.copy().apply_scale(scale).export(path)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 8))
def test_a_shuffled_tree_reads_as_mujoco_reads_it(read, seed, count):
    random, parts = np.random.default_rng(seed), [link("l0")]

    def origin():
        return f'<origin xyz="{words(random.normal(size=3))}" rpy="{words(random.uniform(-4, 4, 3))}"/>'

    for n in range(1, count + 1):
        (xx, yy, zz), (xy, xz, yz) = random.uniform(2, 3, 3), random.uniform(-0.1, 0.1, 3)
        inertia = f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="{xy}" ixz="{xz}" iyz="{yz}"/>'
        parts.append(link(f"l{n}", f'<inertial>{origin()}<mass value="{n}"/>{inertia}</inertial>'))
        axis = f'<axis xyz="{words(random.normal(size=3))}"/>' * (n % 3 > 0)
        rest = (
            f'<limit lower="-{n}" upper="1" effort="3" velocity="4"/><dynamics damping="{n}" friction=".5"/>'
        )
        kind = random.choice(["revolute", "prismatic"])
        parts.append(joint(f"j{n}", f"l{random.integers(n)}", f"l{n}", kind, origin() + axis + rest))
    text = robot(*random.permutation(parts), '<mujoco><compiler fusestatic="false"/></mujoco>')
    ours, model = read(text), mujoco.MjModel.from_xml_string(text)

    assert (ours.links[0].name, len(ours.movable)) == ("l0", count)
    for own, carried in zip(ours.joints, ours.links[1:], strict=True):
        body, theirs = model.body(carried.name), model.joint(own.name)
        turn, axes = (Rotation.from_quat(np.roll(each, -1)).as_matrix() for each in (body.quat, body.iquat))
        assert own.parent == model.body(body.parentid[0]).name
        assert (own.kind == "prismatic") == (theirs.type[0] == mujoco.mjtJoint.mjJNT_SLIDE)
        np.testing.assert_allclose(own.origin[:3], np.column_stack([turn, body.pos]), atol=1e-9)
        np.testing.assert_allclose(
            [*own.axis, own.lower, own.upper, own.damping, own.friction, carried.mass, *carried.centre],
            [*theirs.axis, *theirs.range, *theirs.damping, *theirs.frictionloss, *body.mass, *body.ipos],
            atol=1e-9,
        )
        np.testing.assert_allclose(carried.inertia, axes @ np.diag(body.inertia) @ axes.T, atol=1e-4)


def test_joints_go_depth_first_with_children_in_the_files_order(read):
    ends = ["ce", "az", "ac", "zy", "cd"]
    found = read(robot(*map(link, "edcyza"), *(joint(pair, *pair) for pair in ends)))
    assert [each.name for each in found.joints] == ["az", "zy", "ac", "ce", "cd"]
    assert [each.name for each in found.links] == list("azyced")


@pytest.mark.parametrize(
    ("kind", "limit", "expected"),
    [
        ("revolute", 'lower="-1" upper="2" effort="3" velocity="4"', (-1, 2, 3, 4)),
        ("continuous", 'lower="-1" upper="2" effort="3" velocity="4"', (-math.inf, math.inf, 3, 4)),
        ("revolute", 'lower="0" upper="0" effort="0" velocity="0"', (-math.inf, *[math.inf] * 3)),
        ("prismatic", 'upper="0.1" effort="-1" velocity="inf"', (0, 0.1, math.inf, math.inf)),
    ],
)
def test_limits(read, kind, limit, expected):
    (found,) = read(hinge(f"<limit {limit}/>", kind)).movable
    assert (found.lower, found.upper, found.effort, found.speed) == expected


def test_a_fixed_joint_needs_no_axis_and_no_mass(read):
    assert read(hinge('<axis xyz="0 0 0"/><mimic joint="none"/>', "fixed", arm="")).movable == ()


def test_a_massless_link_may_carry_a_heavy_one(read):
    parts = link("a"), link("b", ""), link("c", POINT.format("0 0 0"))
    found = read(robot(*parts, joint("j", "a", "b"), joint("k", "b", "c", "fixed", '<origin xyz="0 1 0"/>')))
    assert [each.name for each in found.movable] == ["j"]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(-1, 1)), min_size=1, max_size=5))
def test_a_chain_of_mimics_follows_its_head(read, steps):
    mimics = [f'<mimic joint="j{n + 1}" multiplier="{a}" offset="{b}"/>' for n, (a, b) in enumerate(steps)]
    found, position = read(chain(*mimics, "")), 0.7
    (head,) = found.movable
    for follower, (ratio, offset) in reversed(list(zip(found.joints, steps, strict=False))):
        position = ratio * position + offset
        assert follower.mimic.leader == head.name
        assert follower.mimic.ratio * 0.7 + follower.mimic.offset == pytest.approx(position, abs=1e-9)


SAMPLE = hinge(
    '<origin xyz="1 2 3"/><limit lower="-1" upper="2" effort="3" velocity="4"/>',
    arm=INERTIAL + collision('box size="1 1 1"'),
)
EXTRAS = """<!-- <link name="old"/> ${note} -->
<material name="grey"><color rgba="1 1 1 1"/></material>
<transmission name="t"><joint name="hinge"><role>motor</role></joint></transmission>
<ros2_control name="c" type="system"><joint name="hinge"/></ros2_control>
<gazebo><joint name="loop" type="ball"/><link name="ghost"/><sensor:camera file="$(find x)/y"/></gazebo>
</robot>"""
SAVED = {
    "bom": SAMPLE.encode("utf-8-sig"),
    "crlf": SAMPLE.replace("\n", "\r\n"),
    "utf-16": ('<?xml version="1.0" encoding="UTF-16"?>' + SAMPLE).encode("utf-16"),
    "latin-1": ('<?xml version="1.0" encoding="ISO-8859-1"?>' + SAMPLE).encode("latin-1"),
    "doctype": "<!DOCTYPE robot>" + SAMPLE,
    "namespaces": SAMPLE.replace("<robot", '<robot xmlns="urn:urdf" xmlns:xacro="urn:xacro"'),
    "spacing": SAMPLE.replace('"1 2 3"', "' 1.\n\t+2  30E-1 '"),
    "extras": SAMPLE.replace("</robot>", EXTRAS),
    "visual": SAMPLE.replace("<inertial>", "<visual><geometry><mesh/></geometry></visual><inertial>"),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(read, way):
    found = read(SAVED[way])
    (only,) = found.joints
    assert (found.name, [each.mass for each in found.links]) == ("bras-é", [0, 2])
    assert [*only.origin[:3, 3], only.upper] == [1, 2, 3, 2]


THREE = link("a") + link("b") + link("c")
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
FAULTS = {
    "not well-formed XML: .*line 1": "",
    "not well-formed XML: .*line 3": SAMPLE[:100],
    "unknown encoding": '<?xml version="1.0" encoding="ansi-9"?>' + SAMPLE,
    "outer element is <mujoco>": "<mujoco/>",
    "DOCTYPE": f'<!DOCTYPE robot [<!ENTITY e0 "ha">{LAUGHS}]>' + robot(link("&e12;")),
    "<xacro:include> is xacro; .* xacro FILE": robot('<xacro:include filename="arm.xacro"/>'),
    "joint 'hinge': <origin> xyz=.* is xacro": hinge('<origin xyz="0 0 ${height}"/>'),
    "from 1 to 2,000 links": robot(*(link(n, "") for n in range(2001))),
    "10,000 <collision>": solid("<collision/>" * 10_001),
    "4,096 characters": robot(link("a" * 5000)),
    "65 joints can move": chain(*[""] * 65),
    "joint 'hinge': floating joints": hinge(kind="floating"),
    "joint 'hinge': planar joints": hinge(kind="planar"),
    "did you mean 'revolute'": hinge(kind="Revolute"),
    "link 'a': there are two": robot(link("a"), link("a")),
    "joint 'j': there are two": robot(THREE, joint("j", "a", "b"), joint("j", "b", "c")),
    "no link 'bass'; did you mean 'base'": SAMPLE.replace('link="base"', 'link="bass"'),
    "'a' and 'c' are both roots": robot(THREE, joint("j", "a", "b")),
    "closes a loop": robot(THREE, joint("i", "a", "b"), joint("j", "a", "c"), joint("k", "b", "c")),
    "'k' is part of a loop": robot(THREE, joint("j", "b", "c"), joint("k", "b", "b")),
    "'j' is part of a loop": robot(link("a"), joint("j", "a", "a")),
    "must have one <parent>, and has 0": SAMPLE.replace("<parent", "<father"),
    "must have one <origin>, and has 2": hinge("<origin/><origin/>"),
    "<link> needs the attribute 'name'": robot("<link/>"),
    "xyz must be 3 numbers.* not '0 0 nan'": hinge('<origin xyz="0 0 nan"/>'),
    "a decimal mark is a point": hinge('<origin xyz="0 0 0,5"/>'),
    "quat_xyzw": hinge('<origin quat_xyzw="1 0 0 0"/>'),
    "lower must be a number": hinge('<limit lower="NaN"/>'),
    "from lower, 2, up to upper, 1": hinge('<limit lower="2" upper="1"/>'),
    "cannot be 0 0 0": hinge('<axis xyz="0 0 0"/>'),
    "damping must be .* 0 or more": hinge('<dynamics damping="-1"/>'),
    "link 'arm': mass must be .* not -2": SAMPLE.replace('value="2"', 'value="-2"'),
    "link 'arm': its inertia is -": SAMPLE.replace('ixy="0"', 'ixy="1"'),
    "has no mass; give 'arm'": hinge(kind="prismatic", arm=""),
    "has no inertia about its axis": hinge('<axis xyz="1 2 3"/>', arm=POINT.format("1 2 3")),
    "<mimic>: there is no joint 'j7'": chain("", '<mimic joint="j7"/>'),
    "round in a circle": chain('<mimic joint="j1"/>', '<mimic joint="j0"/>'),
    "both must move": chain("", '<mimic joint="j0"/>').replace("revolute", "fixed", 1),
    "no geometry <cone>": solid(collision("cone")),
    "<sphere> radius must be above 0": solid(collision('sphere radius="0"')),
    "scale cannot be 0": solid(collision('mesh filename="a.stl" scale="1 0 1"')),
    "must hold one shape": solid("<collision><geometry/></collision>"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_with_its_file(read, message):
    with pytest.raises(InputError, match=rf"robot\.urdf: .*{message}"):
        read(FAULTS[message])


def test_what_is_no_file_or_too_large_is_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(urdf, "MOST_BYTES", 100)
    with pytest.raises(InputError, match="holds more than"):
        read(SAMPLE)
    for path, message in ((tmp_path, "not a file"), (tmp_path / "none.urdf", "no such file")):
        with pytest.raises(InputError, match=message):
            Robot.read(path)


@settings(max_examples=150)
@given(
    st.integers(0, SAMPLE.count('"') // 2 - 1),
    st.sampled_from(["", "nan", "-inf", "1e999", "-1", "0 0 0", "1e300 1 1", "arm", "base"])
    | st.text(max_size=6),
)
def test_any_value_gives_a_sound_robot_or_a_message(read, place, value):
    parts = SAMPLE.split('"')
    parts[2 * place + 1] = value
    try:
        found = read('"'.join(parts))
    except InputError as error:
        assert "robot.urdf: " in str(error)
    else:
        (only,) = found.joints
        assert np.isfinite([*only.origin.ravel(), *found.links[1].inertia.ravel()]).all()
        assert only.lower <= only.upper and only.effort > 0 and found.links[1].mass >= 0


def test_a_changed_joint_leaves_the_original_and_shares_its_links(read):
    old = read(SAMPLE)
    new = old.with_joint("hinge", lower=-math.inf, armature=0.1)
    assert [(each.lower, each.armature) for each in old.joints + new.joints] == [(-1, 0), (-math.inf, 0.1)]
    assert new.link("arm") is old.link("arm")
    with pytest.raises(ValueError, match="read-only"):
        new.joint("hinge").origin[0, 3] = 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"armatur": 1}, "did you mean 'armature'"),
        ({"armature": -1}, "0 or more"),
        ({"lower": 5}, "no position"),
        ({"upper": "3"}, "must be a number"),
        ({"effort": 0}, "above 0"),
        ({"kind": "ball"}, "no kind"),
        ({"axis": (0, 0, 2)}, "length 1"),
        ({"origin": np.eye(3)}, "shape"),
        ({"origin": np.diag([1, 1, -1, 1])}, "a rotation"),
        ({"parent": "arm"}, "from a link before"),
        ({"mimic": "hinge"}, "must be a Mimic"),
        ({"mimic": Mimic("hinge")}, "mimic nothing"),
    ],
)
def test_changes_are_checked(read, changes, message):
    with pytest.raises(InputError, match=f"joint 'hinge': .*{message}"):
        read(SAMPLE).with_joint("hinge", **changes)


def test_a_misspelt_name_gets_a_suggestion(read):
    with pytest.raises(InputError, match="did you mean 'arm'"):
        read(SAMPLE).link("arms")
    with pytest.raises(InputError, match="did you mean 'hinge'"):
        read(SAMPLE).with_joint("hing", armature=1)


@pytest.mark.parametrize(
    ("geometry", "half", "volume"),
    [
        ('box size="2 4 6"', (1, 3, 2), 48),
        ('sphere radius="1"', (1, 1, 1), 4 / 3 * math.pi),
        ('cylinder radius="1" length="4"', (1, 2, 1), 4 * math.pi),
        ('capsule radius="1" length="4"', (1, 3, 1), 16 / 3 * math.pi),
    ],
)
def test_a_primitive_lies_at_its_origin(read, geometry, half, volume):
    shape = read(solid(collision(geometry, f'xyz="1 2 3" rpy="{math.pi / 2} 0 0"'))).links[0].shape()
    np.testing.assert_allclose(bounds(shape) - (1, 2, 3), [np.negative(half), half], atol=1e-6)
    assert shape.volume == pytest.approx(volume, rel=0.03)


@pytest.mark.parametrize("inside_out", [False, True])
def test_a_mirrored_mesh_and_a_box_are_united(read, tmp_path, inside_out):
    trimesh.Trimesh(CUBE.vertices, CUBE.faces[:, ::-1] if inside_out else CUBE.faces).export(
        tmp_path / "a.obj"
    )
    mesh = collision('mesh filename="a.obj" scale="-0.1 0.1 0.2"', 'xyz="0 -0.5 -0.5"')
    shape = read(solid(mesh, collision('box size="1 1 1"')), tmp_path / "r.urdf").links[0].shape()
    np.testing.assert_allclose(bounds(shape), [(-1, -0.5, -0.5), (0.5, 0.5, 1.5)])
    assert shape.volume == pytest.approx(2.5)
    assert trimesh.Trimesh(shape.vertices, shape.faces).area == pytest.approx(12)


def test_a_mesh_with_a_hole_is_kept_beside_the_rest(read, tmp_path):
    trimesh.Trimesh(CUBE.vertices, CUBE.faces[1:]).export(tmp_path / "a.stl")
    pieces = collision('mesh filename="a.stl"'), collision('box size="5 5 5"', 'xyz="-5 0 0"')
    assert read(solid(*pieces), tmp_path / "r.urdf").links[0].shape().volume == pytest.approx(1125)


@pytest.mark.parametrize(
    ("address", "place"),
    [
        ("../meshes/a.stl", "src/arm/meshes/a.stl"),
        ("..\\meshes\\a.stl", "src/arm/meshes/a.stl"),
        ("file://{root}/my%20meshes/a.stl", "my meshes/a.stl"),
        ("package://arm/meshes/a.stl", "src/arm/meshes/a.stl"),
        ("package://hand/meshes/a.stl", "src/hand/meshes/a.stl"),
        ("package://renamed/robots/arm_description/meshes/a.stl", "src/arm/meshes/a.stl"),
        ("package://given/meshes/a.stl", "elsewhere/meshes/a.stl"),
    ],
)
def test_a_mesh_is_found_from_any_working_directory(read, tmp_path, monkeypatch, address, place):
    save_cube(tmp_path / "src/arm/meshes/a.stl", scale=2)
    save_cube(tmp_path / place)
    monkeypatch.chdir(tmp_path)
    text = solid(collision(f'mesh filename="{address.format(root=tmp_path)}"'))
    found = read(
        text, (tmp_path / "src/arm/urdf/r.urdf").relative_to(tmp_path), packages={"given": "elsewhere"}
    )
    monkeypatch.chdir("src")
    assert found.links[0].shape().volume == pytest.approx(1000)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("package://arm/meshes/a.stl", "packages={'arm': folder}"),
        ("b.stl", "no such file"),
        ("a.dae", "must end in .obj or .stl"),
        ("ftp://a.stl", "give a path"),
    ],
)
def test_a_missing_mesh_matters_only_to_its_shape(read, tmp_path, address, message):
    save_cube(tmp_path / "a.stl")
    found = read(solid(collision(f'mesh filename="{address}"')), tmp_path / "r.urdf")
    with pytest.raises(InputError, match=rf"r\.urdf: link 'tool': .*{message}"):
        found.links[0].shape()


@pytest.mark.parametrize(
    ("size", "least", "most"),
    [(".64 .3 .3", 0.01, 0.01), (".05 .02 .02", 4e-4, 4e-4), (".64 .1 .004", 1e-3, 4e-3)],
)
def test_cells_are_coarse_but_for_small_and_thin_links(read, size, least, most):
    assert least <= read(solid(collision(f'box size="{size}"'))).links[0].shape().cell <= most


def test_a_shape_is_made_once_and_survives_pickling(read):
    found = read(SAMPLE)
    before = pickle.dumps(found)
    assert found.link("base").shape is None
    assert found.link("arm").shape() is found.link("arm").shape()
    for copy in map(pickle.loads, (before, pickle.dumps(found))):
        assert (copy.link("arm").shape().volume, copy.joint("hinge").upper) == (pytest.approx(1), 2)
