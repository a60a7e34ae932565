"""Steps a controller through a log's ticks, attempt after attempt, and keeps what a report needs."""

import copy
import math
from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jigwork.runtime.controller import Command, DockingController, View
from jigwork.runtime.model import NEXT_MEMORY
from jigwork.runtime.poses import advance, compose, relative
from jigwork.tasks.docking.replay.inputs import Tick
from jigwork.tasks.docking.replay.wiring import IMAGINED_CART, Wiring

REST = 1.0
"""Seconds from a failure to the next attempt."""
LEFT_DOCK = 0.5
"""Metres that a docked robot moves before the next attempt."""
SPREAD, FIRSTS = 6, 9
"""Moments that are kept: at least so many spread over the log, and at most so many firsts of a reason."""
COLUMNS = (
    "time",
    "v",
    "w",
    "wanted_v",
    "wanted_w",
    "logged_v",
    "logged_w",
    "distance",
    "correction",
    "state",
)
"""`distance` is to the cart as believed, and `correction` from its last detection to that belief."""
_GRIDS_AT = 4
"""In the policy's memory, the grids follow the cart's pose and the count of its detections."""


class Attempt(NamedTuple):
    start: float
    end: float
    outcome: str
    """"docked", "failed" or "unfinished"."""
    reason: str


class Moment(NamedTuple):
    """All that the controller held at one step. Poses are in the robot's frame."""

    time: float
    command: Command
    view: View
    origins: list[np.ndarray]
    """Where the robot was when each lidar scanned."""
    detection: np.ndarray | None
    grids: np.ndarray | None
    """[history, along the cart, across it], newest first; None if the policy was not asked at this step."""


class Playback:
    def __init__(self, controller: DockingController, wiring: Wiring, period: float) -> None:
        self._controller, self._wiring, self.period = controller, wiring, period
        self.attempts: list[Attempt] = []
        self.states: dict[tuple[str, str], int] = {}
        """A number for each status and reason, as the column `state` has it."""
        self._rows = array("d")
        self._firsts: list[Moment] = []
        self._spread: list[Moment] = []
        self._stride, self._steps = 1, 0
        self._pose, self._velocity, self._ended_at = np.zeros(3), np.zeros(2), np.zeros(3)
        self._begun: float | None = None
        self._detection: np.ndarray | None = None
        """The last, in the frame of `_pose`."""
        self._cart = np.zeros(3)
        if wiring.options.cart is not None:
            self._cart = np.multiply(wiring.options.cart, (1, 1, math.pi / 180))

    @property
    def timeline(self) -> dict[str, np.ndarray]:
        return dict(zip(COLUMNS, np.array(self._rows).reshape(-1, len(COLUMNS)).T, strict=True))

    @property
    def moments(self) -> list[Moment]:
        by_time = {moment.time: moment for moment in self._firsts + self._spread}
        return [by_time[time] for time in sorted(by_time)]

    def play(self, ticks: Iterable[Tick]) -> None:
        time = 0.0
        for tick in ticks:
            if tick.follows_break:
                self._end(time, "unfinished", "the log breaks off")
            time = tick.time
            self._move(tick)
            if self._begun is None and (tick.follows_break or self._may_begin(time)):
                self._begin(time)
            self._step(tick)
        self._end(time, "unfinished", "the replay ends")

    def _move(self, tick: Tick) -> None:
        velocity = np.array(tick.velocity or (0.0, 0.0))
        is_fresh = tick.velocity_stamp is None or abs(tick.time - tick.velocity_stamp) < 1
        velocity = velocity if is_fresh and np.abs(velocity).max() < 1e3 else np.zeros(2)
        if self._steps:
            self._pose = advance(self._pose, (self._velocity + velocity) / 2, self.period)
        self._velocity = velocity

    def _may_begin(self, time: float) -> bool:
        if not self.attempts:
            return True
        if self.attempts[-1].outcome == "docked":
            return math.dist(self._pose[:2], self._ended_at[:2]) > LEFT_DOCK
        return time > self.attempts[-1].end + REST - self.period / 2

    def _begin(self, time: float) -> None:
        self._controller.reset()
        self._begun, self._detection = time, None
        if self._wiring.options.cart is None:
            self._cart = compose(self._pose, np.array(IMAGINED_CART))

    def _end(self, time: float, outcome: str, reason: str) -> None:
        if self._begun is not None:
            self.attempts.append(Attempt(round(self._begun, 3), round(time, 3), outcome, reason))
        self._begun, self._ended_at = None, self._pose

    def _step(self, tick: Tick) -> None:
        controller, cart = self._controller, tick.cart
        if self._wiring.cart is None:
            self._detection = self._cart
            # The controller ignores a detection that repeats the last, as a standing robot's would.
            cart = tuple((relative(self._pose, self._cart) + 1e-9 * (self._steps % 2)).tolist())
        elif cart is not None:
            self._detection = compose(
                compose(self._pose, self._before(tick, tick.cart_stamp)), np.array(cart)
            )
        command = controller.step(
            tick.time,
            tick.scans,
            cart,
            tick.velocity,
            cart_stamp=tick.cart_stamp,
            velocity_stamp=tick.velocity_stamp,
        )
        command = command._replace(reason=command.reason.partition("; gave up")[0])
        view, state, was_asked = controller.view, command[2:], controller.pilot.decided_at == tick.time
        detection = None if self._detection is None else relative(self._pose, self._detection)
        is_first = state not in self.states and len(self._firsts) < FIRSTS
        # A step at which the policy was asked shows more, and is worth a short wait.
        is_spread = self._steps >= len(self._spread) * self._stride + (
            0 if was_asked else min(self._stride, 20) - 1
        )
        if is_first or is_spread:
            grids = self._grids() if was_asked and view.cart is not None else None
            origins = [self._before(tick, scan.stamp if scan else None) for scan in tick.scans]
            self._keep(Moment(tick.time, command, view, origins, detection, grids), is_first, is_spread)
        distance = correction = math.nan
        if view.cart is not None and self._begun is not None:
            distance = math.hypot(*view.cart[:2])
            correction = math.nan if detection is None else math.dist(view.cart[:2], detection[:2])
        number = self.states.setdefault(state, len(self.states))
        self._rows.extend(
            (tick.time, *command[:2], *view.wanted, *self._velocity, distance, correction, number)
        )
        self._steps += 1
        if command.status in ("docked", "failed"):
            self._end(tick.time, *state)

    def _before(self, tick: Tick, stamp: float | None) -> np.ndarray:
        """The robot's pose at a recent `stamp`, in its frame now."""
        return advance(np.zeros(3), self._velocity, 0.0 if stamp is None else max(stamp - tick.time, -1.0))

    def _keep(self, moment: Moment, is_first: bool, is_spread: bool) -> None:
        # The view's arrays are the controller's own, which it may write again.
        moment = copy.deepcopy(moment)
        if is_first:
            self._firsts.append(moment)
        if is_spread:
            self._spread.append(moment)
        if len(self._spread) == 2 * SPREAD:
            self._spread, self._stride = self._spread[::2], 2 * self._stride

    def _grids(self) -> np.ndarray:
        """What the network last read: the policy draws the grids itself, and leaves them in its memory."""
        pilot, shape = self._controller.pilot, self._controller.metadata["perception"]
        (memory,) = pilot.session.run([NEXT_MEMORY], pilot.inputs)
        history, cells = shape["history"], shape["cells"]
        return memory[_GRIDS_AT : _GRIDS_AT + history * cells**2].reshape(history, cells, cells)
