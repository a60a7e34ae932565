"""`DockingController`: a robot's sensors in, guarded velocity commands out."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from jigwork.runtime.awareness import CRAWL, GAP, Awareness
from jigwork.runtime.cart import TrustedCart
from jigwork.runtime.guard import LONGEST_HOLD, Cause, Guard, Motion
from jigwork.runtime.mission import Mission, Phase, Situation
from jigwork.runtime.odometer import Odometer
from jigwork.runtime.pilot import Pilot
from jigwork.runtime.poses import compose, relative, to_frame
from jigwork.runtime.scans import Scan
from jigwork.runtime.surroundings import NOWHERE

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
OLDEST_DETECTION = 2.0
"""Seconds; an older cart pose is ignored."""
FIRST_STEP = 0.01
"""Seconds that the first command ramps over, while the rate of the calls is unknown."""
_NO_CART = np.array([NOWHERE, 0.0, 0.0])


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
        self._retries, self._max_delay, self._is_guarded = retries, max_delay, guard
        self._dock = np.array([*cart["dock_position"], 0.0])
        self.reset()

    def reset(self) -> None:
        """Forget everything, the clock included, and dock anew from the next `step`."""
        self.guard.allow_for(self._max_delay)
        self._aware: Awareness | None = None
        self._mission = Mission(self.guard, self.metadata, self._retries, Phase.APPROACH)
        self._verdict, self._wanted = self.guard.at_rest(), np.zeros(2)
        self._interval, self._docked_cart = LONGEST_HOLD, -self._dock
        self._forget_cart()

    def undock(self) -> None:
        """Back out of the cart from the next `step`, and end as "stopped" with the reason "undocked".

        A controller that does not know where the cart is takes the robot to be in the dock.
        """
        if self._mission.phase is Phase.DOCKED:  # The robot may have carried the cart elsewhere since.
            self._forget_cart()
        self._mission = Mission(self.guard, self.metadata, self._retries, Phase.UNDOCK)

    def cancel(self) -> None:
        """Stop, with the reason "cancelled". What has been seen is kept, so `undock` can follow."""
        if not self.is_over:
            self._mission.enter(Phase.IDLE, "cancelled")

    @property
    def is_over(self) -> bool:
        """Whether it has docked, undocked, failed or been cancelled, and will not drive on by itself."""
        return self._mission.is_over

    def _forget_cart(self) -> None:
        self.pilot.reset()
        self._cart = TrustedCart(self.metadata, self.guard)
        self._last_detection: object = None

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
        if self._aware and time < self._aware.odometer.time - self.guard.stale_after:
            self.reset()
            self._mission.enter(Phase.FAILED, "the clock went back")
        aware, seconds = self._sense(time, scans, twist, time if velocity_stamp is None else velocity_stamp)
        odometer, mission = aware.odometer, self._mission
        self._detect(odometer, detection, time if cart_stamp is None else cart_stamp)
        if aware.is_odometry_wrong and not mission.is_over:
            mission.enter(Phase.FAILED, "the scans change, and odometry does not follow the commands")

        pending = [odometer.sent_within(delay) for delay in self.guard.delays]
        is_driving = aware.is_sound and not mission.is_over
        self._wanted = self._steer(aware, seconds, pending) if is_driving else np.zeros(2)
        if self._is_guarded or not aware.is_sound:
            motion = Motion(
                odometer.pose, odometer.velocity, pending, seconds, aware.scan_age, aware.odometry_age
            )
            cart = _NO_CART if self._cart.pose is None else self._cart.pose
            self._verdict = self.guard.check(self._verdict, self._wanted, motion, aware.seen, cart)
        else:
            allowed = np.clip(np.nan_to_num(self._wanted), self.guard.low, self.guard.high)
            self._verdict = self.guard.at_rest()._replace(twist=allowed, ramp=allowed)

        hindrance = REASONS[self._verdict.cause]
        mission.check_time(time, hindrance)
        if mission.is_over:
            return Command(0.0, 0.0, _ENDS[mission.phase], mission.reason)
        v, w = self._verdict.twist.tolist()
        is_held = v == w == 0 and (hindrance or (mission.reason and mission.phase is not Phase.RETREAT))
        return Command(v, w, "stopped" if is_held else "driving", hindrance or mission.reason)

    def _sense(
        self, time: float, scans: Sequence[Scan | None], twist: np.ndarray | None, stamp: float
    ) -> tuple[Awareness, float]:
        """Also returns the seconds that this command ramps over."""
        seconds = max(time - self._aware.odometer.time, 0.0) if self._aware else math.inf
        aware = self._aware = self._aware or Awareness(self.guard, time, twist)
        aware.move(max(time, aware.odometer.time), twist, stamp, self._verdict.ramp)
        if seconds > GAP:  # The last command is forgotten by now, so the ramp starts from the wheels.
            ramp = np.clip(aware.odometer.velocity, self.guard.low, self.guard.high)
            self._verdict, seconds = self.guard.at_rest()._replace(ramp=ramp), FIRST_STEP
        elif seconds:
            self._interval = min(seconds, LONGEST_HOLD)
        aware.see(scans, self._verdict.ramp[0] < 0)
        if aware.is_lost:
            aware.is_lost = False
            self._forget_cart()
        return aware, seconds

    def _detect(self, odometer: Odometer, detection: np.ndarray | None, stamp: float) -> None:
        if detection is None or not abs(odometer.time - stamp) <= OLDEST_DETECTION:
            return
        # A detector that has lost the cart often repeats its last pose, which is wrong once the robot moves.
        if detection.tolist() != self._last_detection:
            placed = compose(odometer.pose_at(stamp), detection)
            if self._cart.detect(placed):
                self.pilot.detection = placed
        self._last_detection = detection.tolist()

    def _steer(self, aware: Awareness, seconds: float, pending: list[np.ndarray]) -> np.ndarray:
        """The twist that the policy or the mission wants."""
        pilot, mission, verdict = self.pilot, self._mission, self._verdict
        cart, odometer, time = self._cart, aware.odometer, aware.odometer.time
        if mission.phase is Phase.UNDOCK and cart.pose is None:
            cart.pose = pilot.detection = compose(odometer.pose, self._docked_cart)
        if pilot.is_due(time, self._interval):
            pilot.decide(odometer, aware.ranges, aware.seen.now.poses)
            if pilot.cart is not None:
                cart.confirm(pilot.cart, aware.seen, time)
                if not cart.agrees(pilot.cart):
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
        aware = self._aware or Awareness(self.guard, 0.0, None)
        pose = aware.odometer.pose
        points = np.stack(to_frame(pose, *self.guard.surroundings.obstacles(aware.seen)), axis=1)
        return View(
            pose=pose,
            ranges=aware.ranges,
            cart=None if self.pilot.cart is None else relative(pose, self.pilot.cart),
            obstacles=points,
            wanted=self._wanted,
            cause=Cause(int(self._verdict.cause)),
            phase=self._mission.phase,
        )


def _vector(values: Sequence[float] | None, size: int, name: str) -> np.ndarray | None:
    """None if the values are missing, or not all finite."""
    if values is None:
        return None
    vector = np.array(values, float)
    if vector.shape != (size,):
        raise ValueError(f"{name} must be {size} numbers or None, not {values!r:.60}")
    return vector if all(abs(value) < 1e3 for value in vector.tolist()) else None
