"""`DockingController`: a robot's sensors in, guarded velocity commands out."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from jigwork.runtime.cart import TrustedCart
from jigwork.runtime.guard import LONGEST_HOLD, Cause, Guard, Motion
from jigwork.runtime.mission import Mission, Phase, Situation
from jigwork.runtime.odometer import Odometer
from jigwork.runtime.pilot import Pilot
from jigwork.runtime.poses import compose, relative, to_frame
from jigwork.runtime.scans import Scan, resample
from jigwork.runtime.shapes import Legs
from jigwork.runtime.surroundings import NOWHERE, Sightings

Status = Literal["driving", "docked", "stopped", "failed"]

REASONS = {
    Cause.NONE: "",
    Cause.OBSTACLE: "an obstacle is in the way",
    Cause.UNSEEN: "the ground behind has not been seen",
    Cause.TOO_LATE: "an obstacle is within the braking path",
    Cause.NOT_FINITE: "the policy's output is not finite",
    Cause.BLIND: "a lidar is blind: too few of its ranges are valid",
    Cause.STALE_SCAN: "a scan is stale or missing",
    Cause.STALE_ODOMETRY: "odometry is stale or missing",
}
_ENDS: dict[Phase, Status] = {Phase.DOCKED: "docked", Phase.FAILED: "failed", Phase.IDLE: "stopped"}
LOST_AFTER = 0.5
"""Metres that the robot may cover without odometry before all that it has placed is forgotten."""
OLDEST_DETECTION = 2.0
PAUSE = 3.0
_NO_CART = np.array([NOWHERE, 0.0, 0.0])
CRAWL = 0.02
"""A robot that the guard holds under this speed counts as blocked."""


class Command(NamedTuple):
    """What to send to the base, in m/s and rad/s."""

    v: float
    w: float
    status: Status
    """A stop ends by itself once its cause does; "docked" and "failed" last until `reset` or `undock`."""
    reason: str


class View(NamedTuple):
    """What the controller made of its last step, in the robot's frame."""

    pose: np.ndarray
    """The robot, by odometry, in its frame at the first step."""
    ranges: np.ndarray
    """The scans as the rig's beams."""
    cart: np.ndarray | None
    """Where the policy believes the cart to be."""
    obstacles: np.ndarray
    """[points, 2] that the guard keeps clear of: those in view and those remembered."""
    wanted: np.ndarray
    """The twist before the guard."""
    cause: Cause
    phase: Phase


class DockingController:
    """Docks with an exported policy. Call `step` at 10 Hz or faster, from one thread."""

    def __init__(
        self,
        policy: str | Path | bytes,
        *,
        retries: int = 3,
        stale_after: float = 0.25,
        max_delay: float | None = None,
        guard: bool = True,
    ) -> None:
        """`policy` is an ONNX file from `jigwork export`, or its content.

        A scan or a velocity older than `stale_after` seconds stops the robot. `max_delay` is the longest time
        from a command to the motors, which the guard allows for; by default the longest in training.
        """
        self.pilot = Pilot(policy)
        self.metadata = self.pilot.metadata
        control, cart = self.metadata["control"], self.metadata["rig"]["cart"]
        max_delay = control["max_delay"] if max_delay is None else max_delay
        limits = {"retries": (retries, 1000), "stale_after": (stale_after, 2), "max_delay": (max_delay, 2)}
        for name, (value, most) in limits.items():
            if not 0 <= value <= most:
                raise ValueError(f"{name} must be from 0 to {most}, not {value}")
        self.guard = Guard(self.metadata["rig"], max_delay, control["motor_lag"], stale_after)
        self._retries, self.stale_after, self._is_guarded = retries, stale_after, guard
        # From this near the cart its legs are looked for: in time to stop before any part of it.
        self._sight = self.guard.body.reach - Legs(cart["legs"]).mouth + 0.5
        self._sight += self.guard.stopping_distance(float(self.guard.high[0]))
        self._max_delay, self._lag = max_delay, control["motor_lag"]
        self._dock = np.array([*cart["dock_position"], 0.0])
        self.reset()

    def reset(self) -> None:
        """Forget everything, the clock included, and dock anew from the next `step`."""
        self._odometer: Odometer | None = None
        self._mission = Mission(self.guard, self.metadata, self._retries, Phase.APPROACH)
        self._verdict, self._wanted = self.guard.at_rest(), np.zeros(2)
        self._ranges = np.full(sum(mount.beams for mount in self.guard.mounts), np.nan, np.float32)
        self._measured_at, self._interval = -math.inf, LONGEST_HOLD
        self._last_detection: object = None
        self._is_delay_known, self._docked_cart = False, -self._dock
        self.guard.allow_for(self._max_delay)
        self._forget_places()

    def undock(self) -> None:
        """Back out of the cart from the next `step`, and end as "stopped" with the reason "undocked".

        A controller that does not know where the cart is takes the robot to be in the dock.
        """
        if self._mission.phase is Phase.DOCKED:  # The robot may have carried the cart elsewhere since.
            self._forget_cart()
        self._mission = Mission(self.guard, self.metadata, self._retries, Phase.UNDOCK)

    def cancel(self) -> None:
        """Stop, with the reason "cancelled". What has been seen is kept, so `undock` can follow."""
        self._mission.end(Phase.IDLE, "cancelled")

    @property
    def is_over(self) -> bool:
        """Whether it has docked, undocked, failed or been cancelled, and will not drive on by itself."""
        return self._mission.is_over

    def _forget_cart(self) -> None:
        self.pilot.reset()
        self._cart = TrustedCart(self.metadata, self.guard)

    def _forget_places(self) -> None:
        self._forget_cart()
        self._seen, self._unmeasured = self.guard.surroundings.start(), 0.0
        self._stamps: list[float] = []

    def step(
        self,
        time: float,
        scans: Sequence[Scan | None],
        cart_pose: Sequence[float] | None,
        velocity: Sequence[float] | None,
        *,
        cart_stamp: float | None = None,
        velocity_stamp: float | None = None,
    ) -> Command:
        """The command for now.

        `scans` has the latest of each lidar, in the rig's order. `cart_pose` is (x, y, yaw) in the robot's
        frame, or None while it is not seen. `velocity` is (v, w) by odometry. Stamps are on the clock of
        `time`, in seconds, and default to it.
        """
        if not math.isfinite(time):
            raise ValueError(f"time must be a number of seconds, not {time}")
        if isinstance(scans, Scan) or len(scans) != len(self.guard.mounts):
            raise ValueError(
                f"scans must be a list of {len(self.guard.mounts)}, one for each lidar of the rig"
            )
        time = float(time)
        detection, twist = _vector(cart_pose, 3, "cart_pose"), _vector(velocity, 2, "velocity")
        if self._odometer and time < self._odometer.time - self.stale_after:
            self.reset()
            self._mission.end(Phase.FAILED, "the clock went back")
        odometer, seconds = self._move(time, twist, time if velocity_stamp is None else velocity_stamp)
        scan_age = self._see(odometer, scans)
        self._detect(odometer, detection, time if cart_stamp is None else cart_stamp)
        odometry_age, mission = abs(odometer.time - self._measured_at), self._mission

        is_sensing = max(scan_age, odometry_age) <= self.stale_after and not self._seen.is_blind
        pending = [odometer.sent_within(delay) for delay in self.guard.delays]
        is_driving = is_sensing and not mission.is_over
        self._wanted = self._steer(odometer, seconds, pending) if is_driving else np.zeros(2)
        if self._is_guarded or not is_sensing:
            motion = Motion(odometer.pose, odometer.velocity, pending, seconds, scan_age, odometry_age)
            cart = _NO_CART if self._cart.pose is None else self._cart.pose
            self._verdict = self.guard.check(self._verdict, self._wanted, motion, self._seen, cart)
        else:
            allowed = np.clip(np.nan_to_num(self._wanted), self.guard.low, self.guard.high)
            self._verdict = self.guard.at_rest()._replace(twist=allowed, ramp=allowed)

        hindrance = REASONS[self._verdict.cause]
        mission.spend(seconds, hindrance)
        if mission.is_over:
            self._verdict = self._verdict._replace(twist=np.zeros(2))
            return Command(0.0, 0.0, _ENDS[mission.phase], mission.reason)
        v, w = self._verdict.twist.tolist()
        is_held = v == w == 0 and (hindrance or (mission.reason and mission.phase is not Phase.RETREAT))
        return Command(v, w, "stopped" if is_held else "driving", hindrance or mission.reason)

    def _move(self, time: float, twist: np.ndarray | None, stamp: float) -> tuple[Odometer, float]:
        """Integrate the velocity. Returns the odometer, and the seconds to ramp the command over."""
        is_measured = twist is not None and abs(time - stamp) <= self.stale_after
        if twist is not None:
            self._measured_at = stamp
        # Without a measurement, the best guess is that the robot does as it was told.
        velocity = twist if twist is not None and is_measured else self._verdict.ramp.astype(float)
        is_first = self._odometer is None
        odometer = self._odometer = self._odometer or Odometer(time, velocity)
        seconds = max(time - odometer.time, 0.0)
        is_gap = seconds > 5 * LONGEST_HOLD
        if is_gap or not is_measured:
            speeds = np.maximum(np.abs(velocity), np.abs(odometer.velocity))
            self._unmeasured += seconds * (speeds[0] + speeds[1] * self.guard.body.reach)
            if is_gap and speeds[0] < CRAWL and speeds[1] < CRAWL:  # It stood, and this is odometry's noise.
                self._unmeasured, odometer.velocity = 0.0, -velocity
            if self._unmeasured > LOST_AFTER:
                self._forget_places()
        else:
            self._unmeasured = 0.0
        odometer.update(max(time, odometer.time), velocity, self._verdict.ramp)
        if not self._is_delay_known and (response := odometer.response_time()) is not None:
            self._is_delay_known = True
            self.guard.allow_for(max(self._max_delay, response - self._lag))
        if is_first or is_gap:
            self._verdict = self.guard.at_rest()._replace(
                ramp=np.clip(velocity, self.guard.low, self.guard.high)
            )
            return odometer, 0.01
        self._interval = min(seconds, LONGEST_HOLD) or self._interval
        return odometer, seconds

    def _see(self, odometer: Odometer, scans: Sequence[Scan | None]) -> float:
        """Take in the scans if any is new, and return the age of the oldest."""
        given = [scan for scan in scans if scan is not None]
        stamps = [odometer.time if scan.stamp is None else scan.stamp for scan in given]
        if len(given) < len(scans) or not math.isfinite(sum(stamps)):
            return math.inf
        age = max(abs(odometer.time - stamp) for stamp in stamps)
        if stamps != self._stamps and age <= self.stale_after:
            self._ranges = np.concatenate(list(map(resample, given, self.guard.mounts)))
            poses = np.array([odometer.pose_at(stamp) for stamp in stamps], np.float32)
            surroundings, before = self.guard.surroundings, self._seen
            self._seen = surroundings.see(before, self._ranges, poses, self._verdict.ramp[0] < 0)
            # Between calls that are far apart, something else may have driven the robot.
            if self._stamps and stamps[0] - self._stamps[0] > PAUSE and _is_elsewhere(before, self._seen):
                self._forget_places()
                self._seen = surroundings.see(self._seen, self._ranges, poses, np.False_)
            self._stamps = stamps
        return age

    def _detect(self, odometer: Odometer, detection: np.ndarray | None, stamp: float) -> None:
        if detection is None or not abs(odometer.time - stamp) <= OLDEST_DETECTION:
            return
        # A detector that has lost the cart often repeats its last pose, which is wrong once the robot moves.
        if detection.tolist() != self._last_detection:
            self.pilot.detection = compose(odometer.pose_at(stamp), detection)
            self._cart.detect(self.pilot.detection)
        self._last_detection = detection.tolist()

    def _steer(self, odometer: Odometer, seconds: float, pending: list[np.ndarray]) -> np.ndarray:
        """The twist that the policy or the mission wants."""
        pilot, mission, verdict = self.pilot, self._mission, self._verdict
        cart, time = self._cart, odometer.time
        if mission.phase is Phase.UNDOCK and cart.pose is None:
            cart.pose = pilot.detection = compose(odometer.pose, self._docked_cart)
        if pilot.is_due(time, self._interval):
            pilot.decide(odometer, self._ranges, self._seen.now.poses)
            if pilot.cart is not None and math.dist(pilot.cart[:2], odometer.pose[:2]) < self._sight:
                cart.confirm(pilot.cart, self._seen, time)
            if pilot.cart is not None and not cart.agrees(pilot.cart):
                pilot.restart_from(cart.pose)
        speed, turn_rate = np.abs(odometer.velocity).tolist()
        is_still = speed < CRAWL and turn_rate < 2 * CRAWL
        situation = Situation(
            pose=None if cart.pose is None else relative(compose(cart.pose, self._dock), odometer.pose),
            velocity=odometer.velocity,
            pending=pending[1],
            twist=pilot.twist(odometer, self._interval),
            # The policy waits out only the delay that it was trained with.
            claims_docked=pilot.claims_docked and is_still and abs(pending[-1]).max() < 0.002,
            unconfirmed=pilot.decided_at - cart.confirmed_at,
            doubt=cart.doubt,
            blocker=REASONS[verdict.cause] if speed < CRAWL else "",
        )
        twist = mission.steer(seconds, situation)
        if mission.phase is Phase.DOCKED:
            self._docked_cart = relative(odometer.pose, cart.pose)
        return twist

    @property
    def view(self) -> View:
        """For a display or a log; `step` does not need it."""
        pose = self._odometer.pose if self._odometer else np.zeros(3)
        points = np.stack(to_frame(pose, *self.guard.surroundings.obstacles(self._seen)), axis=1)
        return View(
            pose=pose,
            ranges=self._ranges,
            cart=None if self.pilot.cart is None else relative(pose, self.pilot.cart),
            obstacles=points,
            wanted=self._wanted,
            cause=Cause(int(self._verdict.cause)),
            phase=self._mission.phase,
        )


def _is_elsewhere(before: Sightings, after: Sightings) -> bool:
    """Whether two scans differ as they would not from one place."""
    depths = np.stack([before.now.depth, after.now.depth])
    shows_something = (depths.min(axis=0) > 0) & (depths.min(axis=0) < NOWHERE)
    changes = np.ptp(depths[:, shows_something], axis=0)
    return 3 * np.sum(changes > 0.15) > len(changes)


def _vector(values: Sequence[float] | None, size: int, name: str) -> np.ndarray | None:
    """None if the values are missing, or not all finite."""
    if values is None:
        return None
    vector = np.array(values, float)
    if vector.shape != (size,):
        raise ValueError(f"{name} must be {size} numbers or None, not {values!r:.60}")
    return vector if all(abs(value) < 1e3 for value in vector.tolist()) else None
