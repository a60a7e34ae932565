import bz2
import gzip
import math
import re
import sqlite3
import struct
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from jigwork import InputError
from jigwork.tasks.docking.logs import open_log
from jigwork.tasks.docking.logs.frames import Frames
from jigwork.tasks.docking.logs.records import Link, Odometry, Pose, Record, Sweep
from jigwork.tasks.docking.logs.survey import Ranges, survey_log


def contents(path, kind, topic=None, **options):
    records = open_log(path, **options).read()
    return [r.content for r in records if isinstance(r.content, kind) and topic in (None, r.topic)]


def flaser(ranges, stamp, pose=(0, 0, 0), name="FLASER"):
    return " ".join(map(str, (name, len(ranges), *ranges, *pose, *pose, stamp, "host", 0))) + "\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


@pytest.mark.parametrize(
    ("name", "file", "frame", "scans", "beams"),
    [
        ("leg_tracker_positive_2.bag", "", b"right_laser", 243, 768),
        ("positive_2_ros2_sqlite", "positive_2_ros2_sqlite.db3", b"right_laser\0", 243, 768),
        ("stationary_ros2_mcap", "stationary_ros2_mcap.mcap", b"laser\0\0\0", 1265, 512),
    ],
)
def test_a_real_bags_scans_are_those_in_its_bytes(logs, name, file, frame, scans, beams):
    if file.endswith(".db3"):
        with closing(sqlite3.connect(f"file:{logs / name / file}?immutable=1", uri=True)) as database:
            data = b"".join(
                row[0] for row in database.execute("SELECT data FROM messages ORDER BY timestamp")
            )
    else:
        data = (logs / name / file).read_bytes()
    # In a LaserScan the frame's name is followed by seven floats, the count of the ranges, and the ranges.
    pattern = re.escape(frame) + b"(.{28})" + re.escape(struct.pack("<I", beams)) + b"(.{%d})" % (4 * beams)
    expected = re.findall(pattern, data, re.DOTALL)
    assert len(expected) == scans
    for path in {logs / name, logs / name / file, logs / name / (file and "metadata.yaml")}:
        for sweep, (head, ranges) in zip(contents(path, Sweep), expected, strict=True):
            assert sweep.ranges.tobytes() == ranges
            assert sweep[1:] == struct.unpack("<f4xf8xff", head)


def test_the_real_carmen_log_has_its_ranges_and_its_odometry_agrees_with_them(logs):
    log = open_log(logs / "fr079.clf.bz2")
    records = list(log.read())
    scans = [record for record in records if isinstance(record.content, Sweep)]
    with bz2.open(log.path, "rt") as file:
        expected = np.loadtxt((line for line in file if line.startswith("FLASER")), usecols=range(2, 362))
    ranges, stamps = (
        np.array([scan.content.ranges for scan in scans]),
        np.array([scan.stamp for scan in scans]),
    )
    np.testing.assert_allclose(ranges, expected, rtol=1e-6)
    assert ((ranges >= scans[0].content.range_max) == (expected == 81.91)).all()

    odometry = np.array([(r.stamp, *r.content[:2]) for r in records if r.topic == "ODOM"])
    v, w = (np.interp(stamps[1:], odometry[:, 0], column) for column in odometry.T[1:])
    closing_in = -np.median(np.diff(ranges[:, 170:190], axis=0), axis=1) / np.diff(stamps)
    for direction in (1, -1):
        straight = (direction * v > 0.3) & (abs(w) < 0.1)
        assert np.median(closing_in[straight] / v[straight]) == pytest.approx(1, abs=0.2)
    # A turn to the left moves the scene to earlier beams, if they run counter-clockwise and 0.5° apart.
    ratios = []
    for i in np.flatnonzero((abs(w) > 0.5) & (abs(v) < 0.05)):
        misfit = [np.median(abs(ranges[i + 1, 60:300] - ranges[i, 60 + k : 300 + k])) for k in range(-50, 51)]
        turn = (np.argmin(misfit) - 50) * scans[i].content.angle_increment
        ratios.append(turn / (w[i] * (stamps[i + 1] - stamps[i])))
    assert np.median(ratios) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ccny_splitter.bag", "in format 1.2"),
        ("ccny_ortho.bag", "5,560 bytes for 278 entries, which take 3,336"),
    ],
)
def test_the_broken_bags_are_refused_with_their_cause(logs, cli, name, cause):
    status, _, message = cli("docking", "replay", "builtin:docking", logs / "unreadable_by_rosbags" / name)
    assert (status, message.count("\n")) == (2, 1)
    assert name in message
    assert cause in message


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.floats(width=32), max_size=12), min_size=1, max_size=4),
    st.sampled_from([("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress)]),
    st.sampled_from(["\n", "\r\n", " \n\n# remark\nSYNC tag\n"]),
)
def test_carmen_ranges_come_back_as_written(folder, scans, packing, ending):
    text = "".join(flaser(ranges, stamp) for stamp, ranges in enumerate(scans)).replace("\n", ending)
    path = folder / f"log.clf{packing[0]}"
    path.write_bytes(packing[1](text.encode("utf-8-sig")))
    for sweep, ranges in zip(contents(path, Sweep), scans, strict=True):
        np.testing.assert_array_equal(sweep.ranges, np.float32(ranges))


@pytest.mark.parametrize(
    ("beams", "fov", "angles"),
    [(180, None, (-90, 1)), (361, None, (-90, 0.5)), (401, None, (-50, 0.25)), (181, 270, (-135, 1.5))],
)
def test_flaser_angles(tmp_path, beams, fov, angles):
    (tmp_path / "log").write_text(flaser([1] * beams, 0))
    assert np.degrees(contents(tmp_path / "log", Sweep, flaser_fov_deg=fov)[0][1:3]) == pytest.approx(angles)


def test_carmen_lasers_are_placed_and_robotlaser_has_its_own_angles(tmp_path):
    path = tmp_path / "log"
    path.write_text(
        flaser([1, 2], 5, name="RLASER")
        + "ROBOTLASER1 0 -2 4 0.5 81.92 0.01 1 3 1 81.91 3 2 70 80 "
        + "5 7.2 1.5708 5 7 1.5708 0.4 0 0 0 0 5.1 host 0\n"
        + "PARAM robot_rearlaser_offset -0.3 nohost 0\n"
        + flaser([1, 2], 6, name="RLASER")
    )
    survey = survey_log(open_log(path))
    assert survey.frames.place("base_link", "RLASER")[:3] == pytest.approx((-0.3, 0, math.pi))
    assert survey.frames.place("base_link", "ROBOTLASER1")[:3] == pytest.approx((0.2, 0, 0), abs=1e-4)
    ranges = survey.of(Sweep)["ROBOTLASER1"].ranges
    assert ranges.layout[:3] == (3, -2, 0.5)
    assert ranges.shares["at_maximum"] == pytest.approx(1 / 3)
    assert contents(path, Odometry, "ROBOTLASER1:pose")[0].v == 0.4


def test_velocity_comes_from_poses_across_the_half_turn(tmp_path):
    poses = [(2 * math.sin(yaw), -2 * math.cos(yaw), math.remainder(yaw, math.tau)) for yaw in (3.1, 3.2)]
    (tmp_path / "log").write_text(flaser([1], 0, poses[0]) + flaser([1], 0.5, poses[1]))
    assert contents(tmp_path / "log", Odometry)[1][:2] == pytest.approx((0.4, 0.2), abs=1e-3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("FLASER 3 1 2", "cut short"),
        ("FLASER", "cut short"),
        ("FLASER 1 1 2 0 0 0 0 0 0 1 host 1", "too long"),
        ("FLASER -1 0 0 0 0 0 0 1 host 1", "must be a count, not '-1'"),
        ("FLASER 1 1,5 0 0 0 0 0 0 1 host 1", "'1,5'"),
        ("ODOM 0 0 0 0 0 0 nan host 1", "'nan'"),
        ("ROBOTLASER1 0 -2 4 0.5 80 0.01 0 99999999999999999999 1", "cut short"),
    ],
)
def test_a_bad_carmen_line_is_named(tmp_path, line, cause):
    (tmp_path / "my.clf").write_text(f"# remark\n{flaser([1], 0)}{line}")
    with pytest.raises(InputError, match=rf"my\.clf, line 3: .*{cause}"):
        survey_log(open_log(tmp_path / "my.clf"))


@pytest.fixture(scope="module")
def samples(recorder, folder):
    """A small log's bytes, by suffix."""
    text = "".join(flaser([1, 2, 3], t / 10) + f"ODOM 0 0 0 0 0 0 {t / 10} h 0\n" for t in range(9)).encode()
    found = {".clf": text, ".gz": gzip.compress(text, mtime=0), ".bz2": bz2.compress(text)}
    for suffix, storage in ((".bag", ""), (".db3", "SQLITE3"), (".mcap", "MCAP")):
        bag = recorder(is_ros1=not storage)
        bag.link("laser", 0.2, 0, 1, upside_down=True)
        for time in np.arange(9) / 10:
            bag.scan(time, [1, 2, 3])
            bag.odometry(time, 0.3, -0.1)
            bag.cart(time, (1, 2, 0))
        path = bag.write(folder / (storage or "sample.bag"), storage)
        found[suffix] = (next(path.glob(f"*{suffix}")) if storage else path).read_bytes()
    return found


@pytest.mark.parametrize("suffix", [".bag", ".db3", ".mcap"])
def test_each_kind_of_message_is_read_from_each_kind_of_bag(samples, tmp_path, suffix):
    path = tmp_path / f"log{suffix}"
    path.write_bytes(samples[suffix])
    survey = survey_log(open_log(path))
    assert survey.frames.place("base_link", "laser") == pytest.approx((0.2, 0, 1, -1, 0), abs=1e-6)
    assert survey.of(Sweep)["/scan"].rate == pytest.approx(10, rel=1e-4)
    assert contents(path, Odometry)[0][:2] == (0.3, -0.1)
    assert contents(path, Pose)[8].position == (1, 2, 0)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".bag", ".db3", ".mcap"])
@settings(max_examples=25)
@given(share=st.floats(0.01, 0.9))
def test_a_file_that_is_cut_short_says_so(samples, folder, suffix, share):
    path = folder / f"cut{suffix}"
    path.write_bytes(samples[suffix][: 16 + int(share * (len(samples[suffix]) - 16))])
    with pytest.raises(InputError, match=f"cut{suffix}.*cut short"):
        survey_log(open_log(path))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("suffix", [".clf", ".gz", ".bz2", ".bag", ".db3", ".mcap"])
@settings(max_examples=60)
@given(place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=12))
def test_damage_anywhere_is_read_or_refused_in_one_line(samples, folder, suffix, place, junk):
    data, path = bytearray(samples[suffix]), folder / f"damaged{suffix}"
    start = int(place * (len(data) - len(junk)))
    data[start : start + len(junk)] = junk
    path.write_bytes(data)
    try:
        survey_log(open_log(path))
    except InputError as error:
        assert str(error).startswith(str(path))
        assert str(error).isprintable()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.bag", None, "No such file"),
        (".", None, "no metadata.yaml"),
        ("empty.mcap", b"", "is empty"),
        ("text.bag", b"hello", "does not begin with #ROSBAG"),
        ("text.db3", b"hello", "not a ROS 2 bag"),
        ("picture.png", bytes(range(256)), "no CARMEN log"),
        ("no_beams.clf", flaser([], 0).encode(), "none of its scans has both"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        survey_log(open_log(tmp_path / name))


def test_a_bag_without_scans_lists_its_topics(recorder, tmp_path):
    bag = recorder()
    bag.messages.append((0, "/chat", bag.make("std_msgs/String", "hello")))
    with pytest.raises(InputError, match=r"no sensor_msgs/LaserScan.*/chat \(std_msgs/msg/String\)"):
        survey_log(open_log(bag.write(tmp_path / "bag")))


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_frames_compose_as_scipys_rotations_do(seed):
    rng, frames = np.random.default_rng(seed), Frames()
    turns, shifts = Rotation.from_quat(rng.normal(size=(3, 4))), rng.normal(size=(3, 3))
    for index, (parent, child) in enumerate([("odom", "base"), ("odom", "mast"), ("mast", "eye")]):
        frames.take(Record("/tf", parent, 0, 0, Link(child, Pose(shifts[index], turns[index].as_quat()))))
    place = turns[0].inv().apply(turns[1].apply(shifts[2]) + shifts[1] - shifts[0])
    ahead, _, up = (turns[0].inv() * turns[1] * turns[2]).apply(np.eye(3))
    expected = *place[:2], math.atan2(ahead[1], ahead[0]), np.sign(up[2])
    assert frames.place("base", "eye")[:4] == pytest.approx(expected)
    assert frames.place("base", "elsewhere") is None


@pytest.mark.parametrize("deviation", [0.008, 0.03])
@pytest.mark.parametrize("speed", [0, 7])
def test_noise_is_recovered_in_whole_centimetres_and_among_edges(deviation, speed):
    rng, ranges = np.random.default_rng(0), Ranges()
    scene = 2 + 0.3 * np.sin(np.arange(400) / 30) + (np.arange(400) % 40 < 10)
    for step in range(40):
        seen = np.roll(scene, speed * step) + rng.normal(0, deviation, 400)
        ranges.add(Sweep(seen.round(2).astype(np.float32), -2, 0.01, 0, 10))
    ranges.flush()
    assert ranges.noise == pytest.approx(deviation, rel=0.12)


def test_a_survey_does_not_keep_the_scans(tmp_path):
    peaks = []
    for scans in (150, 750):
        (tmp_path / "log").write_text("".join(flaser([1.5] * 360, index / 10) for index in range(scans)))
        tracemalloc.start()
        survey_log(open_log(tmp_path / "log"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / 600 < 100
