"""What the true poses are worth: rewards from keypoint distances, the ends of episodes, and their figures."""

from typing import NamedTuple

import numpy as np

from jigwork.tasks.assembly.bearings import LIFT, Bearings, norm
from jigwork.tasks.assembly.skills import PICK, PLACE, RATE, SCREW, Skill

HOLD = 3
"""Steps in a row for which a criterion must be met, so that passing through it does not count."""
TOUCHING = 1.0
"""In newtons. The histograms count the steps at which the wrist feels more."""
FORCE_EDGES, TORQUE_EDGES = np.geomspace(TOUCHING, 1e3, 37), np.geomspace(1e-3, 1e2, 41)
METRICS = dict.fromkeys(("success", "seconds", "error_mm", "peak_force", "dropped", "stopped"), ()) | {
    "force_counts": (len(FORCE_EDGES) - 1,),
    "torque_counts": (len(TORQUE_EDGES) - 1,),
}
_TIGHT = 0.03
"""In pitches above the seat: where screwing ends."""
_DROPPED = 0.03
_BONUS, _STEP_COST, _NEWTON_COST = 5.0, 0.02, 0.001
_NEAR, _LEVER = 1e-3, 0.1


def histogram_bins(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Values beyond the edges go into the outer bins."""
    return np.digitize(values, edges[1:-1])


def distance(stage: np.ndarray, now: Bearings) -> np.ndarray:
    """From what the stage asks for, in metres."""
    unlifted = np.maximum(LIFT * now.sizes.height - now.above_table, 0)
    unseated = np.hypot(now.above_seat, norm(now.entry[:, :2]))
    return np.select([stage == PICK, stage == PLACE], [unlifted, now.keypoints], unseated)


def potential(stage: np.ndarray, now: Bearings) -> np.ndarray:
    """Each halving of a distance is worth the same, down to a millimetre. So is each turn of a nut."""

    def nearness(metres: np.ndarray) -> np.ndarray:
        return -np.log1p(metres / _NEAR)

    away, grasp = distance(stage, now), norm(now.grasp[:, :3]) + _LEVER * norm(now.grasp[:, 3:])
    return np.select(
        [stage == PICK, stage == PLACE, stage == SCREW],
        [
            nearness(grasp) - away / now.sizes.height,
            nearness(away),
            -2 * away / np.maximum(now.sizes.pitch, 1e-9),
        ],
        nearness(away) + nearness(norm(now.entry[:, :2]) + _LEVER * norm(now.entry[:, 3:5])),
    )


class Verdict(NamedTuple):
    reward: np.ndarray
    terminated: np.ndarray
    figures: dict[str, np.ndarray]
    """Each of `METRICS`, as if the episode ended now."""


class Judge:
    """Of `count` episodes at once."""

    def __init__(self, skill: Skill, count: int) -> None:
        self._skill = skill
        self._potential, self._peak, self._streak, self._steps = np.zeros((4, count))
        self._counts = {name: np.zeros((count, *shape)) for name, shape in METRICS.items() if shape}

    def begin(self, fresh: np.ndarray, stage: np.ndarray, now: Bearings) -> None:
        self._potential[fresh] = potential(stage, now)[fresh]
        for tally in (self._peak, self._streak, self._steps, *self._counts.values()):
            tally[fresh] = 0

    def judge(
        self, stages: tuple[np.ndarray, np.ndarray], now: Bearings, wrist: np.ndarray, stopped: np.ndarray
    ) -> Verdict:
        """`stages` are those before and after the step."""
        (before, stage), force, last = stages, norm(wrist[:, :3]), self._skill.last
        met = (stage == last) & {PICK: now.is_lifted, PLACE: now.is_placed, SCREW: now.is_screwed}.get(
            last, now.is_seated
        )
        self._streak, self._steps = (self._streak + 1) * met, self._steps + 1
        dropped = ((stage > PICK) & (norm(now.grasp[:, :3]) > _DROPPED)) | (now.above_table < -_DROPPED)
        success = (self._streak >= HOLD) & ~stopped
        done = success & ((last != SCREW) | (now.above_seat < _TIGHT * now.sizes.pitch))
        failed = (dropped | stopped) & ~success
        reward = potential(before, now) - self._potential - _STEP_COST - _NEWTON_COST * force
        reward += _BONUS * (1.0 * done + (stage > before) - failed)
        self._potential, self._peak = potential(stage, now), np.maximum(self._peak, force)
        for counts, values, edges in zip(
            self._counts.values(), (force, norm(wrist[:, 3:])), (FORCE_EDGES, TORQUE_EDGES), strict=True
        ):
            counts[np.arange(len(force)), histogram_bins(values, edges)] += force >= TOUCHING
        figures = {
            "success": success,
            "seconds": np.where(success, self._steps / RATE, np.nan),
            "error_mm": 1e3 * distance(np.full_like(stage, last), now),
            "peak_force": self._peak,
            "dropped": dropped,
            "stopped": stopped,
        }
        figures = {name: np.array(values, float) for name, values in (figures | self._counts).items()}
        return Verdict(reward, done | dropped | stopped, figures)
