import numpy as np
import pinocchio
import pytest
from robots import HOME, franka, random_tree

from jigwork.core.errors import InputError
from jigwork.physics import Arm, Dynamics, Robot


def oracle(model, frame, spread, positions, velocities):
    """Pinocchio's terms. It has a coordinate for every joint, and `spread` takes ours to those."""
    data, rates = model.createData(), spread @ velocities
    mass = pinocchio.crba(model, data, positions)
    mass = np.triu(mass) + np.triu(mass, 1).T
    bias = pinocchio.nonLinearEffects(model, data, positions, rates).copy()
    jacobian = pinocchio.computeFrameJacobian(model, data, positions, frame, pinocchio.LOCAL_WORLD_ALIGNED)
    pinocchio.framesForwardKinematics(model, data, positions)
    return spread.T @ mass @ spread, spread.T @ bias, jacobian @ spread, data.oMf[frame].translation


def worst_difference(terms, expected):
    return max(
        np.abs(ours - theirs).max()
        for ours, theirs in zip((*terms[:3], terms.tool_pose[:3]), expected, strict=True)
    )


def test_the_shared_panda_has_pinocchio_s_mass_matrix_bias_and_jacobians(shared_data):
    path = shared_data / "assembly/panda/urdf/panda.urdf"
    robot, model, random = Robot.read(path), pinocchio.buildModelFromUrdf(str(path)), np.random.default_rng(0)
    low, high = np.array([(joint.lower, joint.upper) for joint in robot.movable]).T
    spread, worst = np.eye(8)[[*range(8), 7]], 0.0
    for link in robot.links[1:]:
        dynamics = Dynamics(Arm(robot, tool=link.name))
        for positions, velocities in zip(
            random.uniform(low, high, (20, 8)), random.normal(0, 2, (20, 8)), strict=True
        ):
            expected = oracle(model, model.getFrameId(link.name), spread, spread @ positions, velocities)
            worst = max(worst, worst_difference(dynamics.at(positions, velocities), expected))
    print("the largest difference:", worst)
    assert worst < 1e-9


def as_pinocchio(robot):
    model, seats = pinocchio.Model(), {"l0": (0, pinocchio.SE3.Identity())}
    kinds = {
        "revolute": pinocchio.JointModelRevoluteUnaligned,
        "prismatic": pinocchio.JointModelPrismaticUnaligned,
    }

    def add(parent):
        """Depth first, as Pinocchio needs."""
        for joint in (each for each in robot.joints if each.parent == parent):
            number, frame = seats[parent]
            frame = frame * pinocchio.SE3(np.array(joint.origin))
            if joint.kind != "fixed":
                number = model.addJoint(number, kinds[joint.kind](*joint.axis), frame, joint.name)
                frame = pinocchio.SE3.Identity()
            link, seats[joint.child] = robot.link(joint.child), (number, frame)
            model.appendBodyToJoint(
                number, pinocchio.Inertia(link.mass, link.centre.copy(), link.inertia.copy()), frame
            )
            model.addBodyFrame(link.name, number, frame, 0)
            add(joint.child)

    add("l0")
    return model


@pytest.mark.parametrize("seed", range(12))
def test_any_tree_has_pinocchio_s_terms(seed):
    robot, random = random_tree(seed), np.random.default_rng(seed)
    model, own = as_pinocchio(robot), [joint.name for joint in robot.movable]
    mimics = [robot.joint(name).mimic or (name, 1.0, 0.0) for name in list(model.names)[1:]]
    spread = np.array([ratio * np.eye(len(own))[own.index(leader)] for leader, ratio, _ in mimics])
    (positions, velocities), offsets = random.normal(size=(2, len(own))), [offset for *_, offset in mimics]
    expected = oracle(model, model.getFrameId("l7"), spread, spread @ positions + offsets, velocities)
    assert worst_difference(Dynamics(Arm(robot, tool="l7")).at(positions, velocities), expected) < 1e-9


def test_reach_finds_poses_that_can_be_reached_and_keeps_to_the_limits():
    arm, random = franka(position=(1, 2, 0), orientation=(1, 0, 0, 1)), np.random.default_rng(0)
    dynamics = Dynamics(arm)
    goals = dynamics.at(HOME + random.uniform(-0.5, 0.5, (3, 10, 8))).tool_pose
    reached = dynamics.at(dynamics.reach(goals)).tool_pose
    assert np.abs(reached[..., :3] - goals[..., :3]).max() < 1e-6
    assert np.abs(np.sum(reached[..., 3:] * goals[..., 3:], -1)) == pytest.approx(1)
    for joint, position in zip(arm.robot.movable, dynamics.reach((1, 2, -3, 1, 0, 0, 0)), strict=True):
        assert joint.lower <= position <= joint.upper


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.at(np.zeros(7)), "positions: .* 8 along"),
        (lambda d: d.at(HOME, [np.nan] * 8), "velocities: must be finite"),
        (lambda d: d.at([HOME] * 2, [HOME] * 3), "batches differ"),
        (lambda d: d.reach(np.zeros(7)), "goal: .* not zero"),
    ],
)
def test_bad_arrays_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(Dynamics(franka()))
