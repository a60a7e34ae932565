"""Robots in a simulation: their own motion, their contacts, and each controller."""

from dataclasses import replace

import numpy as np
import pytest
from robots import FINGERS, FINGERTIP, HOME, franka, random_tree, slider
from scipy.spatial.transform import Rotation
from solids import G, box, floor

from jigwork.core.errors import InputError
from jigwork.physics import Arm, Body, Dynamics, PhysicsConfig, Simulation, WorldError
from jigwork.physics.controllers import (
    ClosedLoopForce,
    Hybrid,
    Impedance,
    JointId,
    JointIk,
    OpenLoopForce,
    OperationalSpace,
    Servo,
)
from jigwork.physics.panda import panda

LIMP = {"servo": Servo(stiffness=0.0, damping=0.0), "bears_weight": False}
DOWN = (0, 1, 0, 0)


def turns(poses):
    return Rotation.from_quat(np.roll(poses[..., 3:], -1, -1))


def miss(simulation):
    """From each tool to its goal."""
    goal, tool = simulation.goal, simulation.tool_pose
    return np.hstack([goal[:, :3] - tool[:, :3], (turns(goal) * turns(tool).inv()).as_rotvec()])


def over_floor(controller, height=0.002, opening=0.0, **options):
    joints = Dynamics(franka()).reach((0.5, 0, FINGERTIP + height, *DOWN))
    return franka(controller, joints=(*joints[:7], opening / 2), touching=FINGERS, **options)


def test_a_limp_tree_keeps_its_energy():
    arm = Arm(random_tree(1), **LIMP)
    simulation, dynamics = Simulation([arm], PhysicsConfig(step=1 / 4000, substeps=1)), Dynamics(arm)
    work, before = 0.0, simulation.joint_position[0].copy()
    for _ in range(200):
        simulation.step(10)
        after = simulation.joint_position[0].copy()
        work, before = work - dynamics.at((before + after) / 2).bias @ (after - before), after
    velocity = simulation.joint_velocity[0]
    assert work > 5
    assert velocity @ dynamics.at(before).mass @ velocity / 2 == pytest.approx(work, rel=0.01)


def test_joints_keep_to_their_limits_efforts_friction_and_damping():
    rails = [
        slider(),
        slider(lower=-0.1),
        slider(speed=0.5),
        slider(friction=5.0),
        slider(friction=20.0),
        slider(damping=100.0),
    ]
    arms = [Arm(rail, **LIMP) for rail in rails] + [
        Arm(slider(effort=10.0)),
        Arm(slider(armature=2.0), **LIMP),
    ]
    simulation = Simulation(arms)
    simulation.advance(1.0)
    speeds = -G, 0, -0.5, 2.5 - G, 0, -2 * G / 100, 5 - G, -G / 2
    assert simulation.joint_velocity[:, 0] == pytest.approx(speeds, rel=0.015, abs=1e-6)
    assert simulation.joint_position[[1, 4], 0] == pytest.approx((-0.1, 0), abs=1e-6)
    assert simulation.joint_effort[6, 0] == 10


def test_a_link_and_a_free_body_share_their_momentum():
    cube = box(0.04, 0.04, 0.04)
    car = Arm(slider(3.0, (1, 0, 0), lambda: cube), **LIMP)
    simulation = Simulation(
        [Body(cube, position=(-0.1, 0, 0), velocity=(1, 0, 0), mass=1.0), car],
        PhysicsConfig(gravity=(0, 0, 0)),
    )
    simulation.advance(0.3)
    assert simulation.velocity[0, 0] + 3 * simulation.joint_velocity[0, 0] == pytest.approx(1, abs=1e-6)
    assert simulation.velocity[:, 0] == pytest.approx(0.25, abs=0.02)


def test_two_robots_push_each_other():
    cube, still = box(0.04, 0.04, 0.04), PhysicsConfig(gravity=(0, 0, 0))
    rail = slider(3.0, (1, 0, 0), lambda: cube)
    pusher = Arm(rail, position=(-0.05, 0, 0), servo=Servo(stiffness=0.0))
    simulation = Simulation([pusher, Arm(rail, servo=Servo(stiffness=1000.0))], still)
    simulation.joint_torque[0] = 20
    simulation.advance(2.0)
    assert simulation.joint_position[:, 0] == pytest.approx((0.03, 0.02), abs=1e-4)
    assert simulation.wrist[:, 0] == pytest.approx((-20, 20), rel=0.01)


def test_a_grasp_holds_by_friction_alone():
    """Each finger presses with 10 N at a friction of 0.5, which bears 10 N and no more."""
    arm = over_floor(OperationalSpace(), opening=0.021, servo=Servo(stiffness=0.0, damping=500.0))
    cubes = [
        Body(box(0.02, 0.02, 0.02), position=(0.5, 0, 0.01), mass=weight / G, friction=0.25)
        for weight in (8, 11)
    ]
    simulation = Simulation([[cube, floor(), arm] for cube in cubes])
    simulation.joint_torque[:, 7] = -20
    simulation.advance(0.3)
    for _ in range(120):
        simulation.goal[:, 2] += 0.0004
        simulation.step(2)
    held_at = simulation.tool_pose[0, 2] - simulation.pose[0, 2]
    simulation.advance(1.0)
    light, heavy = simulation.pose[simulation.first_body, 2]
    assert heavy == pytest.approx(0.01, abs=1e-4)
    assert light == pytest.approx(simulation.tool_pose[0, 2] - held_at, abs=1e-6)
    assert light > 0.04
    assert simulation.wrist[0, :3] == pytest.approx((0, 0, -8), abs=0.05)
    simulation.joint_torque[:, 7] = 20
    simulation.advance(0.5)
    assert simulation.pose[0, 2] == pytest.approx(0.01, abs=1e-4)


@pytest.mark.parametrize("controller", [JointIk(), JointId(), Impedance(), OperationalSpace()], ids=repr)
def test_a_motion_controller_tracks_a_circle_and_comes_to_its_goal(controller):
    simulation = Simulation([franka(controller)])
    start, lags = simulation.goal[0].copy(), []
    for angle in np.linspace(0, np.pi, 480):
        simulation.goal[0, :3] = start[:3] + 0.05 * np.array([np.sin(angle), 1 - np.cos(angle), -angle / 3])
        simulation.goal[0, 3:] = np.roll(
            (Rotation.from_rotvec((0.05 * angle, 0, 0.1 * angle)) * turns(start)).as_quat(), 1
        )
        simulation.step()
        lags.append(np.linalg.norm(miss(simulation)[0, :3]))
    assert max(lags) < 0.013  # 83 mm/s, for damping over stiffness of up to 0.13 s
    simulation.advance(2.0)
    assert np.abs(miss(simulation)).max() < 2e-4


def test_joint_ik_is_as_stiff_as_its_joints():
    stiffness, torque = (
        np.array([600.0, 600, 500, 400, 200, 100, 50]),
        np.r_[1, -2, 1.5, 1, -0.5, 0.3, 0.2, 0] / 10,
    )
    simulation = Simulation([franka(JointIk(stiffness=stiffness))])
    jacobian = Dynamics(franka()).at(HOME).jacobian
    simulation.joint_torque[0] = np.r_[stiffness, 0] * (jacobian.T @ torque[:6]) / 100
    simulation.advance(2.0)
    pulled = (simulation.joint_target - simulation.joint_position)[0, :7] * stiffness
    assert pulled == pytest.approx(-simulation.joint_torque[0, :7], abs=0.01)
    assert np.abs(pulled).max() > 0.2


def critically_damped(seconds, frequency):
    return (1 + frequency * seconds) * np.exp(-frequency * seconds)


def test_joint_id_gives_every_joint_the_response_that_its_gains_ask_for():
    simulation = Simulation([franka(JointId(stiffness=100.0, damping=20.0))])
    simulation.goal[0, :3] += 0.01, 0.02, -0.01
    simulation.step()
    way = (simulation.joint_target[0] - HOME)[:7]
    simulation.step(35)
    left = 1 - (simulation.joint_position[0] - HOME)[:7] / way
    assert left[np.abs(way) > 0.005] == pytest.approx(critically_damped(0.15, 10), abs=0.04)


def test_operational_space_moves_each_axis_alone_and_alike():
    simulation = Simulation([[franka(OperationalSpace(stiffness=(100.0,) * 6, damping=(20.0,) * 6))]] * 6)
    steps = 0.02 * np.eye(6)
    simulation.goal[:, :3] += steps[:, :3]
    simulation.goal[:, 3:] = np.roll(
        (Rotation.from_rotvec(steps[:, 3:]) * turns(simulation.goal)).as_quat(), 1, 1
    )
    simulation.advance(0.15)
    assert miss(simulation) / 0.02 == pytest.approx(critically_damped(0.15, 10) * np.eye(6), abs=0.02)


def test_impedance_yields_as_its_stiffness_says():
    stiffness, load = np.array([500.0, 1000, 3000, 80, 40, 20]), np.array([4, -6, 9, 0.4, -0.3, 0.2])
    simulation = Simulation([franka(Impedance(stiffness=stiffness), touching=("panda_hand",))])
    simulation.load[0] = load
    simulation.advance(4.0)
    assert simulation.wrist[0, :3] == pytest.approx(load[:3])
    assert -miss(simulation)[0] * stiffness == pytest.approx(simulation.wrist[0], rel=0.02, abs=0.003)


def pressed(simulation, seconds):
    """The force on the floor at each step."""
    forces = []
    for _ in range(round(seconds / simulation.step_seconds)):
        simulation.step()
        forces.append(-simulation.touch[simulation.first_body, 2])
    return np.array(forces)


@pytest.mark.parametrize(
    "controller", [OpenLoopForce(), ClosedLoopForce(), Hybrid()], ids=lambda c: type(c).__name__
)
def test_a_force_controller_holds_a_press_of_10_newtons(controller):
    simulation = Simulation([floor(), over_floor(controller)])
    simulation.goal_force[0] = 5, 5, -10, 1, 1, 1  # only z is among its axes
    simulation.advance(1.0)
    forces = pressed(simulation, 2.0)
    print("the press:", forces.min(), "to", forces.max())
    assert forces == pytest.approx(10, rel=0.05)
    assert np.abs(miss(simulation)[0, :2]).max() < 1e-3


def test_only_the_closed_loop_makes_up_for_a_torque_that_it_does_not_know():
    arms = [over_floor(OpenLoopForce()), over_floor(ClosedLoopForce())]
    simulation = Simulation([[floor(), arm] for arm in arms])
    simulation.goal_force[:, 2] = -10
    simulation.joint_torque[:] = 3 * Dynamics(arms[0]).at(arms[0].joints).jacobian[2]
    simulation.advance(1.5)
    assert pressed(simulation, 0.5) == pytest.approx(np.tile((7, 10), (120, 1)), rel=0.05)


def test_hybrid_wipes_a_slope_that_it_does_not_know_with_a_steady_force():
    slope = replace(floor(friction=0.01), orientation=(1, 0.01, 0, 0))
    simulation, forces = Simulation([slope, over_floor(Hybrid())]), []
    simulation.goal_force[0, 2] = -10
    simulation.advance(1.0)
    height = simulation.tool_pose[0, 2]
    for _ in range(480):
        simulation.goal[0, 1] += 0.0001
        forces.append(pressed(simulation, simulation.step_seconds))
    assert np.array(forces[120:]) == pytest.approx(10, rel=0.05)
    assert np.abs(miss(simulation)[0, :2]).max() < 0.004
    assert simulation.tool_pose[0, 2] - height == pytest.approx(0.02 * 0.045, rel=0.3)


def test_a_wrist_without_limits_spins_on_the_spot():
    robot = panda().with_joint("panda_joint7", lower=-np.inf, upper=np.inf)
    simulation = Simulation([franka(OperationalSpace(), robot)])
    for _ in range(100):
        simulation.goal[0, 3:] = np.roll(
            (Rotation.from_rotvec((0, 0, 0.2)) * turns(simulation.goal[0])).as_quat(), 1
        )
        simulation.advance(0.1)
    simulation.advance(1.0)
    assert simulation.joint_position[0] == pytest.approx(HOME - 20 * np.eye(8)[6], abs=0.02)


def test_worlds_pause_reset_and_repeat_with_any_number_of_threads():
    arm = over_floor(Hybrid())
    cubes = [Body(box(side, side, side), position=(0.3, 0, 0.05)) for side in (0.02, 0.04)]
    ends = []
    for threads in (1, 2):
        simulation = Simulation([[floor(), cube, arm] for cube in cubes], threads=threads)
        for _ in range(2):
            simulation.goal_force[:, 2] = -10
            simulation.step(100, worlds=1)
            assert simulation.time.tolist() == [0, pytest.approx(100 / 240)]
            ends.append(np.r_[simulation.pose[5], simulation.joint_position[1], simulation.wrist[1]].tolist())
            simulation.reset()
    assert ends == [ends[0]] * 4
    simulation.reset(0, like=1)
    simulation.goal_force[:, 2] = -10
    simulation.step(100)
    assert np.r_[simulation.pose[1], simulation.joint_position[0], simulation.wrist[0]].tolist() == ends[0]
    assert (simulation.worlds[0][1], simulation.masses[1]) == (cubes[1], simulation.masses[5])


def test_a_robot_that_is_told_nonsense_stops_its_world_and_no_other():
    simulation = Simulation([[franka(Impedance())]] * 3)
    simulation.goal[1, 0] = np.nan
    with pytest.raises(WorldError, match=r"^world 1, at 0 s: robot 0 has diverged"):
        simulation.step(2)
    simulation.step(2, worlds=[0])
    assert (simulation.time * 240).round().tolist() == [4, 0, 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: franka(joints=(0.0,) * 7), "joints: give 8, for panda_joint1"),
        (lambda: franka(joints=(0.0,) * 8), "panda_joint4 is 0, outside"),
        (lambda: franka(tool="panda_hnd"), "panda_hand"),
        (lambda: franka(Impedance(), tool=None), "tool: name the link"),
        (lambda: Simulation([franka(tool="panda_link0")]), "no joint of .* moves panda_link0"),
        (lambda: Simulation([franka(JointIk(stiffness=(1.0, 2.0)))]), "controller.stiffness: .* 7, not 2"),
        (lambda: Impedance(stiffness=(1.0,) * 3), "stiffness"),
        (lambda: Simulation([floor()]).wrist, "no world has an Arm"),
        (lambda: Simulation([[floor()], [floor(), floor()]]).reset(0, like=1), "like: "),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
