"""An assembly task as a Gymnasium vector environment."""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from jigwork.core.errors import InputError
from jigwork.core.spaces import TRUTH
from jigwork.tasks.assembly.bearings import bearings, next_stage
from jigwork.tasks.assembly.cells import Cells
from jigwork.tasks.assembly.config import AssemblyConfig
from jigwork.tasks.assembly.judging import Judge
from jigwork.tasks.assembly.scenes import kits
from jigwork.tasks.assembly.skills import ACTION_LIMITS, OBSERVED, RATE, TRUTHS, Skill
from jigwork.tasks.assembly.starts import draw, yawed

Observation = dict[str, np.ndarray]

_SENSOR_LEVERS = np.array([1, 1, 1, 0.02, 0.02, 0.02])
_LIMITS = np.array(ACTION_LIMITS, np.float32)


class AssemblyEnv(VectorEnv):
    """It resets on the step after an episode's last. In `training`, the observation has the `truth` too."""

    metadata: ClassVar[dict[str, Any]] = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, skill: Skill, config: AssemblyConfig, num_envs: int, training: bool = False) -> None:
        self.num_envs, self._skill, self._config, self._training = num_envs, skill, config, training
        lengths = OBSERVED | ({TRUTH: TRUTHS} if training else {})
        boxes: Any = {name: spaces.Box(-np.inf, np.inf, (length,)) for name, length in lengths.items()}
        self.single_observation_space, self.single_action_space = (
            spaces.Dict(boxes),
            spaces.Box(-_LIMITS, _LIMITS),
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.cells, self._judge = Cells(config, skill, kits(config), num_envs), Judge(skill, num_envs)
        self._randoms = [np.random.default_rng() for _ in range(num_envs)]
        self._stage, self._steps_left = np.zeros((2, num_envs), int)
        self._believed, self._errors = np.zeros((num_envs, 7)), np.zeros((num_envs, TRUTHS))
        self._ended: np.ndarray | None = None

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """With the option `once`, no second episode begins, and only those that are `playing` move."""
        options = options or {}
        if unknown := options.keys() - {"once", "playing"}:
            raise InputError(f"options: there is no {unknown.pop()!r}; settings go to gymnasium.make_vec")
        try:
            seeds: Any = np.add(seed, range(self.num_envs)) if isinstance(seed, Integral) else seed
            pairs = zip([None] * self.num_envs if seed is None else seeds, self._randoms, strict=True)
            self._randoms = [old if each is None else np.random.default_rng(each) for each, old in pairs]
            self._ended = ~np.broadcast_to(np.array(options.get("playing", True), bool), self.num_envs)
        except (TypeError, ValueError):
            raise InputError(
                f"reset: seed must be a whole number or {self.num_envs} of them, and playing as many flags"
            ) from None
        self._is_once = bool(options.get("once"))
        return self._observe(self._begin(np.ones(self.num_envs, bool))), {}

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._ended is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        moving, before = ~self._ended, self._stage
        stopped = self.cells.drive(self._checked(actions), moving)
        truth = self.cells.truth()
        now = bearings(truth)
        self._stage, self._steps_left = next_stage(self._skill, before, now).copy(), self._steps_left - 1
        reward, terminated, figures = self._judge.judge((before, self._stage), now, truth["wrist"], stopped)
        terminated &= moving
        truncated = moving & ~terminated & (self._steps_left <= 0)
        ended = terminated | truncated
        if not (self._is_once or moving.all()):
            truth = self._begin(~moving)
        self._ended = ended | (self._is_once & ~moving)
        info = figures | {f"_{name}": ended.copy() for name in figures} if ended.any() else {}
        return self._observe(truth), np.where(moving, reward, 0.0), terminated, truncated, info

    def _checked(self, actions: Any) -> np.ndarray:
        """Numbers beyond the space are clipped, as libraries with a Gaussian policy expect."""
        with suppress(TypeError, ValueError):
            given = np.asarray(actions, np.float64)
            if given.shape == (self.num_envs, len(_LIMITS)) and not np.isnan(given).any():
                return np.clip(given, -_LIMITS, _LIMITS)
        raise InputError(
            f"actions: must be {self.num_envs} rows of {len(_LIMITS)} numbers, not {actions!s:.200}"
        )

    def _begin(self, fresh: np.ndarray) -> Observation:
        """Returns the truth of all the cells."""
        config, cells, chosen, starts = self._config, np.flatnonzero(fresh), [], []
        for cell in cells:
            random = self._randoms[cell]
            chosen.append(int(random.integers(len(self.cells.kits))))
            kit, seconds = self.cells.kits[chosen[-1]], config.seconds or self._skill.seconds
            starts.append(start := draw(random, self._skill, kit, seconds, self._training))
            self._stage[cell], self._steps_left[cell] = start.stage, round(start.seconds * RATE)
            error = self._errors[cell] = random.uniform(-1e3, 1e3, TRUTHS) * config.pose_error
            self._believed[cell] = start.seat.then((0, 0, 0), yawed(-np.radians(error[3]))).pose
            self._believed[cell, :3] -= 1e-3 * error[:3]
        self.cells.set_up(cells, chosen, starts)
        truth = self.cells.truth()
        self._judge.begin(fresh, self._stage, bearings(truth))
        return truth

    def _observe(self, truth: Observation) -> Observation:
        noise = np.array([random.standard_normal(6) for random in self._randoms]) * _SENSOR_LEVERS
        seen = truth | {
            "seat_pose": self._believed,
            "wrist": truth["wrist"] + self._config.force_noise * noise,
        }
        seen |= {TRUTH: self._errors} if self._training else {}
        return {name: values.astype(np.float32) for name, values in seen.items()}
