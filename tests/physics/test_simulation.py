"""Worlds, their faults, and what a user may get wrong."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from robots import franka, slider
from solids import ball, block, box, floor, quaternion

from jigwork import InputError
from jigwork.physics import Arm, Body, PhysicsConfig, Simulation, Vibration, WorldError
from jigwork.physics.controllers import Hybrid, JointId


def dropped():
    return [floor(), block(z=0.05, orientation=quaternion(0.4, 0.2, 0))]


def test_worlds_have_their_own_parts_and_do_not_meet():
    simulation = Simulation([dropped(), [floor(), Body(ball(0.03), position=(0, 0, 0.04))], [block()]])
    simulation.advance(1.0)
    assert simulation.first_body.tolist() == [0, 2, 4]
    assert simulation.pose[[1, 3, 4], 2] == pytest.approx((0.01, 0.03, 0.01 - 9.81 / 2), rel=0.01)
    assert [len(simulation.contacts(world).gap) > 0 for world in range(3)] == [True, True, False]


def test_a_world_that_is_reset_repeats_exactly_and_leaves_the_others():
    simulation = Simulation([dropped(), dropped()])
    simulation.step(30)
    first = simulation.read("pose")
    simulation.reset(np.array([False, True]))
    assert np.array_equal(simulation.pose[:2], first[:2])
    for _ in range(30):
        simulation.step()
    assert np.array_equal(simulation.pose[2:], first[2:])
    assert simulation.time == pytest.approx((0.25, 0.125))


def test_a_body_that_is_moved_by_hand_feels_nothing_of_where_it_was():
    simulation = Simulation([floor(), block()])
    simulation.advance(0.1)
    simulation.write("pose", (1, 0, 0.011, 1, 0, 0, 0), 1)
    simulation.step()
    assert simulation.velocity[1] == pytest.approx((0, 0, -9.81 / 240, 0, 0, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("array", "value"), [("pose", np.nan), ("velocity", 1e9), ("load", np.inf), ("load", 1e12)]
)
def test_a_world_that_diverges_is_named_and_stops_alone_until_it_is_reset(array, value):
    simulation = Simulation([dropped(), [floor(), block(z=3.0, name="brick")], dropped()])
    simulation.write(array, value, (3, 0))
    for _ in range(2):
        with pytest.raises(WorldError, match=r"^world 1, at .* s: body 1 \(brick\) has diverged") as caught:
            simulation.step(12)
    assert caught.value.worlds == (1,)
    assert simulation.time == pytest.approx((0.1, 0, 0.1), abs=0.005)
    simulation.reset(caught.value.worlds)
    simulation.step()


def test_too_many_contacts_is_an_error_that_names_the_world():
    heap = [
        block(z=0.021 * level, orientation=quaternion(0, 0, level), velocity=(0, 0, -20))
        for level in range(12)
    ]
    with pytest.raises(WorldError, match=r"^world 1, at 0 s: too many contacts.*pairs_per_body"):
        Simulation([dropped(), heap], PhysicsConfig(pairs_per_body=1)).step()


def test_bodies_that_start_inside_each_other_are_an_error():
    with pytest.raises(WorldError, match=r"^world 0, at 0 s: body 1 \(box\) has sunk so far into body 0"):
        Simulation([floor(), block(z=-0.3)]).step()


def test_a_body_that_starts_across_a_thin_plate_is_an_error():
    with pytest.raises(WorldError, match=r"at 0 s: .* has sunk"):
        Simulation([Body(box(0.2, 0.2, 0.004, cells=128), kinematic=True), block(z=0.003)]).step()


@pytest.mark.parametrize("speed", [0.005, 0.1])
@pytest.mark.parametrize("thin", [False, True])
def test_a_body_that_is_crushed_is_an_error_and_is_not_passed_through(thin, speed):
    under = (
        Body(box(0.2, 0.2, 0.004, cells=128), position=(0, 0, -0.002), kinematic=True) if thin else floor()
    )
    press = Body(box(0.3, 0.3, 0.3), position=(0, 0, 0.171), velocity=(0, 0, -speed), kinematic=True)
    with pytest.raises(WorldError, match="has sunk"):
        Simulation([under, block(), press]).advance(0.1 / speed)


@settings(max_examples=20)
@given(
    st.integers(0, 2**32),
    st.integers(2, 40),
    st.sampled_from([(1, 0.05, 0.05), (0.05, 0.05, 1), (0.3, 0.3, 0.3)]),
)
def test_the_broad_phase_finds_each_pair_whose_boxes_overlap_once(seed, count, extent):
    random = np.random.default_rng(seed)
    simulation = Simulation([Body(ball(0.03)) for _ in range(count)], PhysicsConfig(pairs_per_body=count))
    state = simulation._state
    for _ in range(3):
        simulation.pose[:, :3] = random.uniform(size=(count, 3)) * extent
        state.worlds["fault"], simulation.velocity[:] = 0, 0
        simulation._driver.run(state, None, simulation._geometry, 1)
        below = (state.bodies["low"][:, None] <= state.bodies["high"]).all(2)
        pairs = state.pairs[state.slots[: state.worlds[0].pairs]]
        found = sorted(zip(pairs["a"].tolist(), pairs["b"].tolist(), strict=True))
        assert found == list(map(tuple, np.argwhere(np.triu(below & below.T, 1)).tolist()))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Simulation([]), "worlds: must be a list of Body"),
        (lambda: Simulation([[block()], []]), "none empty"),
        (lambda: Simulation(block()), "worlds: must be a list of Body"),
        (lambda: Simulation([block()], device="gpu"), "device: there is no 'gpu'"),
        (lambda: Simulation([block()], threads=0), "threads: must be"),
        (lambda: Simulation([block()], {"step": 0.1}), "config: must be a"),
        (lambda: Simulation([block()]).step(-1), "whole number of steps"),
        (lambda: Simulation([block()]).advance(float("nan")), "seconds: must be finite"),
        (lambda: Simulation([block()]).read("poses"), "did you mean 'pose'"),
        (lambda: Simulation([block()]).write("pose", (1, 2, 3)), r"pose, of shape \(1, 7\)"),
        (lambda: Simulation([block()]).contacts(1), "there is no world 1"),
        (lambda: Simulation([block()]).reset([-1]), "there is no world -1"),
        (lambda: Body("nut.obj"), "Shape"),
        (lambda: block(orientation=(0, 0, 0, 0)), "orientation: must be a quaternion"),
        (lambda: block(velocity=(0, 0)), "velocity"),
        (lambda: block(mass=0), "mass"),
        (lambda: block(frcition=1), "friction"),
        (lambda: block(vibration=Vibration(frequency=60)), "only a kinematic body"),
        (lambda: PhysicsConfig(step=0.0), "step"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


@pytest.mark.parametrize(("moment", "steps"), [("Future.set_result", 0), ("wait", 1)])
def test_ctrl_c_leaves_no_thread_stepping(monkeypatch, moment, steps):
    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    simulation = Simulation([block(0.1 * index) for index in range(50)], threads=2)
    monkeypatch.setattr(f"concurrent.futures.{moment}", interrupt)
    with pytest.raises(KeyboardInterrupt):
        simulation.step(100)
    assert simulation.time == pytest.approx(steps * simulation.step_seconds)
    simulation.step()


def test_a_copy_goes_on_as_the_original_does():
    simulation = Simulation([dropped(), dropped()], threads=2)
    simulation.step(20)
    twin = copy.deepcopy(simulation)
    simulation.step(20)
    twin.step(20)
    assert np.array_equal(twin.pose, simulation.pose)


ON_CUDA = """
import json
from physics.test_simulation import exercise
from jigwork.physics import cuda
found = [exercise("cuda")]
if cuda.SIMULATED:
    cuda.WIDTH, cuda.MOST_CREWS = 1, 2
print(json.dumps([*found, exercise("cuda")]))
"""


def exercise(device):
    """A landing, a knock, a fault and two robots, through every call that moves data."""
    falling = block(z=0.02, velocity=(0.1, 0, -1), orientation=quaternion(0.2, 0.1, 0))
    worlds = [[floor(), falling, block(0.065, velocity=(-0.5, 0, 0)), block(1.0)], [block()]]
    simulation = Simulation(worlds, PhysicsConfig(substeps=4), device=device)
    simulation.write("load", np.nan, 4)
    with pytest.raises(WorldError, match=r"^world 1"):
        simulation.step()
    simulation.reset(1)
    simulation.step(2)
    force = simulation.contacts().force_on(2, 0)
    car = slider(shape=lambda: block().shape)
    arms = Arm(car, position=(0, 0, 0.01), tool="car", controller=Hybrid()), franka(JointId())
    robots = Simulation([floor(), *arms], PhysicsConfig(substeps=4), device=device)
    robots.write("goal_force", -10, (0, 2))
    robots.write("goal", 0.45, (1, 0))
    robots.step(2)
    found = [simulation.read(name) for name in ("pose", "velocity", "touch")]
    found += [robots.read(name) for name in ("joint_velocity", "wrist")]
    return np.concatenate([*map(np.ravel, found), force]).tolist()


def test_the_cuda_driver_agrees_with_the_cpu_s():
    """On a GPU if there is one, and else in Numba's simulator."""
    from numba import cuda

    expected = exercise("cpu")
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    changes = {
        "NUMBA_ENABLE_CUDASIM": str(int(not cuda.is_available())),
        "PYTHONPATH": os.pathsep.join(paths),
    }
    done = subprocess.run(
        [sys.executable, "-c", ON_CUDA], env=os.environ | changes, capture_output=True, timeout=600
    )
    assert done.returncode == 0, done.stderr.decode()
    assert expected[-1] > 0.1
    assert json.loads(done.stdout) == [pytest.approx(expected, abs=1e-6)] * 2
