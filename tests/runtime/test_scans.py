import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jigwork.runtime.mount import Mount
from jigwork.runtime.scans import Scan, drop_too_near, resample


def mount(fov_deg, beams):
    lidar = {"position": (0, 0), "yaw_deg": 30, "upside_down": False, "range": (0.1, 20)}
    return Mount.of(lidar | {"fov_deg": fov_deg, "beams": beams})


@given(
    rig=st.builds(mount, st.sampled_from([90, 270, 360]), st.integers(2, 700)),
    count=st.integers(8, 2000),
    first=st.floats(-7, 7),
    span=st.floats(0.5, math.tau),
    sign=st.sampled_from([-1, 1]),
)
def test_each_beam_gets_the_nearest_of_the_scan_or_nothing(rig, count, first, span, sign):
    step = span / count
    found = resample(Scan(np.arange(count), first, sign * step), rig)
    wanted = rig.first + rig.spacing * np.arange(rig.beams)
    apart = np.abs(np.angle(np.exp(1j * (wanted[:, None] - first - sign * step * np.arange(count)))))
    is_given = ~np.isnan(found)
    assert (apart[is_given, found[is_given].astype(int)] <= 0.51 * step).all()
    assert (apart[~is_given].min(axis=1, initial=np.inf) >= 0.49 * step).all()


def test_half_as_many_beams_do_not_turn_the_scan():
    rig = mount(270, 541)
    angles = np.linspace(rig.first, -rig.first, 271)
    error = resample(Scan(angles, rig.first, 2 * rig.spacing), rig) - np.linspace(rig.first, -rig.first, 541)
    assert abs(error.mean()) < 0.01 * rig.spacing


def test_the_greatest_range_can_mean_no_return_and_the_callers_array_is_left_alone():
    ranges = np.float32([5.6, 5.5, 5.6])
    found = resample(Scan(ranges, -math.pi / 4, math.pi / 4, range_max=5.6), mount(90, 3))
    assert found.tolist() == [math.inf, 5.5, math.inf]
    assert np.isfinite(ranges).all()


@pytest.mark.parametrize("scan", [Scan([], 0, 0.1), Scan([1, 2], 0, 0), Scan([1, 2], math.nan, 0.1)])
def test_a_scan_without_directions_says_nothing(scan):
    assert np.isnan(resample(scan, mount(90, 3))).all()


def test_ranges_under_the_drivers_minimum_say_nothing_but_minus_infinity_stays():
    found = drop_too_near(np.float32([0, 0.09, 0.2, -math.inf, math.inf]), 0.1)
    np.testing.assert_array_equal(found, np.float32([math.nan, math.nan, 0.2, -math.inf, math.inf]))
