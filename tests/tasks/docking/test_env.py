"""The scenarios, the sensors and the judge."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats

from jigwork.runtime.poses import relative
from jigwork.tasks.docking import DockingConfig, Rig
from jigwork.tasks.docking.arrival import Action
from jigwork.tasks.docking.config import Noise
from jigwork.tasks.docking.env import DockingEnv
from jigwork.tasks.docking.grid import grid_window, occupancy
from jigwork.tasks.docking.parts import Verdict
from jigwork.tasks.docking.rig import RIGS
from jigwork.training.keys import stream_key

ROUND = Rig.load(RIGS / "round_rb2_cart.toml")
QUIET = Noise(range_std=0.0, dropped_beams=0.0, cart_position=0.0, cart_heading_deg=0.0)
HARD = DockingEnv(DockingConfig(scenario="hard"))
step = jax.jit(HARD.step)


def births(env, count=3000):
    return jax.device_get(
        jax.jit(jax.vmap(env.reset))(
            jax.vmap(jax.random.fold_in, (None, 0))(stream_key("evaluation", 0), jnp.arange(count))
        )
    )


def at(env, *pose):
    return jax.jit(env.reset)(jax.random.key(0))._replace(pose=jnp.array(pose, jnp.float32))


def verdict(state, docked, speed=0.0):
    _, outcome = step(state, Action(jnp.array([[speed, 0.0]] * 3), jnp.array(docked)))
    names = [name for name in Verdict._fields if outcome.metrics[name]]
    assert (bool(outcome.terminated), bool(outcome.truncated)) == (
        names not in ([], ["timeout"]),
        names == ["timeout"],
    )
    return names


def test_hard_draws_are_uniform_over_their_ranges():
    scene = births(HARD).scene
    walls, thickness = scene.obstacles.pose, 0.05
    draws = [
        (scene.robot[:, 0], -4, -2),
        (scene.robot[:, 1], -1, 1),
        (np.degrees(scene.robot[:, 2]), -30, 30),
        (scene.bias[:, 0], -0.1, 0.1),
        (scene.bias[:, 1], -0.1, 0.1),
        (np.degrees(scene.bias[:, 2]), -5, 5),
        (scene.flaws.delay, 0, 0.3),
        (walls[:, 0, 1] - thickness - 0.65, 0.1, 0.6),
        (-walls[:, 1, 1] - thickness - 0.65, 0.1, 0.6),
        (walls[:, 2, 0] - thickness - 0.45, 0.1, 0.6),
    ]
    for values, low, high in draws:
        assert low - 1e-5 <= values.min() <= values.max() <= high + 1e-5
        assert scipy.stats.kstest(values, "uniform", (low, high - low)).pvalue > 1e-3


def test_the_standard_cart_is_four_metres_ahead_and_turned_a_little():
    scene = births(DockingEnv(DockingConfig(scenario="standard")), 500).scene
    cart = relative(scene.robot, scene.cart)
    assert cart[:, :2] == pytest.approx(np.tile([4.0, 0.0], (500, 1)))
    assert 0.095 < np.abs(cart[:, 2]).max() <= 0.1
    assert not scene.bias.any()


@pytest.mark.parametrize("rig", [DockingConfig().rig, ROUND], ids=["mir", "round"])
def test_no_robot_is_born_touching_anything(rig):
    assert births(DockingEnv(DockingConfig(rig=rig))).clearance.min() > 0


def test_the_cart_pose_is_biased_and_is_lost_underneath():
    env = DockingEnv(DockingConfig(scenario="hard", noise=QUIET))
    state = at(env, -2, 0, 0)
    seen = env.observe(state)
    assert seen.cart_seen
    assert np.array(seen.cart_pose) == pytest.approx(
        np.array(state.scene.bias) + np.array([2, 0, 0]), abs=1e-6
    )
    lost = env.observe(at(env, -0.9, 0, 0))
    assert not lost.cart_seen
    assert not lost.cart_pose.any()


def test_range_noise_and_dropped_beams_have_the_configured_sizes():
    state = at(HARD, 0, 0, 0)
    state = state._replace(scene=state.scene._replace(dropped_beams=0.0))
    clean = np.array(DockingEnv(replace(HARD.config, noise=QUIET)).observe(state).ranges)
    state = state._replace(scene=state.scene._replace(dropped_beams=0.2))
    noisy = jax.vmap(lambda seed: HARD.observe(state._replace(entropy=state.entropy + seed)).ranges)
    errors = (
        np.array(noisy(jnp.arange(100, dtype=jnp.uint32)))[:, np.isfinite(clean)] - clean[np.isfinite(clean)]
    )
    assert np.isinf(errors).mean() == pytest.approx(0.2, abs=0.01)
    assert errors[np.isfinite(errors)].std() == pytest.approx(0.015, rel=0.02)
    assert errors[np.isfinite(errors)].mean() == pytest.approx(0, abs=3e-4)


def test_an_upside_down_lidar_reports_its_beams_backwards():
    upright = replace(
        ROUND, robot=replace(ROUND.robot, lidars=(replace(ROUND.robot.lidars[0], upside_down=False),))
    )
    scans = [DockingEnv(DockingConfig(rig=rig, noise=QUIET)) for rig in (ROUND, upright)]
    scans = [np.array(env.observe(at(env, -1, 0.2, 0.1)).ranges) for env in scans]
    assert scans[0] == pytest.approx(scans[1][::-1], abs=1e-4)
    assert scans[0] != pytest.approx(scans[1], abs=0.1)


def test_a_rail_below_the_scan_plane_is_hit_but_not_seen():
    env = DockingEnv(DockingConfig(rig=ROUND, scenario="hard", noise=QUIET))
    state = at(env, -0.665, 0.35, 0)
    assert env.observe(state).ranges[330] == pytest.approx(0.665 - 0.2 - 0.09, abs=1e-4)
    state = state._replace(drive=state.drive._replace(wheels=jnp.array([0.2, 0.0])))
    assert env.step(state, Action(jnp.zeros((3, 2)), jnp.array(False)))[1].metrics["contact"]


@pytest.mark.parametrize(
    ("pose", "docked", "expected"),
    [
        ((0.02, 0.02, 0.03), True, ["success"]),
        ((0, 0, 0), False, []),
        ((0.022, 0.022, 0), True, ["false_docked"]),
        ((0, 0, 0.036), True, ["false_docked"]),
        ((0, 0.17, 0), True, ["contact"]),
        ((-5.5, 0, 0), False, ["strayed"]),
    ],
)
def test_the_verdict(pose, docked, expected):
    assert verdict(at(HARD, *pose), docked) == expected


def test_a_claim_is_false_while_moving_or_about_to():
    state = at(HARD, 0, 0, 0)
    state = state._replace(
        scene=state.scene._replace(flaws=state.scene.flaws._replace(delay=jnp.float32(0.3)))
    )
    moving = state.drive._replace(wheels=jnp.array([0.03, 0.0]))
    pending = state.drive._replace(commands=state.drive.commands.at[0, 0].set(0.3))
    for drive in (moving, pending):
        assert verdict(state._replace(drive=drive), True) == ["false_docked"]


def test_time_runs_out_at_sixty_seconds():
    state = at(HARD, -3, 0, 0)
    assert verdict(state._replace(steps=jnp.int32(598)), False) == []
    assert verdict(state._replace(steps=jnp.int32(599)), False) == ["timeout"]


def test_the_grid_keeps_a_hits_place_within_a_cell_and_ignores_bad_ranges():
    config = DockingConfig(rig=ROUND)
    window, cells = grid_window(config), config.perception.cells
    ranges = jnp.resize(jnp.array([jnp.nan, jnp.inf, 0.0, -1.0, 81.91]), 661).at[330].set(0.813)
    grid = np.array(occupancy(ranges, jnp.array([1.0, -0.021, 0.0]), config), np.float64)
    mass = grid / (1 - grid) / np.sum(grid / (1 - grid))
    assert np.count_nonzero(mass) == 4
    assert mass.sum(axis=1) @ np.linspace(window.rear, window.front, cells) == pytest.approx(0.013, abs=1e-5)
    assert mass.sum(axis=0) @ np.linspace(window.right, window.left, cells) == pytest.approx(0.021, abs=1e-5)
