import math
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from jigwork.core.settings import to_table
from jigwork.runtime.guard import Cause, Guard, Motion
from jigwork.runtime.poses import advance, relative, to_parent
from jigwork.runtime.shapes import Body
from jigwork.runtime.sweep import Sweep
from jigwork.tasks.docking import DockingConfig, Rig
from jigwork.tasks.docking.arrival import Action
from jigwork.tasks.docking.config import Allowance, Goal
from jigwork.tasks.docking.env import DockingEnv
from jigwork.tasks.docking.guarded import GuardedEnv
from jigwork.training.episodes import record_episodes, run_episodes
from jigwork.training.keys import stream_key

KEY = stream_key("evaluation", 3)
NO_CART = np.array([1e4, 0, 0])


@given(st.integers(0, 10_000), st.floats(-0.3, 0.3), st.floats(-0.5, 0.5))
@settings(max_examples=60)
def test_a_sweep_holds_every_point_that_shapely_finds_under_the_hull(seed, metres, radians):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-0.5, 0.5, (5, 2))
    body, hull = Body({"footprint": corners}), shapely.MultiPoint(corners).convex_hull
    ring, start, travel = shapely.get_coordinates(hull), rng.uniform(-1, 1, 3), np.array([metres, radians])
    poses = [advance(start, travel, share) for share in np.linspace(0, 1, 30).tolist()]
    outlines = [shapely.Polygon(np.transpose(to_parent(pose, *ring.T))) for pose in poses]
    covered = shapely.union_all(outlines)
    for x, y in start[:2] + rng.uniform(-0.9, 0.9, (40, 2)):
        point = shapely.Point(x, y)
        is_clear = Sweep(body, np.array([x]), np.array([y]), start).along(travel, [0.5, 1.0]).keeps(0.015)
        if covered.contains(point) and outlines[0].distance(point) > 0:
            assert not is_clear
        if point.distance(shapely.Point(start[:2])) > body.reach + abs(metres) + 0.3:
            assert is_clear


def reckless(base, config):
    """An environment whose robot ignores its controller, and lurches at random towards the cart."""
    low, high = np.array(config.rig.robot.twist_range)

    class Reckless(base):
        def step(self, state, action):
            seed = state.steps // 12 + (state.scene.robot[1] * 1e6).astype(int)
            shares = jax.random.uniform(jax.random.fold_in(KEY, seed), (2,)) * np.array([1.5, 1.0])
            cart = relative(state.pose, state.scene.cart)
            twist = low + (high - low) * shares + np.array([0, 0.8]) * jnp.arctan2(cart[1], cart[0] + 0.3)
            return super().step(state, Action(jnp.stack([twist] * 3), jnp.array(False), cart, True))

    return Reckless(config), Idle()


class Idle(eqx.Module):
    def start(self):
        return ()

    def __call__(self, memory, observation):
        return memory, None


@pytest.fixture
def config(rig):
    roomy = Allowance(heading_deg=200.0, aside=3.0)
    return DockingConfig(rig=Rig.load(rig), scenario="hard", goal=Goal(seconds=25.0), allowance=roomy)


def test_a_reckless_driver_touches_nothing_unless_it_is_unguarded(config):
    guarded = run_episodes(*reckless(GuardedEnv, config), KEY, 192)
    assert not guarded["contact"].any()
    assert guarded["interventions"].mean() > 2
    assert run_episodes(*reckless(DockingEnv, config), KEY, 64)["contact"].mean() > 0.8


def test_numpy_gives_the_verdicts_that_jax_does(config):
    env, idle = reckless(GuardedEnv, config)
    guard, causes = env.guard, set()
    check = jax.jit(
        lambda last, wanted, motion, *rest: guard.check(last, wanted, Motion(*motion, 0.1), *rest)
    )
    observe = jax.jit(env.observe)
    for states in record_episodes(env, idle, KEY, np.arange(2)):
        for index in range(0, len(states.steps) - 1, 2):
            state = jax.tree.map(lambda x: x[index], states)
            before, after = state.watch, jax.tree.map(lambda x: x[index + 1], states.watch)
            observation = jax.device_get(observe(state))
            poses = np.stack([after.pose] * len(guard.mounts))
            seen = guard.surroundings.see(before.seen, observation.ranges, poses, before.verdict.ramp[0] < 0)
            assert np.mean(seen.unchecked != after.seen.unchecked) < 0.005
            motion = after.pose, observation.velocity, env.seconds_pending @ before.sent
            wanted = np.float32([0.4 - index % 6 / 8, 0.3])
            ours = guard.check(before.verdict, wanted, Motion(*motion, 0.1), seen, NO_CART)
            theirs = check(before.verdict, wanted, motion, seen, NO_CART)
            assert (ours.cause, ours.twist) == (theirs.cause, pytest.approx(np.array(theirs.twist), abs=1e-5))
            causes.add(ours.cause)
    assert {Cause.NONE, Cause.OBSTACLE} <= causes


def verdict_on(ranges, nearest=0.05, speed=0.3):
    """What the guard of the round robot, standing still, makes of one scan and the wish to drive ahead."""
    rig = Rig.load("round_rb2_cart")
    lidars = (replace(rig.robot.lidars[0], range=(nearest, 25.0)),)
    guard = Guard(to_table(replace(rig, robot=replace(rig.robot, lidars=lidars))), 0.3, 0.1)
    ranges = np.broadcast_to(np.float32(ranges), 661)
    seen = guard.surroundings.see(guard.surroundings.start(), ranges, np.zeros((1, 3)), np.False_)
    last = guard.at_rest()._replace(ramp=np.float32([speed, 0]))
    motion = Motion(np.zeros(3), last.ramp, np.outer(guard.delays, last.ramp), 0.1)
    return guard.check(last, np.array([0.3, 0.0]), motion, seen, NO_CART)


def ahead(value, half_width_deg=10):
    return np.where(np.abs(np.linspace(-110, 110, 661)) < half_width_deg, value, np.inf)


def test_the_braking_path_is_as_long_as_worked_by_hand():
    # At 0.3 m/s: 0.09 m on its way, 0.03 m of lag, 0.03 m held, 0.129 m of braking and 0.035 m of room.
    # The lidar is 0.05 m behind the nose.
    assert verdict_on(ahead(0.37)).cause == Cause.NONE
    assert verdict_on(ahead(0.355)).cause == Cause.OBSTACLE
    assert verdict_on(ahead(0.25)).cause == Cause.TOO_LATE
    assert not verdict_on(ahead(0.25)).twist.any()


@pytest.mark.parametrize(
    ("ranges", "cause"),
    [
        (math.inf, Cause.NONE),
        (81.91, Cause.NONE),
        (math.nan, Cause.BLIND),
        (0.0, Cause.BLIND),
        (ahead(math.nan, 12), Cause.BLIND),
        (ahead(math.nan, 5), Cause.NONE),
    ],
)
def test_what_counts_as_blind(ranges, cause):
    assert verdict_on(ranges).cause == cause


def test_a_lidar_that_sees_only_its_own_cover_is_blind():
    assert verdict_on(0.03, nearest=0.01, speed=0.0).cause == Cause.BLIND


def test_too_near_to_measure_is_an_obstacle():
    assert verdict_on(ahead(-math.inf), nearest=0.2).cause == Cause.TOO_LATE
