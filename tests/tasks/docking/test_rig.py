import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from jigwork import InputError
from jigwork.core.settings import from_table, to_table
from jigwork.tasks.docking import DockingConfig, Rig
from jigwork.tasks.docking.rig import RIGS

MIR = (RIGS / "mir100_dolly.toml").read_text()


@pytest.mark.parametrize("name", ["mir100_dolly.toml", "round_rb2_cart.toml"])
def test_the_shipped_rigs_are_the_reference_ones(shared_data, name):
    assert Rig.load(RIGS / name) == Rig.load(shared_data / "docking" / "rigs" / name)


def test_the_default_is_the_mir100():
    rig = DockingConfig().rig
    assert (rig.robot.bounds, len(rig.robot.lidars)) == ((-0.412, 0.488, -0.293, 0.293), 2)
    assert rig.cart.bounds == pytest.approx((-0.45, 0.45, -0.65, 0.65))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_speed", "max_sped", "robot.max_sped: unknown key; did you mean 'max_speed'?"),
        ("fov_deg", "fov", "robot.lidars[0].fov: unknown key; did you mean 'fov_deg'?"),
        ("[cart]", "[kart]", "kart: unknown key; did you mean 'cart'?"),
        ("radius = 0.1 }", "radius = -0.1 }", "cart.legs[0].radius: should be greater than 0"),
        ("radius = 0.1 }", "size = [0.1, -0.1] }", "cart.legs[0].size[1]: should be greater than 0"),
        ("radius = 0.1 }", "radius = 0.1, size = [1, 1] }", "cart.legs[0]: give either radius or size"),
        ("0.35, 0.55", "0.35, 0.35", "cart.legs[0]: the cart is too narrow"),
        ("dock_position = [0.0, 0.0]", "dock_position = [0.0, 0.2]", "cart.legs[0]: the cart is too narrow"),
        ("max_speed = 0.5", "", "robot.max_speed: is missing"),
        ("max_speed = 0.5", "max_speed = nan", "robot.max_speed"),
        ("max_speed = 0.5", "max_speed = true", "robot.max_speed: should be a valid number"),
        ("max_speed = 0.5", "max_speed = 0,5", "not valid TOML"),
        ("max_turn_rate_deg = 40", "max_turn_rate_deg = 0.7", "robot.max_turn_rate_deg"),
        ("[0.488, 0.293], [-0.412, 0.293]", "[-0.412, 0.293], [0.488, 0.293]", "footprint crosses itself"),
        ("[0.488, 0.293]", "[488, 293]", "robot.footprint[0][0]: should be less than or equal to 10"),
        ("[0.05, 29.0]", "[29.0, 0.05]", "robot.lidars[0]: range must be [nearest, farthest]"),
        ("beams = 541", "beams = 1000000", "robot.lidars[0].beams"),
    ],
)
def test_a_bad_rig_is_refused_before_training(cli, tmp_path, old, new, message):
    rig = tmp_path / "rig.toml"
    rig.write_text(MIR.replace(old, new, 1))
    status, _, error = cli("train", "docking", "--rig", rig, "--out", tmp_path / "run")
    assert status == 2
    assert str(rig) in error
    assert message in error
    assert not (tmp_path / "run").exists()


def test_a_rig_saved_by_windows_is_the_same_rig(tmp_path):
    (tmp_path / "rig.toml").write_bytes(MIR.replace("\n", "\r\n").encode("utf-8-sig"))
    assert Rig.load(tmp_path / "rig.toml") == DockingConfig().rig


def test_a_rig_survives_being_written(tmp_path):
    rig = Rig.load(RIGS / "round_rb2_cart.toml")
    (tmp_path / "rig.toml").write_text(tomli_w.dumps(to_table(rig)))
    assert Rig.load(tmp_path / "rig.toml") == rig


def places(table, path=()):
    items = table.items() if isinstance(table, dict) else enumerate(table) if isinstance(table, list) else ()
    return [path] + [place for key, value in items for place in places(value, (*path, key))]


@given(
    st.sampled_from(places(to_table(DockingConfig().rig))[1:]),
    st.recursive(
        st.floats() | st.integers() | st.text(max_size=3) | st.booleans(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
        max_leaves=4,
    ),
)
def test_any_value_anywhere_gives_a_rig_or_a_message(place, value):
    table = inner = to_table(DockingConfig().rig)
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    try:
        outcome = from_table(Rig, table, "rig.toml")
    except InputError as error:
        outcome = str(error)
    assert isinstance(outcome, Rig) or outcome.startswith(("rig.toml: robot", "rig.toml: cart"))
