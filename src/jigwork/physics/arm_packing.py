"""Robots, laid out in the engine's flat arrays. Links that are fixed to each other become one mass."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from jigwork.core.errors import InputError
from jigwork.physics.arm import Arm
from jigwork.physics.bodies import Body
from jigwork.physics.controllers import Law, Servo
from jigwork.physics.engine import layout
from jigwork.physics.engine.layout import IN_TASK, MATRICES, Robots
from jigwork.physics.robot import Link

_LIMITS = ("lower", "upper", "effort", "speed", "friction", "armature")


class Seat(NamedTuple):
    """A link's place: the number of the joint that moves it or -1, and its frame in that joint's."""

    joint: int
    frame: np.ndarray


class Plan(NamedTuple):
    """One robot, numbered from 0. Of its `bodies`, those that move come first."""

    start: np.ndarray
    arm: np.ndarray
    drives: np.ndarray
    joints: np.ndarray
    bodies: list[Body]
    moved_by: list[int]
    links: np.ndarray


def _pose(frame: np.ndarray) -> np.ndarray:
    return np.r_[frame[:3, 3], Rotation.from_matrix(frame[:3, :3]).as_quat()[[3, 0, 1, 2]]]


def _joints(arm: Arm) -> tuple[np.ndarray, dict[str, Seat]]:
    robot, base = arm.robot, np.eye(4)
    base[:3, :3], base[:3, 3] = Rotation.from_quat(np.roll(arm.orientation, -1)).as_matrix(), arm.position
    drives = {joint.name: number for number, joint in enumerate(robot.movable)}
    records = np.zeros(sum(joint.kind != "fixed" for joint in robot.joints), layout.JOINT)
    seats, count = {robot.links[0].name: Seat(-1, base)}, 0
    for joint in robot.joints:
        parent, frame = seats[joint.parent]
        seats[joint.child] = Seat(parent, frame @ joint.origin)
        if joint.kind != "fixed":
            record, (leader, ratio, offset) = records[count], joint.mimic or (joint.name, 1.0, 0.0)
            record.parent, record.mount, record.axis = parent, _pose(frame @ joint.origin), joint.axis
            record.drive, record.ratio, record.offset = drives[leader], ratio, offset
            record.slides = joint.kind == "prismatic"
            seats[joint.child], count = Seat(count, np.eye(4)), count + 1
    for number, record in enumerate(records):
        _merge(
            record,
            [(link, seats[link.name].frame) for link in robot.links if seats[link.name].joint == number],
        )
    return records, seats


def _merge(record: Any, links: list[tuple[Link, np.ndarray]]) -> None:
    masses = np.array([link.mass for link, _ in links])
    centres = np.array([frame[:3, :3] @ link.centre + frame[:3, 3] for link, frame in links])
    record.mass, record.centre = masses.sum(), masses @ centres / (masses.sum() or 1.0)
    spread = np.einsum("n,ni,nj->ij", masses, centres - record.centre, centres - record.centre)
    own = sum(frame[:3, :3] @ link.inertia @ frame[:3, :3].T for link, frame in links)
    record.inertia = np.ravel(own + np.trace(spread) * np.eye(3) - spread)


def _way_to_root(joints: np.ndarray, number: int) -> list[int]:
    return [] if number < 0 else [number, *_way_to_root(joints, joints["parent"][number])]


def _set_servo(drives: np.ndarray, chosen: Any, servo: Servo, field: str) -> None:
    for name in ("stiffness", "damping"):
        gains, count = getattr(servo, name), len(drives[chosen])
        if np.ndim(gains) and len(gains) != count:
            raise InputError(f"Arm: {field}.{name}: give one number or {count}, not {len(gains)}")
        drives[name][chosen] = gains


def _drives(arm: Arm, law: Law, steered: np.ndarray, step: float) -> np.ndarray:
    movable = arm.robot.movable
    drives = np.zeros(len(movable), layout.DRIVE)
    for name in _LIMITS:
        drives[name] = [getattr(joint, name) for joint in movable]
    drives["drag"] = [joint.damping for joint in movable]
    for joint in arm.robot.joints:
        if joint.mimic:
            leader = drives[movable.index(arm.robot.joint(joint.mimic.leader))]
            leader.drag += joint.mimic.ratio**2 * joint.damping
            leader.armature += joint.mimic.ratio**2 * joint.armature
            leader.friction += abs(joint.mimic.ratio) * joint.friction
    drives["steered"][steered], drives["scaled"][steered] = True, law.scaled
    _set_servo(drives, slice(None), arm.servo, "servo")
    if law.servo:
        _set_servo(drives, steered, law.servo, "controller")
    if law.space == IN_TASK:  # A joint without limits may spin, and then has no posture to return to.
        drives["stiffness"][steered] *= np.isfinite(drives["upper"] - drives["lower"])[steered]
    drives["damping"] += _lag(drives["stiffness"], step)
    return drives


def _lag(stiffness: np.ndarray, step: float) -> np.ndarray:
    """A spring that is read once in a step is half a step late, which this much damping makes up for."""
    return stiffness * step / 2


def _bodies(
    arm: Arm, joints: np.ndarray, seats: dict[str, Seat], wrist: int
) -> tuple[list[Body], list[int], Any]:
    robot = arm.robot
    chosen = [
        link for link in robot.links if link.shape and (arm.touching is None or link.name in arm.touching)
    ]
    chosen.sort(key=lambda link: seats[link.name].joint < 0)
    bodies, records = [], np.zeros(len(chosen), layout.LINK)
    for link, record in zip(chosen, records, strict=True):
        assert link.shape
        (joint, frame), shape = seats[link.name], link.shape()
        record.mount, record.centroid = _pose(frame), frame[:3, :3] @ shape.centroid + frame[:3, 3]
        record.is_felt = wrist in _way_to_root(joints, joint)
        bodies.append(
            Body(
                shape=shape,
                position=record.mount[:3],
                orientation=record.mount[3:],
                mass=float(joints["mass"].sum()) or 1.0,
                friction=arm.friction,
                kinematic=joint < 0,
                gravity_scale=0.0,
                name=link.name,
            )
        )
    return bodies, [seats[link.name].joint for link in chosen], records


def plan_arm(arm: Arm, step: float) -> Plan:
    (joints, seats), law = _joints(arm), arm.controller.law() if arm.controller else Law()
    moving = [link.name for link in arm.robot.links if seats[link.name].joint >= 0]
    tool = seats[arm.tool or moving[-1]]
    if tool.joint < 0:
        raise InputError(f"Arm: tool: no joint of {arm.robot.name} moves {arm.tool}")
    bodies, moved_by, links = _bodies(arm, joints, seats, tool.joint)
    drives = _drives(arm, law, np.unique(joints["drive"][_way_to_root(joints, tool.joint)]), step)
    record = np.zeros(1, layout.ARM)
    figures = law._asdict() | {
        "joints": len(joints),
        "drives": len(drives),
        "bodies": sum(joint >= 0 for joint in moved_by),
        "tool_joint": tool.joint,
        "tool": _pose(tool.frame),
        "bears_weight": arm.bears_weight,
    }
    for name in figures.keys() & set(layout.ARM.names or ()):
        record[name] = figures[name]
    record["damping"] += _lag(record["stiffness"], step)
    record["brake"] += _lag(record["pull"], step)
    return Plan(arm.start, record, drives, joints, bodies, moved_by, links)


def pack_robots(plans: Sequence[Plan], first_bodies: Sequence[int], bodies: np.ndarray) -> Robots:
    """It also marks the robots' links among the records of all `bodies`."""
    count, widest = len(plans), max(len(plan.drives) for plan in plans)
    arms = np.concatenate([plan.arm for plan in plans]).view(layout.ARM)
    joints = np.concatenate([plan.joints for plan in plans]).view(layout.JOINT)
    first_joints = np.cumsum(arms["joints"]) - arms["joints"]
    arms["first_joint"], arms["first_body"] = first_joints, first_bodies
    arms["tool_joint"] += first_joints
    joints["parent"] += np.repeat(first_joints, arms["joints"]) * (joints["parent"] >= 0)
    drives, position = np.zeros((count, widest), layout.DRIVE), np.zeros((count, widest))
    links = np.zeros(max(len(bodies), 1), layout.LINK)
    for number, (plan, first) in enumerate(zip(plans, first_bodies, strict=True)):
        drives[number, : len(plan.drives)], position[number, : len(plan.drives)] = plan.drives, plan.start
        links[first : first + len(plan.bodies)] = plan.links
        bodies["arm"][first : first + len(plan.bodies)] = number
        moved = bodies[first : first + arms["bodies"][number]]
        moved["joint"], moved["owner"] = first_joints[number] + plan.moved_by[: len(moved)], first
    upright, side = np.tile(np.eye(7)[3], (count, 1)), max(widest, 6)
    return Robots(
        joint_position=position,
        joint_velocity=np.zeros_like(position),
        joint_target=position.copy(),
        joint_torque=np.zeros_like(position),
        joint_effort=np.zeros_like(position),
        goal=upright,
        goal_force=np.zeros((count, 6)),
        tool_pose=upright.copy(),
        tool_velocity=np.zeros((count, 6)),
        wrist=np.zeros((count, 6)),
        arms=arms,
        drives=drives,
        matrices=np.zeros((count, MATRICES, side, side)),
        joints=joints,
        answers=np.zeros((len(joints), widest, 6)),
        mobility=np.zeros((len(joints), 6, 6)),
        links=links,
    )
