"""Where the robot has been in the last few seconds, by its measured velocity, and what it was told."""

import math
from bisect import bisect_left

import numpy as np

from jigwork.runtime.poses import advance

KEPT = 5.0
"""Seconds of history."""
RUN = 0.2
"""Metres after which the response to the commands can be timed."""
_LAGS = [step / 50 for step in range(50)]


class Odometer:
    """The odometry's frame starts where the robot is at `time`."""

    def __init__(self, time: float, velocity: np.ndarray) -> None:
        self.velocity = velocity
        # A robot that is handed over on the move has commands on their way already.
        before = np.concatenate([advance(np.zeros(3), velocity, -1.0), -velocity, -velocity])
        # A row is the pose, the integral of the commands, and that of the measured velocity.
        self._times, self._rows = [time - 1.0, time], [before, np.zeros(7)]

    @property
    def time(self) -> float:
        return self._times[-1]

    @property
    def pose(self) -> np.ndarray:
        return self._rows[-1][:3]

    def update(self, time: float, velocity: np.ndarray, sent: np.ndarray) -> None:
        """Move on to `time`. `sent` is the twist that has been commanded since the last update."""
        seconds, row = time - self.time, self._rows[-1]
        if seconds > 0:
            mean = (self.velocity + velocity) / 2
            self._times.append(time)
            self._rows.append(
                np.concatenate(
                    [advance(row[:3], mean, seconds), row[3:5] + sent * seconds, row[5:] + mean * seconds]
                )
            )
        self.velocity = velocity
        while self._times[1] < time - KEPT:
            del self._times[0], self._rows[0]

    def pose_at(self, time: float) -> np.ndarray:
        """The pose at a past time, or at the nearer end of the history."""
        return self._row_at(time)[:3]

    def sent_within(self, seconds: float) -> np.ndarray:
        """The integral of the commands over the last `seconds`."""
        return (self._rows[-1] - self._row_at(self.time - seconds))[3:5]

    def response_time(self) -> float | None:
        """How long the wheels take to follow a command, up to a second, once the robot has run `RUN` metres.

        The distance that was commanded and is not yet driven is what was commanded within that time.
        """
        sent, _, driven, _ = self._rows[-1][3:]
        if abs(driven) < RUN:
            return None
        owed = (sent - driven) * math.copysign(1, driven)
        return next((lag for lag in _LAGS if abs(self.sent_within(lag)[0]) >= owed), 1.0)

    def disobeys(self, seconds: float, delay: float) -> bool:
        """Whether the last `seconds` show none, or the opposite, of a motion commanded throughout `delay`."""
        ends = self.time - delay, self.time
        late, prompt = ((self._row_at(end) - self._row_at(end - seconds)).tolist() for end in ends)
        stands = max(abs(prompt[5]), abs(prompt[6])) < 0.01 * seconds
        for axis, least in ((3, 0.08 * seconds), (4, 0.2 * seconds)):
            sign = math.copysign(1, prompt[axis])
            commanded = min(sign * prompt[axis], sign * late[axis])
            if commanded > least and (stands or sign * prompt[axis + 2] < -least):
                return True
        return False

    def _row_at(self, time: float) -> np.ndarray:
        after = bisect_left(self._times, time)
        if after == 0 or time >= self.time:
            return self._rows[-1 if after else 0]
        share = (time - self._times[after - 1]) / (self._times[after] - self._times[after - 1])
        return self._rows[after - 1] + share * (self._rows[after] - self._rows[after - 1])
