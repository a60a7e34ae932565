import json
import math
import re
import subprocess
import sys

import numpy as np
import pytest
from plain_sim import Sim

from jigwork.runtime import DockingController
from jigwork.runtime.poses import compose, relative
from jigwork.tasks.docking import DockingConfig
from jigwork.tasks.docking.replay import ReplayOptions, replay_log
from jigwork.tasks.docking.replay.moments import snapshot

FRONT, REAR = (0.43, 0.236, math.radians(45)), (-0.354, -0.236, math.radians(-135))
FIRST, ROOM = math.radians(-135), np.full(541, 6.0)


@pytest.fixture(scope="module")
def docking(policy):
    """What the controller was given and what it said, at each step of a docking in the plain simulator."""
    sim, inputs = Sim("mir100_dolly", seed=1, rate=10.0, beams=541), []
    assert sim.run(DockingController(policy), tamper=lambda given: inputs.append(given) or {}) == "docked"
    return inputs, sim.log


def record(bag, docking, *, frame="base_link", topics=("/scan0", "/scan1"), carts=True):
    """A step's messages come half a step before the replay's tick, and the last ones repeat for 2 s."""
    inputs, log = docking
    bag.odometry(0, 0, 0, log[0].pose)
    for step in range(len(log) + 20):
        given, tick, time = inputs[min(step, len(log) - 1)], log[min(step, len(log) - 1)], step / 10 + 0.099
        for index, (topic, scan) in enumerate(zip(topics, given["scans"], strict=True)):
            bag.scan(time, *scan[:3], topic=topic, frame=f"laser_{index}")
        bag.odometry(time, *given["velocity"], tick.pose)
        if carts and given["cart_pose"]:
            pose, camera = np.array(given["cart_pose"]), np.array([0.3, 0.1, 0.5])
            poses = {
                "base_link": pose,
                "odom": compose(np.array(tick.pose), pose),
                "eye": relative(camera, pose),
            }
            bag.cart(time + 1e-4, poses[frame], frame=frame)
    return bag


def levels(replay, source=None):
    return {f.subject: f.level for f in replay.findings if f.level != "ok" and source in (None, f.source)}


@pytest.mark.parametrize("frame", ["base_link", "odom", "eye"])
def test_a_recorded_docking_replays_as_it_went(policy, docking, recorder, tmp_path, frame):
    bag = record(recorder(), docking, frame=frame)
    bag.link("eye", 0.3, 0.1, 0.5)
    replay = replay_log(policy, bag.write(tmp_path / "bag"))
    sent, timeline = np.array([tick.command[:2] for tick in docking[1]]), replay.playback.timeline
    assert [attempt.outcome for attempt in replay.playback.attempts] == ["docked"]
    assert np.abs(np.stack([timeline["v"], timeline["w"]], axis=1)[: len(sent)] - sent).mean() < 0.005
    warnings = {subject for subject, level in levels(replay).items() if level == "warning"}
    assert warnings == ({"cart frame"} if frame == "eye" else set())
    assert replay.summary()["lidars"][0]["noise"] == pytest.approx(0.015, rel=0.15)


def test_lidars_are_paired_by_tf_though_they_share_a_topic(policy, docking, recorder, tmp_path):
    bag = record(recorder(is_ros1=True), docking, topics=("/scan", "/scan"))
    bag.link("laser_1", *FRONT)
    bag.link("laser_0", *REAR)
    path = bag.write(tmp_path / "my.bag")
    swapped = replay_log(policy, path, ReplayOptions(seconds=1))
    assert [lidar["topic"] for lidar in swapped.summary()["lidars"]] == ["/scan@laser_1", "/scan@laser_0"]
    mounts = [(x, y, math.degrees(yaw)) for x, y, yaw in (FRONT, REAR)]
    mended = replay_log(policy, path, ReplayOptions(scans=["scan@laser_0", "/scan@laser_1"], mounts=mounts))
    assert mended.playback.attempts[0].outcome == "docked"


def test_a_cart_given_by_hand_stays_where_it_is(policy, docking, recorder, tmp_path):
    path = record(recorder(), docking, carts=False).write(tmp_path / "bag")
    x, y, yaw = relative(np.array(docking[1][0].pose), np.zeros(3))
    replay = replay_log(policy, path, ReplayOptions(cart=(x, y, math.degrees(yaw))))
    assert replay.playback.timeline["distance"][len(docking[1]) - 2] < 0.1


def test_the_grids_are_the_policys_own_and_lie_under_the_legs(policy, docking, recorder, tmp_path):
    from jigwork.tasks.docking.grid import grid_window, occupancy

    replay = replay_log(policy, record(recorder(), docking).write(tmp_path / "bag"))
    first, config = replay.playback.moments[0], DockingConfig()
    expected = occupancy(first.view.ranges, np.float32(docking[0][0]["cart_pose"]), config)
    assert expected.max() > 0.3
    np.testing.assert_allclose(first.grids[0], expected, atol=0.01)
    (left, bottom, width, height), window = snapshot(first, replay).pictures[0].view, grid_window(config)
    assert (left + width / 48, bottom + height * 47 / 48) == pytest.approx((window.rear, window.left))


@pytest.mark.parametrize("upside_down", [False, True])
def test_a_lidar_mounted_elsewhere_is_redrawn_unless_asked_not_to(policy, recorder, tmp_path, upside_down):
    """The only thing in sight is a wall along y = 2."""
    bag, angles = recorder(), np.linspace(-2, 2, 200)
    sines = np.sin(0.3 + (-angles if upside_down else angles))
    bag.link("laser", -0.1, -0.2, 0.3, upside_down)
    for time in np.arange(5) / 10:
        bag.scan(time, np.where(sines > 0.4, 2.2 / sines, np.inf))
    path = bag.write(tmp_path / "bag")
    for raw in (False, True):
        replay = replay_log(policy, path, ReplayOptions(raw_scans=raw))
        points = snapshot(replay.playback.moments[0], replay).dots[1].points
        assert len(points) > 100
        assert (np.abs(points[:, 1] - 2).max() < 0.07) != raw
        (mounting,) = (finding for finding in replay.findings if finding.subject == "mounting")
        assert ("mirrored" in mounting.meaning, mounting.level) == (upside_down, "warning")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        ({"ranges": ROOM[:100]}, {"beams": "warning"}),
        ({"ranges": np.tile(ROOM, 2)}, {"beams": "note"}),
        ({"first": -2.0}, {"field of view": "warning"}),
        ({"first": -FIRST}, {"order": "note"}),
        ({"ranges": ROOM / 2, "reach": (0.05, 4)}, {"range": "warning"}),
        ({"reach": (0.05, 10)}, {"range": "note"}),
        ({"ranges": ROOM * (np.arange(541) % 5 > 0)}, {"zero ranges": "warning"}),
        ({"ranges": np.append(ROOM[1:], np.nan)}, {"NaN ranges": "note"}),
        ({"ranges": np.append(ROOM[1:], -np.inf)}, {"ranges under the minimum": "note"}),
        ({"ranges": ROOM * np.inf}, {"infinite ranges": "warning"}),
        ({"ranges": np.append(ROOM[1:], 29)}, {"ranges at the maximum": "note"}),
        ({"lag": 5}, {"stamps": "warning"}),
        ({"lag": 0.2}, {"stamps": "warning"}),
        ({"times": np.arange(9) / 6}, {"rate": "warning"}),
        ({"times": np.append(np.arange(30) / 20, 1.9)}, {"gaps": "warning"}),
    ],
)
def test_each_difference_from_the_rig_is_found_and_no_other(policy, recorder, tmp_path, change, expected):
    bag, scan = recorder(), {"ranges": ROOM, "first": FIRST} | change
    bag.link("laser", *FRONT)
    for time in scan.pop("times", np.arange(9) / 10):
        bag.scan(time, **scan)
    replay = replay_log(policy, bag.write(tmp_path / "bag"))
    found = levels(replay, "/scan")
    found.pop("noise", None)
    assert found == expected
    assert "driving" in {status for status, _, _ in replay.states}


def test_a_goal_is_not_taken_for_the_cart_nor_a_copy_for_a_second_lidar(policy, recorder, tmp_path):
    bag = recorder()
    for time in np.arange(5) / 10:
        bag.scan(time, ROOM, topic="/scan_filtered")
        bag.scan(time, ROOM)
        bag.cart(time, (2, 0, 0), topic="/goal_pose")
    path = bag.write(tmp_path / "bag")
    summary = replay_log(policy, path).summary()
    assert (summary["lidars"][0]["topic"], summary["lidars"][1], summary["cart"]) == ("/scan", None, None)
    assert "--cart-topic takes one of /goal_pose" in " ".join(summary["assumptions"])
    chosen = replay_log(policy, path, ReplayOptions(cart_topic="goal_pose", velocity=(0.2, 90)))
    assert chosen.playback.timeline["distance"][0] == pytest.approx(2, abs=0.3)
    assert chosen.playback.timeline["logged_w"][0] == pytest.approx(math.pi / 2)


def carmen(path, stamps):
    path.write_text("".join(f"FLASER 181 {'6 ' * 181}0 0 0 0 0 0 {stamp} host 0\n" for stamp in stamps))
    return path


def test_a_failure_and_a_break_in_time_each_begin_a_fresh_attempt(policy, tmp_path):
    stamps = [*np.arange(100) / 10, *1e9 + np.arange(10) / 10, *np.arange(10) / 10]
    replay = replay_log(policy, carmen(tmp_path / "log", stamps))
    attempts = replay.playback.attempts
    reasons = ["came no nearer in 6 s", "the log breaks off", "the log breaks off", "the replay ends"]
    assert [attempt.reason for attempt in attempts] == reasons
    assert attempts[1].start == pytest.approx(attempts[0].end + 1)
    assert attempts[-1].end == pytest.approx(9.9 + 0.9 + 0.9, abs=0.2)
    assert levels(replay)["clock"] == "warning"
    assert replay.write_report(tmp_path / "report.html").stat().st_size < 1e6


def test_start_and_seconds_choose_a_part(policy, tmp_path):
    replay = replay_log(
        policy, carmen(tmp_path / "log", np.arange(50) / 10), ReplayOptions(start=2, seconds=1)
    )
    assert replay.playback.attempts[0][:2] == (2, 3)


@pytest.mark.parametrize(
    ("name", "words", "facts", "share"),
    [
        ("leg_tracker_positive_2.bag", [], (243, 768, 7.5), ("zero", 0.12)),
        ("positive_2_ros2_sqlite", [], (243, 768, 7.5), ("zero", 0.12)),
        ("stationary_ros2_mcap", [], (1265, 512, 10), ("infinite", 0.66)),
        ("fr079.clf.bz2", ["--seconds", 90], (4934, 360, 4.65), ("at_maximum", 0.02)),
    ],
)
def test_every_real_log_replays(policy, logs, cli, tmp_path, monkeypatch, name, words, facts, share):
    monkeypatch.chdir(tmp_path)
    status, out, _ = cli("docking", "replay", policy, logs / name, "--json", *words)
    summary = json.loads(out, parse_constant=pytest.fail)
    lidar, said = summary["lidars"][0], " ".join(summary["assumptions"])
    assert status == 0
    assert (lidar["messages"], lidar["beams"], lidar["rate"]) == pytest.approx(facts, abs=0.05)
    assert lidar["shares"][share[0]] == pytest.approx(share[1], abs=0.005)
    assert "lidar 2 has no topic" in said
    assert "no cart pose" in said
    assert ("no odometry" in said) == (name != "fr079.clf.bz2")
    assert summary["states"][0]["status"] == "driving" or "obstacle" in summary["states"][0]["reason"]
    assert {attempt["outcome"] for attempt in summary["attempts"]} == {"failed", "unfinished"}
    page = (tmp_path / f"{name}.replay.html").read_text()
    assert {link[:5] for link in re.findall(r'(?:href|src)="([^#][^"]*)"', page)} == {"data:"}
    assert page.count('aria-label="grid 1"') >= 6


def test_text_from_a_log_stays_text(policy, recorder, cli, tmp_path):
    bag, name = recorder(), "/<script>[/red]:smile:$\\x$\x1b[2J"
    for time in np.arange(5) / 10:
        bag.scan(time, ROOM, topic=name, frame=name)
        bag.cart(time, (2, 0, 0), frame=name)
    status, out, _ = cli(
        "docking", "replay", policy, bag.write(tmp_path / "<b>"), "--report", tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text()
    assert status == 0
    assert r"/<script>[/red]:smile:$\x$\x1b[2J" in out
    assert "&lt;script&gt;" in page
    assert not re.search("<script>|<b>|\x1b", page)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--scan FLASR", "did you mean 'FLASER'"),
        ("--scan none", "at least one topic"),
        ("--scan FLASER --scan FLASER", "none twice"),
        ("--scan a --scan b --scan c", "the rig has 2"),
        ("--mount 0 0 0 --mount 0 0 0", "once for each of: FLASER"),
        ("--cart-topic /cart", "none of that kind"),
        ("--cart 1 nan 0", "--cart must be 3 numbers"),
        ("--cart 1 0 0 --cart-topic x", "not both"),
        ("--base-frame base", "no frame 'base'"),
        ("--start 9", "span 0.40 s"),
        ("--seconds 0", "more than zero"),
        ("--stale-after -1", "stale_after must be"),
        ("--report log", "ends in .html"),
    ],
)
def test_a_bad_option_is_refused(policy, cli, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    status, _, message = cli(
        "docking", "replay", policy, carmen(tmp_path / "log", np.arange(5) / 10), *words.split()
    )
    assert (status, cause in message) == (2, True), message


def test_help_loads_no_numpy_and_an_onnx_replay_no_jax(policy, tmp_path):
    log = carmen(tmp_path / "log", np.arange(5) / 10)
    for absent, words in (("numpy", ["--help"]), ("jax", [policy, log])):
        program = f"import sys; sys.modules['{absent}'] = None; from jigwork.cli.main import main; main()"
        subprocess.run([sys.executable, "-c", program, "docking", "replay", *words], cwd=tmp_path, check=True)
    assert (tmp_path / "log.replay.html").exists()
