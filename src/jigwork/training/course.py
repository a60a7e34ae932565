"""A run's programs on a host or a compiled environment: one, or one for each stage of a recipe.

A stage is trained as a run of its own would be, by the same programs, from the best policy so far.
"""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import equinox as eqx

from jigwork.core.config import LONGEST_ROUND, MOST_UPDATES, RunConfig
from jigwork.core.contracts import Task, Tree
from jigwork.core.errors import InputError
from jigwork.core.runs import Run
from jigwork.learn.checkpoints import load_notes, load_tree
from jigwork.learn.policy import Policy, load_policy
from jigwork.learn.recipe_config import RecipeConfig, stage_ends
from jigwork.training.agent import TrainState
from jigwork.training.history import read_history
from jigwork.training.keys import host_seeds
from jigwork.training.loop import Hurry, Stretch
from jigwork.training.program import Program, make_program
from jigwork.training.pupil import Pupil
from jigwork.training.scoring import Scoring

LEARNERS = {"clone": "cloning", "ppo": "ppo"}
"""The learner of each stage that needs no episodic task."""

Make = Callable[[RunConfig], Program]


class Course:
    """Building one checks the settings of every stage, and starts no work."""

    def __init__(self, config: RunConfig, task: Task, make: Make) -> None:
        self._task, self._make, own = task, make, config.learner_config
        self._program = None if isinstance(own, RecipeConfig) else make(config)
        for number, stage in enumerate([] if self._program else own.plan()):
            try:
                make(stage_config(config, number, config.training.steps)).close()
            except InputError as error:
                section = f"{config.learner}.{stage.name}."
                raise InputError(str(error).replace(f"{LEARNERS[stage.name]}.", section)) from None

    def pupil(self, run: Run, scoring: Scoring | None) -> Pupil:
        """The run's policy, as of its last checkpoint."""
        if self._program:
            return Pupil(run, self._task, self._program, scoring)
        return StagedPupil(run, self._task, self._make, scoring)

    def close(self) -> None:
        if self._program:
            self._program.close()


def stage_config(config: RunConfig, number: int, steps: int) -> RunConfig:
    """A stage of a recipe as a run of its own, with a budget of `steps`."""
    (name, _, own), envs = config.learner_config.plan()[number], config.training.envs
    if name == "clone":
        pace = {"updates": min(math.ceil(own.reuse * envs / own.batch_size), MOST_UPDATES)}
    else:
        pace = {"round": min(max(math.ceil(own.rollout / envs), 2), LONGEST_ROUND)}
        own = own if number else replace(own, critic_share=0.0)
    return replace(
        config,
        learner=LEARNERS[name],
        learner_config=own,
        training=replace(config.training, steps=steps, **pace),
        # Each counts its steps from zero, and with one seed would repeat the episodes of the others.
        seed=host_seeds("training", config.seed, number, count=1)[0],
    )


def inherit(config: RunConfig, task: Task, policy: Policy) -> TrainState:
    """The first state of a stage that goes on from `policy`, with its own deviation and optimiser.

    The normaliser is frozen, since the actor would otherwise change with the states that it is shown.
    """
    program: Any = make_program(config, task)
    with closing(program):
        state, learner = program.first(), config.learner_config.build()
    actor: Any = policy.actor
    scales = state.scales
    if scales and policy.normaliser:
        scales = scales._replace(features=policy.normaliser.frozen())
    return state._replace(
        supervision=state.supervision._replace(encoder=policy.encoder),
        learner=eqx.tree_at(lambda own: learner.actor(own).network, state.learner, actor.network),
        scales=scales,
    )


class StagedPupil(Pupil):
    """See `training.loop.Trainee`. A checkpoint holds the state of one stage, which its notes name."""

    def __init__(self, run: Run, task: Task, make: Make, scoring: Scoring | None) -> None:
        config, last = run.config, run.checkpoint("last")
        self._make, self._stages = make, config.learner_config.plan()
        self._ends = stage_ends(self._stages, config.budget)
        saved = load_notes(last) if last.exists() else {}
        self._number, began = saved.get("stage", 0), saved.get("stage_step", 0)
        if self._number >= len(self._stages):
            raise InputError(f"{last}: not of a stage that config.toml has; undo any edit to that file")
        span = range(began, self._ends[self._number])
        super().__init__(run, task, make(stage_config(config, self._number, max(len(span), 1))), scoring)
        self._span = span
        rows = [row for row in read_history(run) if row["step"] == self.notes.step]
        self._is_validated = bool(rows) and not self.has_loose_ends(rows[0])
        self._latest = load_policy(run, "last") if saved else None
        """The policy, until a program has taken a step."""
        self._ended: tuple[Tree, dict[str, Any]] | None = None
        """The unsaved checkpoint of the stage before, for as long."""

    def advance(self, hurry: Hurry) -> Stretch:
        if self.notes.step >= self._span.stop:
            if not self._is_validated:
                figures = self._validate(self.policy(), self.notes.step, hurry)
                self._is_validated = bool(figures)
                return Stretch(self.notes.step, figures)
            self._hand_over()
        step, row, fault = super().advance(hurry)
        if step > self.notes.step:
            self._latest, self._ended, self._is_validated = None, None, not self.has_loose_ends(row)
        label: dict[str, Any] = {"stage": self._stages[self._number].name}
        return Stretch(step, label | row, fault)

    def policy(self) -> Policy:
        return self._latest or super().policy()

    def close(self) -> None:
        with closing(self._program):
            super().close()

    def _checkpoint(self) -> tuple[Tree, dict[str, Any]]:
        if self._ended:
            return self._ended
        content, notes = super()._checkpoint()
        return content, notes | {"stage": self._number, "stage_step": self._span.start}

    def _hand_over(self) -> None:
        """Begin the next stage that has any steps left."""
        step, best = self.notes.step, self._run.checkpoint("best")
        self._latest = self.policy()
        self._ended = self._checkpoint() if step != self._saved_step else None
        self._program.close()
        self._number = next(number for number, end in enumerate(self._ends) if end > step)
        self._span = range(step, self._ends[self._number])
        config = stage_config(self._run.config, self._number, len(self._span))
        policy = load_tree(best, self._latest, "policy.") if best.exists() else self._latest
        self._program = self._make(config)
        self._program.start(inherit(config, self._task, policy), 0, self._scoring)
