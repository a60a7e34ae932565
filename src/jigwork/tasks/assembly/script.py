"""The hand-scripted trajectories: each stage's baseline, and what a policy is first cloned from.

A script comes down a funnel onto the observed aim, and then presses with a yielding hand.
"""

import math

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from jigwork.core.contracts import Tree
from jigwork.core.spaces import TRUTH
from jigwork.tasks.assembly.bearings import Bearings, bearings, fields, next_stage, norm
from jigwork.tasks.assembly.skills import (
    INSERT,
    MESH,
    MOST_GRIP,
    MOST_SHIFT,
    MOST_TILT,
    MOST_YAW,
    PICK,
    PLACE,
    SCREW,
    Skill,
)

MM = 1e-3
_HOVER = 0.06


def _ramp(value: Array, start: float, end: float) -> Array:
    return jnp.clip((value - start) / (end - start), 0, 1)


def _action(shift: Array, turn: Array, grip: Array | float = MOST_GRIP) -> Array:
    """Shortened to what an action may be, in the same direction."""
    parts = (shift, MOST_SHIFT), (turn[:2], MOST_TILT), (turn[2:], MOST_YAW)
    shortened = [part * jnp.minimum(1, most / (norm(part) + 1e-12)) for part, most in parts]
    return jnp.concatenate([*shortened, jnp.reshape(grip, 1)])


def _askew(error: Array) -> Array:
    return norm(error[:2]) + 0.05 * norm(error[3:])


def _funnel(error: Array, width: float) -> Array:
    """The shift to a point above the aim, which is the higher the more askew the hand is."""
    return error[:3].at[2].add(jnp.clip(_askew(error) - width, 0, _HOVER))


def _pick(now: Bearings) -> Array:
    near = 1 - _ramp(_askew(now.grasp) + abs(now.grasp[2]), 6 * MM, 14 * MM)
    closing = near * _ramp(now.slack, -2 * MM, -1 * MM)  # fingers that have missed open again
    held = closing * (1 - _ramp(now.slack, 0.3 * MM, 1.5 * MM))
    shift = (1 - held) * _funnel(now.grasp, 5 * MM) + held * jnp.array([0, 0, 0.03])
    return _action(shift, now.grasp[3:].at[2].multiply(1.5), MOST_GRIP * (2 * closing - 1))


def _place(now: Bearings) -> Array:
    error = now.entry.at[5].set(0)
    return _action(_funnel(error, 1.5 * MM), 1.3 * error[3:])


def _screw(now: Bearings) -> Array:
    """It keeps the hand upright. The thread sees to the nut, and a hand that spins askew would whirl."""
    return _action(now.entry[:3].at[2].set(-2.5 * MM), (2 * now.grasp[3:]).at[2].set(-0.66))


def _press(now: Bearings, truth: Array | None, error: Array) -> tuple[Array, Array]:
    """With the `truth`, a part that is blocked is slid and turned towards its real seat."""
    down = _ramp(error[2], -3 * MM, -1.5 * MM)
    above = error[:3].at[2].add(jnp.clip(3 * _askew(error), 0, 0.02) - 1 * MM)
    above = above.at[2].set(jnp.maximum(above[2], -0.01))
    shift, turn = (1 - down) * above + down * (0.3 * error[:3]).at[2].set(-4 * MM), error[3:]
    if truth is not None:
        blocked, off = _ramp(now.wrench[2], 0.5, 3.0), error[:2] + MM * truth[:2]
        shift = shift.at[:2].add(blocked * 3 * MM * off / (norm(off) + 0.3 * MM))
        turn = turn.at[2].add(blocked * math.radians(1) * truth[3])
    return shift, turn


def _insert(now: Bearings, truth: Array | None) -> Array:
    return _action(*_press(now, truth, now.entry))


def _mesh(now: Bearings, truth: Array | None) -> Array:
    """At the height of its neighbours' teeth, it is pressed lightly and turned until it drops."""
    shift, turn = _press(now, truth, now.entry.at[5].set(0))
    on_teeth = _ramp(now.above_seat, 6.5 * MM, 8 * MM) * (1 - _ramp(now.above_seat, 11.5 * MM, 13 * MM))
    return _action(shift.at[2].add(on_teeth * 2.5 * MM), turn.at[2].set(0.1 * on_teeth))


class Script(eqx.Module):
    """See `core.contracts.Controller`. As a teacher it is shown the truth, and uses it once in contact.

    Its memory is the stage.
    """

    skill: Skill = eqx.field(static=True)

    def start(self) -> Array:
        return jnp.int32(self.skill.first)

    def __call__(self, memory: Array, observation: Tree) -> tuple[Array, Array]:
        now, truth = bearings(fields(observation)), observation.get(TRUTH)
        stage = next_stage(self.skill, memory, now)
        rules = {
            PICK: _pick,
            PLACE: _place,
            SCREW: _screw,
            INSERT: lambda now: _insert(now, truth),
            MESH: lambda now: _mesh(now, truth),
        }
        actions = [rules[each](now) for each in range(self.skill.first, self.skill.last + 1)]
        return stage, jnp.stack(actions)[stage - self.skill.first]
