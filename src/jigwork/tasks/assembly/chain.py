"""Three trained skills, run one after another as one controller."""

from collections.abc import Sequence
from pathlib import Path

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array

from jigwork.core.contracts import Tree
from jigwork.core.errors import InputError
from jigwork.core.runs import BUILTIN, Run
from jigwork.learn.policy import Policy, load_policy
from jigwork.tasks.assembly.bearings import bearings, fields, next_stage
from jigwork.tasks.assembly.skills import PICK, SKILLS

_TASKS = ("assembly.pick", "assembly.place", "assembly.screw")


class Chain(eqx.Module):
    """See `core.contracts.Controller`. Each policy acts until it has met its criterion."""

    policies: tuple[Policy, ...]

    def start(self) -> Tree:
        return jnp.int32(PICK), tuple(policy.start() for policy in self.policies)

    def __call__(self, memory: Tree, observation: Tree) -> tuple[Tree, Array]:
        stage = next_stage(SKILLS["nutbolt"], memory[0], bearings(fields(observation)))
        each = zip(self.policies, memory[1], strict=True)
        memories, actions = zip(*(policy(own, observation) for policy, own in each), strict=True)
        return (stage, memories), jnp.stack(actions)[stage]


def load_chain(runs: Sequence[str | Path] | None = None) -> Chain:
    """From the runs of pick, place and screw; by default the builtin ones."""
    opened = [Run.open(run) for run in runs or [BUILTIN + task for task in _TASKS]]
    if (found := tuple(run.config.task for run in opened)) != _TASKS:
        raise InputError(f"skills: must be runs of {', '.join(_TASKS)}; these are of {', '.join(found)}")
    return Chain(tuple(load_policy(run) for run in opened))
