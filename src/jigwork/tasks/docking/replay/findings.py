"""Where a log's sensors differ from the rig that a policy was trained for, and what follows from each."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from jigwork.runtime.scans import Scan, resample
from jigwork.runtime.surroundings import LEAST_VALID
from jigwork.tasks.docking.config import Noise
from jigwork.tasks.docking.logs.records import Sweep
from jigwork.tasks.docking.logs.survey import NOISE_REACH, Channel, Layout, Ranges
from jigwork.tasks.docking.replay.wiring import Feed, Wiring, describe_mount
from jigwork.tasks.docking.rig import Rig

Level = Literal["ok", "note", "warning"]
Verdict = tuple[Level, str]
FINE: Verdict = "ok", ""
FARTHEST_LEG = 5.0
"""From the farthest start of training."""
STEEPEST = math.radians(3)


class Finding(NamedTuple):
    source: str
    """A topic, or "log"."""
    subject: str
    log: str
    rig: str
    level: Level
    """A "note" is a difference that the runtime absorbs; a "warning" needs a change before a robot docks."""
    meaning: str


Row = tuple[str, str, str, Verdict]


def compare(wiring: Wiring, rig: Rig, period: float) -> list[Finding]:
    groups = [("log", list(_inputs(wiring)))]
    stale_after = wiring.options.stale_after
    for feed in wiring.feeds:
        if (channel := feed.channel) and (layout := channel.ranges.layout):
            rows = [*_geometry(feed, layout), _mounting(feed), *_values(channel.ranges)]
            groups.append((channel.name, [*rows, *_timing(channel, period, stale_after)]))
    if wiring.odometry:
        rows = [*_timing(wiring.odometry, period, stale_after), _speeds(wiring.odometry, rig)]
        groups.append((wiring.odometry.name, rows))
    return [Finding(source, *row[:3], *row[3]) for source, rows in groups for row in rows]


def _first(*cases: tuple[object, Level, str]) -> Verdict:
    """The verdict of the first case whose condition holds."""
    return next(((level, meaning) for holds, level, meaning in cases if holds), FINE)


def _inputs(wiring: Wiring) -> Iterator[Row]:
    topics, fed = len(wiring.survey.of(Sweep)), sum(feed.channel is not None for feed in wiring.feeds)
    yield (
        "lidars",
        str(fed) + (f" of {topics} topics" if topics > fed else ""),
        str(len(wiring.feeds)),
        _first(
            (
                fed < len(wiring.feeds),
                "warning",
                "A robot stays stopped while a lidar of its rig is missing. Train on a rig with the lidars "
                "that it has.",
            ),
        ),
    )
    yield (
        "odometry",
        wiring.odometry.name if wiring.odometry else "none",
        "needed",
        _first(
            (not wiring.odometry, "warning", "A robot stays stopped without it. Record nav_msgs/Odometry."),
        ),
    )
    cart = wiring.cart
    yield (
        "cart pose",
        f"{cart.name}, {cart.count:,} poses" if cart else "none",
        "needed",
        _first(
            (
                not cart,
                "warning",
                "The policy corrects a detector's pose; it does not search. Record a PoseStamped.",
            ),
        ),
    )
    if cart:
        frames = [wiring.base, *([wiring.odometry.frame] if wiring.odometry else [])]
        yield (
            "cart frame",
            cart.frame or "none",
            " or ".join(frames),
            _first(
                (
                    cart.frame not in frames,
                    "warning",
                    "The ROS node reads no tf, and turns these poses down. Transform them to the robot's "
                    "frame.",
                ),
            ),
        )


def _geometry(feed: Feed, layout: Layout) -> Iterator[Row]:
    mount, step = feed.mount, abs(layout.angle_increment)
    yield (
        "beams",
        f"{layout.beams}, {math.degrees(step):.3g}° apart",
        f"{mount.beams}, {math.degrees(mount.spacing):.3g}° apart",
        _first(
            (
                step > 1.5 * mount.spacing,
                "warning",
                "Each is repeated to fill the rig's, so legs look coarser than in training. Put the true "
                "count in the rig, and train again.",
            ),
            (layout.beams != mount.beams, "note", "Each of the rig's beams takes the nearest of the log's."),
        ),
    )
    covered = resample(Scan(np.ones(layout.beams), layout.angle_min, layout.angle_increment), mount) == 1
    low, high = np.degrees(np.sort(layout.angles[[0, -1]]))
    first, last = math.degrees(mount.first), math.degrees(mount.first + mount.spacing * (mount.beams - 1))
    yield (
        "field of view",
        f"{low:.1f}° to {high:.1f}°",
        f"{first:.1f}° to {last:.1f}°",
        _first(
            (
                covered.mean() < LEAST_VALID,
                "warning",
                f"It covers {covered.mean():.0%} of the rig's beams, so the robot stops as blind. Put the "
                "true field in the rig, and train again.",
            ),
            (
                covered.mean() < 0.98,
                "warning",
                f"{1 - covered.mean():.0%} of the rig's beams get no range, so legs and obstacles there go "
                "unseen. Put the true field in the rig, and train again.",
            ),
            (
                high - low > last - first + 2,
                "note",
                "Beams outside the rig's field are dropped, by the guard too.",
            ),
        ),
    )
    is_clockwise = layout.angle_increment < 0
    yield (
        "order",
        "clockwise" if is_clockwise else "counter-clockwise",
        "counter-clockwise",
        _first(
            (is_clockwise, "note", "The runtime reorders the beams by their angles."),
        ),
    )
    yield (
        "range",
        f"{layout.range_min:.3g} to {layout.range_max:.3g} m",
        f"{mount.nearest:g} to {mount.farthest:g} m",
        _first(
            (
                layout.range_max < min(FARTHEST_LEG, mount.farthest) - 0.01,
                "warning",
                "The legs are out of range from the farther starts. Put the true range in the rig, and "
                "train again.",
            ),
            (
                layout.range_min > mount.nearest + 0.01,
                "warning",
                "The lidar cannot measure as near as the rig says, so near legs and obstacles go unseen. "
                "Put the true range in the rig.",
            ),
            (
                layout.range_max < mount.farthest - 0.01,
                "note",
                "It still reaches the legs from every start; what is farther counts as free.",
            ),
            (
                layout.range_max > mount.farthest + 0.01,
                "note",
                "Returns past the rig's range count as free space.",
            ),
        ),
    )


def _mounting(feed: Feed) -> Row:
    placement, rig = feed.placement, describe_mount(feed.mount)
    if placement is None:
        return "mounting", "not in the log", rig, ("note", "It cannot be checked. Record /tf and /tf_static.")
    is_tilted = placement.tilt > STEEPEST
    log = describe_mount(placement) + (f", tilted {math.degrees(placement.tilt):.0f}°" if is_tilted else "")
    return (
        "mounting",
        log,
        rig,
        _first(
            (
                placement.sign != feed.mount.sign,
                "warning",
                "A robot would see the world mirrored. Correct upside_down in the rig, and train again.",
            ),
            (
                feed.is_displaced,
                "warning",
                "A robot would misplace legs and obstacles by the difference. Correct position and yaw_deg "
                "in the rig, and train again.",
            ),
            (
                is_tilted,
                "warning",
                "The rig's lidars are level; this one may see the floor, or miss the legs.",
            ),
        ),
    )


def _values(ranges: Ranges) -> Iterator[Row]:
    shares, trained = ranges.shares, Noise()
    unknown = shares["nan"] + shares["zero"] + shares["too_near"]
    verdict = _first(
        (
            unknown > 1 - LEAST_VALID,
            "warning",
            f"With {unknown:.0%} of its ranges invalid the robot stops as blind. If the driver means no "
            "return by them, make it send infinity.",
        ),
        (
            unknown > trained.dropped_beams,
            "warning",
            f"{unknown:.0%} of the ranges say nothing, and default training drops up to "
            f"{trained.dropped_beams:.0%}. See where they lie; if on the cart, raise --noise.dropped-beams.",
        ),
        (True, "note", "They say nothing: neither an obstacle nor free space."),
    )
    invalid = {"nan": "NaN ranges", "zero": "zero ranges", "too_near": "ranges under the minimum"}
    worst = max(invalid, key=shares.__getitem__)
    for kind, subject in invalid.items():
        own: Verdict = (
            verdict if kind == worst else ("note", "They say nothing: neither an obstacle nor free space.")
        )
        yield subject, _percent(shares[kind]), "none", own if shares[kind] else FINE
    for kind, subject in (("infinite", "infinite ranges"), ("at_maximum", "ranges at the maximum")):
        yield (
            subject,
            _percent(shares[kind]),
            "where nothing is in range",
            _first(
                (
                    shares[kind] > 0.5,
                    "warning",
                    "They count as free space. That is right in an open hall; if walls were in range, the "
                    "lidar misses surfaces, and so will the guard.",
                ),
                (
                    shares[kind],
                    "note",
                    "They count as free space, as does a dark or shiny surface that returns nothing.",
                ),
            ),
        )
    noise = ranges.noise
    yield (
        "noise",
        "unknown" if noise is None else f"about {100 * noise:.1f} cm",
        f"{100 * trained.range_std:g} cm by default",
        _first(
            (noise is None, "note", f"Too few returns within {NOISE_REACH:g} m to estimate it."),
            (
                (noise or 0) > 1.2 * trained.range_std,
                "warning",
                "More than in default training. Raise --noise.range-std, and train again.",
            ),
        ),
    )
    if ranges.other_layouts:
        yield (
            "changing beams",
            f"{ranges.other_layouts:,} scans unlike the first",
            "none",
            ("note", "Each scan is read by its own angles."),
        )
    if ranges.malformed:
        yield (
            "malformed scans",
            f"{ranges.malformed:,}",
            "none",
            ("warning", "They have no ranges or no angles, and the robot stops at each as blind."),
        )


def _timing(channel: Channel, period: float, stale_after: float) -> Iterator[Row]:
    rate, intervals, lag = channel.rate, channel.intervals, channel.lag
    yield (
        "rate",
        f"{rate:.1f} Hz" if rate else "unknown",
        f"{1 / period:g} Hz or more",
        _first(
            (
                not rate or rate * stale_after < 1,
                "warning",
                f"The robot stops whenever the last is over {stale_after:g} s old. Publish faster.",
            ),
            (
                rate and rate * period < 0.95,
                "warning",
                "The policy decides more often than it is told anything new, which it never did in "
                "training. Publish faster.",
            ),
        ),
    )
    gaps = intervals[intervals > stale_after]
    yield (
        "gaps",
        f"{len(gaps):,}, the longest {gaps.max():.2f} s" if len(gaps) else "none",
        f"none over {stale_after:g} s",
        _first(
            (
                len(gaps),
                "warning",
                "The robot brakes in each. Find what drops the messages, or raise stale_after.",
            ),
        ),
    )
    if (back := int((intervals < -stale_after).sum())) > 0:
        yield (
            "clock",
            f"goes back {back:,} times",
            "runs forward",
            ("warning", "On a robot that fails the docking."),
        )
    yield (
        "stamps",
        f"{abs(lag):,.3f} s {'before' if lag >= 0 else 'after'} recording",
        f"within {stale_after:g} s",
        _first(
            (
                abs(lag) > stale_after,
                "warning",
                "A robot would take every message for stale, and not move. Put the sensor and the "
                "controller on one clock.",
            ),
            (
                rate and lag + 1 / rate > stale_after > 1 / rate,
                "warning",
                "With this delay a message goes stale before the next arrives, and the robot stutters.",
            ),
        ),
    )


def _speeds(odometry: Channel, rig: Rig) -> Row:
    (v, w), (most_v, most_w) = odometry.fastest, rig.robot.twist_range[1]
    return (
        "top speed",
        f"{v:.2f} m/s, {math.degrees(w):.0f}°/s",
        f"{most_v:.2f} m/s, {math.degrees(most_w):.0f}°/s",
        _first(
            (
                v == w == 0,
                "note",
                "The robot never moves, or its driver leaves the velocity empty, which the runtime needs.",
            ),
            (
                v > 1.2 * most_v or w > 1.2 * most_w,
                "note",
                "The policy never met such speeds, so its commands at those times mean little.",
            ),
        ),
    )


def _percent(share: float) -> str:
    return "none" if share == 0 else "under 0.1%" if share < 0.001 else f"{share:.1%}"
