"""The task's half of a policy: errors at several scales in, and actions that are finer near zero out."""

from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jigwork.core.contracts import Inputs, Sizes, Tree
from jigwork.tasks.assembly.bearings import Bearings, bearings, fields, next_stage
from jigwork.tasks.assembly.skills import ACTION_LIMITS, PICK, Skill

_SCALES = np.array([[0.1] * 3 + [0.5] * 3, [0.015] * 3 + [0.08] * 3, [0.002] * 3 + [0.012] * 3], np.float32)
"""Of an error. A policy must cross half a metre, and then stop within a fraction of a millimetre."""
_SPEEDS = np.array([[0.15] * 3 + [1.5] * 3, [0.015] * 3 + [0.15] * 3], np.float32)
_WRENCH = np.array([5.0] * 3 + [0.05] * 3, np.float32)
_FORGETTING = 0.25
_STEEPNESS = np.array([4.0] * 6 + [1e-2], np.float32)
_GAIN = np.array(ACTION_LIMITS, np.float32) / np.sinh(_STEEPNESS)
_FEATURES = 59


class Memory(NamedTuple):
    stage: Array
    felt: Array
    """A running mean of `_felt`, which outlasts a bounce."""


class Percept(NamedTuple):
    memory: Memory
    now: Bearings
    seen: dict[str, Array]


def _felt(now: Bearings) -> Array:
    """The wrench, and where under the part it acts, in the part's widths."""
    where = now.wrench[3:5] / (abs(now.wrench[2]) + 1.0) / now.sizes.width
    return jnp.tanh(jnp.concatenate([now.wrench / _WRENCH, 3 * where]))


class AssemblyEncoder(eqx.Module):
    """See `core.contracts.Encoder`. It has no weights, and decides no motion."""

    skill: Skill = eqx.field(static=True)

    @property
    def sizes(self) -> Sizes:
        stages = self.skill.last - self.skill.first + 1
        return Sizes(_FEATURES + stages, 0, len(ACTION_LIMITS), flags=_FEATURES + stages)

    def start(self) -> Memory:
        return Memory(jnp.int32(self.skill.first), jnp.zeros(8))

    def remember(self, memory: Memory, observation: Tree) -> Percept:
        now = bearings(seen := fields(observation))
        felt = memory.felt + _FORGETTING * (_felt(now) - memory.felt)
        return Percept(Memory(next_stage(self.skill, memory.stage, now), felt), now, seen)

    def features(self, percept: Percept) -> Inputs:
        """All are about -1 to 1 as they stand."""
        (stage, felt), now, seen = percept
        error = jnp.where(stage == PICK, now.grasp, now.entry)
        heights = now.above_table / 0.05, now.above_seat / 0.02, now.above_seat / 0.002
        gripper = now.slack / 0.03, now.slack / 0.002, seen["gripper"][1] / 0.1
        squashed = [
            (error / _SCALES).ravel(),
            (seen["tool_velocity"] / _SPEEDS).ravel(),
            now.grasp[:3] / 0.01,
            now.grasp[3:5] / 0.03,
            jnp.stack([*heights, *gripper, now.sizes.width / 0.02, now.sizes.grip / 0.03]),
        ]
        stages = stage == jnp.arange(self.skill.first, self.skill.last + 1)
        return Inputs(jnp.concatenate([jnp.tanh(jnp.concatenate(squashed)), _felt(now), felt, 1.0 * stages]))

    def command(self, percept: Percept, features: Tree, action: Array) -> tuple[Memory, Array]:
        return percept.memory, jnp.sinh(jnp.clip(action, -1, 1) * _STEEPNESS) * _GAIN

    def label(self, command: Array) -> Array:
        return jnp.clip(jnp.arcsinh(command / _GAIN) / _STEEPNESS, -1, 1)
