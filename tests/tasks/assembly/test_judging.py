"""The criteria, on poses that are worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from jigwork.tasks.assembly.bearings import bearings, next_stage
from jigwork.tasks.assembly.encoder import AssemblyEncoder
from jigwork.tasks.assembly.judging import Judge
from jigwork.tasks.assembly.skills import ACTION_LIMITS, PICK, PLACE, SCREW, SKILLS
from jigwork.tasks.assembly.starts import DOWN, Frame

SIZES = 0.01, 0.024, 0.015, 0.03, 0.002
SEAT = Frame(np.array([0.5, 0.1, 0.016]), Rotation.from_rotvec((0, 0, 2.0)))


def scene(shift, turn=(0, 0, 0), opening=0.024, hand=(0, 0, 0), hand_yaw=0.0):
    """The part is `shift` from its seat, in the hand."""
    part = Frame(SEAT.origin + shift, Rotation.from_rotvec(turn) * SEAT.turn)
    tool = part.then(np.add(hand, (0, 0, SIZES[0])), Rotation.from_rotvec((0, 0, hand_yaw)) * DOWN)
    seen = {"tool_pose": tool.pose, "part_pose": part.pose, "seat_pose": SEAT.pose, "sizes": SIZES}
    seen |= {"gripper": (opening, 0), "wrist": (0, 2, 0, 0, 0, 0)}
    return bearings({name: np.array([values], float) for name, values in seen.items()})


@pytest.mark.parametrize(
    ("criterion", "met", "missed"),
    [
        ("is_lifted", scene((0, 0.2, 0.0291)), scene((0, 0.2, 0.0289))),
        ("is_lifted", scene((0, 0.2, 0.05)), scene((0, 0.2, 0.05), opening=0.04)),
        ("is_lifted", scene((0, 0.2, 0.05)), scene((0, 0.2, 0.05), hand=(0, 0, 0.05))),
        ("is_placed", scene((0.00079, 0, 0.03), (0, 0, 1)), scene((0.00081, 0, 0.03))),
        ("is_placed", scene((0, 0, 0.03), (0.0047, 0, 0)), scene((0, 0, 0.03), (0.0049, 0, 0))),
        ("is_screwed", scene((0, 0, 0.0019)), scene((0, 0, 0.0021))),
        ("is_screwed", scene((0, 0, 0)), scene((0.03, 0, -0.016))),
        ("is_seated", scene((0, 0, 0.0004)), scene((0, 0, 0.0006))),
    ],
)
def test_each_criterion_has_its_edge(criterion, met, missed):
    assert getattr(met, criterion).all()
    assert not getattr(missed, criterion).any()


@given(st.floats(-0.5, 0.5), st.integers(-6, 6))
def test_a_nut_is_grasped_by_its_nearest_flats(off, flats):
    now = scene((0, 0.2, 0), hand_yaw=off + flats * np.pi / 3)
    assert now.grasp[0] == pytest.approx((0, 0, 0, 0, 0, -off), abs=1e-9)
    assert now.wrench[0, 3] == pytest.approx(-2 * SIZES[0])


def test_the_chain_moves_on_and_never_back():
    stage, stages = np.array([PICK]), []
    for shift in ((0, 0.2, -0.016), (0, 0.2, 0.04), (0, 0.1, 0), (0, 0, 0.032), (0, 0, 0.0305), (0, 0, 0.04)):
        stages.append((stage := next_stage(SKILLS["nutbolt"], stage, scene(shift)))[0])
    assert stages == [PICK, PLACE, PLACE, PLACE, SCREW, SCREW]


def verdicts(*scenes, stopped=False):
    judge, stage = Judge(SKILLS["place"], 1), np.array([PLACE])
    judge.begin(np.array([True]), stage, scene((0, 0, 0.05)))
    return [judge.judge((stage, stage), now, now.wrench, np.array([stopped])) for now in scenes]


def test_passing_through_the_aim_is_no_success():
    there, beside = scene((0, 0, 0.03)), scene((0.002, 0, 0.03))
    found = verdicts(there, there, beside, there, there, there)
    assert [verdict.terminated[0] for verdict in found] == [False] * 5 + [True]
    assert [np.sign(verdict.reward[0]) for verdict in found] == [1, -1, -1, 1, -1, 1]
    assert found[-1].figures["seconds"] == pytest.approx(6 / 15)
    assert found[-1].figures["force_counts"].sum() == 6


def test_a_dropped_part_or_stopped_physics_is_a_failure():
    there = scene((0, 0, 0.03))
    for verdict in (
        verdicts(scene((0, 0, 0.03), hand=(0, 0, 0.05)))[-1],
        verdicts(*[there] * 3, stopped=True)[-1],
    ):
        assert (verdict.terminated[0], verdict.figures["success"][0]) == (True, 0)


def test_a_label_is_the_action_that_gives_the_command():
    encoder, commands = AssemblyEncoder(SKILLS["pick"]), np.outer((-1, -1e-3, 0, 0.3, 1), ACTION_LIMITS)
    percept = type("Percept", (), {"memory": None})
    assert np.array(encoder.command(percept, None, encoder.label(commands))[1]) == pytest.approx(
        commands, rel=1e-4
    )
