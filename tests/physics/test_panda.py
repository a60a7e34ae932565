"""Our Panda against Franka's own description, and against MuJoCo's reading of it."""

import mujoco
import numpy as np
import pytest
import trimesh

from jigwork.physics.panda import URDF, panda
from jigwork.physics.robot import Robot


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def published(shared_data):
    return Robot.read(shared_data / "assembly/panda/urdf/panda.urdf")


def test_its_figures_are_the_published_ones(published):
    for ours, theirs in zip(panda().links + panda().joints, published.links + published.joints, strict=True):
        for field in vars(ours).keys() - {"shape", "armature"}:
            value, expected = getattr(ours, field), getattr(theirs, field)
            if isinstance(value, np.ndarray):
                expected = pytest.approx(expected, rel=1e-12, abs=1e-18)
            assert value == expected, (ours.name, field)


def test_its_outline_follows_the_published_meshes(published):
    for link in panda().links:
        theirs = published.link(link.name).shape
        assert (link.shape is None) == (theirs is None)
        if theirs:
            ours, expected = (trimesh.PointCloud(shape().vertices).bounds for shape in (link.shape, theirs))
            if link.name == "panda_hand":
                expected[0, 2] = 0  # Its plug, which lies beside the wrist, is left out.
            np.testing.assert_allclose(ours, expected, atol=0.007, err_msg=link.name)
            assert link.shape().volume > theirs().volume / 2


def test_eight_motors_drive_it():
    names = [f"panda_joint{n}" for n in range(1, 8)] + ["panda_finger_joint1"]
    assert [joint.name for joint in panda().movable if joint.armature > 0] == names
    assert panda().joint("panda_finger_joint2").mimic == ("panda_finger_joint1", 1, 0)


@pytest.mark.parametrize(("name", "side"), [("panda_leftfinger", 1), ("panda_rightfinger", -1)])
def test_only_a_flat_slim_pad_reaches_the_middle(name, side):
    shape = panda().link(name).shape()
    points = shape.vertices * (1, side, 1)
    pad = trimesh.PointCloud(points[points[:, 1] < 0.001]).bounds
    np.testing.assert_allclose(pad, [(-0.00875, 0, 0.0357), (0.00875, 0, 0.0537)], atol=1e-9)
    assert points[points[:, 2] > 0.0357, 1].max() == pytest.approx(0.008)
    assert shape.cell <= 0.0004


def test_mujoco_puts_the_flange_where_frankas_parameters_do():
    model = mujoco.MjModel.from_xml_path(str(URDF))
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    wrist = data.body("panda_link7")
    np.testing.assert_allclose(wrist.xpos + wrist.xmat[2::3] * 0.107, (0.088, 0, 0.926), atol=1e-9)
    assert model.nq == 9
