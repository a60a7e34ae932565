"""Episodes on a map: where carts go, what stays of the scenario, and runs that keep their map."""

import json
import re
import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest
import scipy.stats
import shapely
from PIL import Image, ImageDraw

import jigwork
from jigwork import InputError
from jigwork.core.config import RunConfig
from jigwork.core.runs import Run
from jigwork.runtime.poses import compose, relative, to_parent
from jigwork.tasks.docking import DockingConfig, Rig
from jigwork.tasks.docking.arrival import Action
from jigwork.tasks.docking.config import Noise
from jigwork.tasks.docking.env import DockingEnv
from jigwork.tasks.docking.task import DockingTask
from jigwork.training.keys import stream_key

ORIGIN = (100.0, -50.0, np.pi / 2)
FACING_WALL = (95.0, -35.0, np.pi / 2)
"""A cart 1 m before the hall's far end: (15, 5, 0) in the image's frame."""


@pytest.fixture(scope="module")
def pixels():
    """A hall of 16 by 10 m within its walls, with a slanted rack and a patch of unknown ground."""
    image = Image.new("L", (321, 201), 254)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 320, 200), outline=0)
    draw.line((40, 60, 120, 30), fill=0, width=3)
    draw.rectangle((60, 150, 80, 170), fill=205)
    return np.array(image)


@pytest.fixture(scope="module")
def hall(save_map, pixels):
    return DockingConfig(map=save_map(pixels, origin=list(ORIGIN)), scenario="hard")


def births(env, count):
    """The first states, and their carts in the map's frame."""
    keys = jax.random.split(stream_key("evaluation", 0), count)
    state = jax.device_get(jax.jit(jax.vmap(env.reset))(keys))
    return state, compose(env.factory.floor.origin, compose(state.site, state.scene.cart))


def boxes(frames, rear, front, right, left):
    rear, front, right, left = np.broadcast_arrays(rear, front, right, left, frames[:, 0])[:4]
    x, y = to_parent(frames, np.array([rear, front, front, rear]), np.array([right, right, left, left]))
    return shapely.polygons(np.stack([x.T, y.T], axis=-1))


def test_hard_episodes_keep_their_ranges_and_have_the_documented_room(hall, pixels, solid_shape):
    (state, carts), solid = births(DockingEnv(hall), 2000), solid_shape(pixels, 0.05, ORIGIN)
    scene, (x, y, yaw) = state.scene, relative(state.scene.cart, state.scene.robot).T
    strips = [(0.45, 2, -0.65, 0.65), (-0.45, 0.45, 0.65, 2), (-0.45, 0.45, -2, -0.65)]
    cart = boxes(carts, -0.45, 0.45, -0.65, 0.65)
    gaps = np.array([shapely.distance(cart, boxes(carts, *strip) & solid) for strip in strips])
    assert np.all(np.sum(gaps < 0.6, axis=1) > 20), "some carts have each of their three sides to a wall"
    draws = [
        (x, -4, -2),
        (y, -1, 1),
        (np.degrees(yaw), -30, 30),
        (scene.bias[:, 0], -0.1, 0.1),
        (scene.flaws.delay, 0, 0.3),
        (np.nanmin(gaps, axis=0), 0.1, 0.6),
    ]
    for values, low, high in draws:
        assert low - 1e-3 <= values.min() <= values.max() <= high + 1e-3
        assert scipy.stats.kstest(values, "uniform", (low, high - low)).statistic < 0.05
    berth = hall.rig.robot.reach + 0.5 - 1e-3
    lanes = boxes(carts, x - berth, -0.45, np.minimum(y, 0) - berth, np.maximum(y, 0) + berth)
    assert not np.any(shapely.intersects(solid, [lanes, boxes(carts, -0.45, 0.549, -0.749, 0.749)]))
    assert np.mean(shapely.distance(lanes, solid) < 0.1) > 0.03, "no more room is asked for than that"
    assert scene.obstacles.pose.size == 0


def test_mixed_training_episodes_start_clear_at_sites_of_their_own(hall, pixels, solid_shape):
    config = replace(hall, scenario="mixed", rig=Rig.load("round_rb2_cart"))
    state, carts = births(DockingEnv(config, training=True), 1000)
    robots = compose(carts, relative(state.scene.cart, state.scene.robot))
    assert shapely.distance(shapely.points(robots[:, :2]), solid_shape(pixels, 0.05, ORIGIN)).min() > 0.25
    assert np.mean(state.scene.bias.any(axis=1)) == pytest.approx(0.8, abs=0.04)
    judged = births(DockingEnv(config), 1000)[1]
    assert np.abs(carts[:, None] - judged).max(axis=2).min() > 1e-5


def test_the_share_rejected_is_the_closed_forms(save_map):
    """Between two long walls 30 m apart only the ends reject a cart that has its back to one.

    Gaps of 0.1 m leave no lane beside a wall, so two draws in three fail. The rest need 1.07 m on one side,
    and that plus half a metre on average on the other, of a wall's 100 m.
    """
    pixels = np.full((302, 1000), 254, np.uint8)
    pixels[[0, -1]] = 0
    config = DockingConfig(map=save_map(pixels, resolution=0.1), scenario="hard")
    task = DockingTask(replace(config, hard=replace(config.hard, wall_gap=(0.1, 0.1))))
    assert task.remarks()["rejected"].value == pytest.approx(1 - (1 - 2.64 / 100) / 3, abs=0.015)


def test_a_cart_at_a_given_pose_is_there_and_its_wall_is_seen_and_hit(hall):
    other = (93.0, -36.0, 1.4)
    env = DockingEnv(
        replace(hall, cart_poses=(FACING_WALL, other), noise=Noise(range_std=0, dropped_beams=0))
    )
    states, carts = births(env, 40)
    is_first = np.isclose(carts, FACING_WALL, atol=1e-4).all(axis=1)
    assert np.array_equal(~is_first, np.isclose(carts, other, atol=1e-4).all(axis=1))
    assert 10 < is_first.sum() < 30

    state = jax.tree.map(lambda x: x[np.argmax(is_first)], states)
    ahead = jax.jit(env.observe)(state._replace(pose=np.zeros(3, np.float32))).ranges[180]
    assert ahead == pytest.approx(1 - 0.43, abs=1e-4)
    step, stay = jax.jit(env.step), Action(np.zeros((3, 2), np.float32), np.array(False))
    for x, contact in ((0.51, False), (0.514, True)):
        assert (
            step(state._replace(pose=np.array([x, 0, 0], np.float32)), stay)[1].metrics["contact"] == contact
        )


@pytest.mark.parametrize(
    ("pose", "message"),
    [
        ((15.0, 5.0, 0.0), "not on free ground"),
        ((95.0, -34.5, np.pi / 2), r"at \(\d+\.\d+, -34.00\) is in the cart, or within 0.1 m"),
        ((95.0, -35.0, -np.pi / 2), r"at \(\d+\.\d+, -34.00\) is in the way in, which needs 4.6 m"),
    ],
)
def test_a_pose_that_does_not_fit_is_refused_with_the_cause(hall, pose, message):
    with pytest.raises(InputError, match=rf"site\.yaml: cart_poses\[1\] = .*{message}"):
        DockingEnv(replace(hall, cart_poses=(FACING_WALL, pose)))


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.zeros((9, 9)), "no cell is free"),
        (np.full((9, 9), 254), "it has no walls"),
        (np.pad(np.full((60, 60), 254), 1), "has room for any of the hard starts"),
        (np.tile([[0, 254], [254, 0]], (1024, 1024)), "cell faces, more than"),
    ],
    ids=["solid", "blank", "small", "speckled"],
)
def test_a_map_with_no_place_for_a_cart_starts_no_run(cli, save_map, tmp_path, pixels, message):
    status, _, error = cli("train", "docking", "--map", save_map(pixels.astype(np.uint8)), "--out", tmp_path)
    assert (status, message in error, "site.yaml" in error) == (2, True, True)
    assert not list(tmp_path.iterdir())


def test_cart_poses_need_a_map(cli):
    status, _, error = cli("eval", "builtin:docking", "--cart-poses", 1, -2, 0)
    assert (status, "give --map" in error) == (2, True)


def test_a_map_in_a_config_file_is_relative_to_that_file(tmp_path):
    (tmp_path / "run.toml").write_text('[docking]\nmap = "maps/site.yaml"')
    assert RunConfig.read(tmp_path / "run.toml", "docking").task_config.map == tmp_path / "maps/site.yaml"


def test_a_run_outlives_its_map_and_can_be_moved(cli, save_map, pixels, tiny_config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save_map(pixels, origin=list(ORIGIN))
    flags = "--config", tiny_config, "--scenario", "hard", "--map", path, "--cart-poses", *FACING_WALL
    status, _, error = cli("train", "docking", *flags, "--steps", 3200, "--minutes", 1e-6, "--out", "first")
    assert (status, "Carts stand at the given pose" in error, "Stopped at" in error) == (0, True, True)
    shutil.rmtree(path.parent)
    shutil.move("first", "moved")
    status, _, error = cli("resume", "moved")
    assert (status, "Finished 3,200 steps" in error) == (0, True)
    assert Run.open("moved").config.task_config.map == tmp_path / "moved/inputs/site.yaml"

    asked = []

    def evaluate(run, config, **_):
        asked.append((config.map, config.cart_poses))
        raise InputError("far enough")

    monkeypatch.setattr(jigwork, "evaluate", evaluate)
    for words in (["--map", "none", "--cart-poses"], ["--map", "other.yaml", "--cart-poses"], []):
        cli("eval", "moved", *words)
    assert asked == [
        (None, ()),
        (tmp_path / "other.yaml", ()),
        (tmp_path / "moved/inputs/site.yaml", (FACING_WALL,)),
    ]


class Quitter:
    def start(self):
        return ()

    def __call__(self, memory, observation):
        return memory, Action(jax.numpy.zeros((3, 2)), jax.numpy.array(True))


def test_eval_docks_on_a_real_map_and_reports_the_draws_rejected(cli, shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The real baselines would take most of a minute to compile.
    monkeypatch.setattr(DockingTask, "baselines", lambda task: {"quitter": (task.judging_env(), Quitter())})
    path = shared_data / "docking/maps/nav2_depot/depot.yaml"
    status, out, error = cli(
        "eval",
        "builtin:docking",
        "--scenario",
        "hard",
        "--map",
        path,
        "--episodes",
        16,
        "--json",
        "--no-guard",
    )
    found = json.loads(out)
    assert (status, list(found)) == (0, ["task", "episodes", "policy", "baseline"])
    assert found["policy"]["success"] > 0.9
    page = (tmp_path / "reports/docking-hard-depot.html").read_text()
    assert re.search(r"[\d.]+% of 8,192 draws were rejected", error)[0] in page
    assert len(re.findall(r'class="wall" points="[^"]{100,}', page)) == 9 + 6
