"""Training on an episodic environment, in stages. A learner by itself is a recipe of one stage."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np

from jigwork.core.config import RunConfig
from jigwork.core.contracts import Task, Tree
from jigwork.core.errors import InputError, JigworkError
from jigwork.learn.checkpoints import load_arrays, load_notes, load_tree, save_tree
from jigwork.learn.cloning_config import CloningConfig
from jigwork.learn.es_config import EsConfig
from jigwork.learn.normaliser import Scales
from jigwork.learn.policy import Policy
from jigwork.learn.ppo_config import PpoConfig
from jigwork.learn.recipe_config import RecipeConfig, Stage, stage_ends
from jigwork.training.compiling import UNOPTIMISED
from jigwork.training.episodic.decisions import measure, softened, some_of
from jigwork.training.episodic.methods import (
    Evolution,
    Exploration,
    Gain,
    Imitation,
    Method,
    Setting,
    gain_of,
)
from jigwork.training.episodic.venue import Venue, wait_for
from jigwork.training.keys import host_seeds, stream_key
from jigwork.training.loop import Hurry, Stretch
from jigwork.training.program import STRETCH_SECONDS
from jigwork.training.scoring import pool_figures
from jigwork.training.tally import check_weights
from jigwork.training.teachers import load_teacher

QUEUED = 3
"""Calls that are asked for, for each that is under way. Results are taken in order, and without a queue one
slow call would leave the pool idle."""
SURVEY_CALLS, SURVEY_ROWS = 16, 256
"""The normaliser is measured from so many demonstrations at most, and so many decisions of each."""


@dataclass
class Place:
    """How far a run has come. A checkpoint's notes hold it."""

    step: int = 0
    calls: int = 0
    """Those whose results have been taken."""
    stage: int = 0
    stage_step: int = 0
    stage_calls: int = 0
    """`step` and `calls` as the stage began."""
    rate_step: int = 0
    """The step whose learning rate is given to what has not been learned yet."""
    is_surveying: bool = True


class EpisodicProgram:
    """Building one checks the settings, and starts no work."""

    def __init__(self, config: RunConfig, task: Task) -> None:
        self._config, self._task, self._training = config, task, config.training
        own, key = config.learner_config, stream_key("training", config.seed)
        self._is_recipe = isinstance(own, RecipeConfig)
        self._stages: list[Stage] = own.plan() if self._is_recipe else [Stage(config.learner, 1, own)]
        self._ends = stage_ends(self._stages, config.budget)
        encoder, numbers = task.encoder(key), len(task.example_observation())
        if jax.tree.leaves(encoder) or encoder.sizes.action != 1 or not encoder.sizes.choices:
            raise InputError(f"{config.task} is episodic, so its encoder must have no weights and one choice")
        self._setting = Setting(encoder, numbers, self._training, key, config.seed)
        self._methods = [self._make_method(number) for number in range(len(self._stages))]
        self._first_seed = host_seeds("training", config.seed, count=1)[0]
        self._calls: deque[Future[Gain]] = deque()
        self.place = Place()

    @property
    def is_at_end(self) -> bool:
        """Whether the stage has used its share of the budget."""
        return self.place.step >= self._ends[self.place.stage]

    @property
    def has_work(self) -> bool:
        """Whether something has been taken that is still to be learned from."""
        return self._method.is_due(self.is_at_end)

    def start(self, checkpoint: Path | None, venue: Venue) -> None:
        """Go on from a checkpoint, or from the beginning."""
        self._venue, sizes = venue, self._setting.encoder.sizes
        self._normaliser = Scales.empty(sizes).features if self._training.normalise else None
        self._survey = np.zeros((0, self._setting.numbers), np.float32)
        if checkpoint is None:
            self._state = self._first()()
            return
        self.place = Place(**load_notes(checkpoint)["place"])
        stored = load_arrays(checkpoint, "state.store.")
        if self.place.stage >= len(self._stages) or stored.keys() != self._method.store.keys():
            raise InputError(f"{checkpoint}: not of a stage that config.toml has; undo any edit to that file")
        self._method.store, self._survey = stored, load_arrays(checkpoint, "state.survey")[""]
        self._state = load_tree(checkpoint, self._first().eval_shape(), "state.learner.")
        self._normaliser = load_tree(checkpoint, self._normaliser, "policy.normaliser.")

    def advance(self, until: int, hurry: Hurry) -> Stretch:
        """Train for a short while, and not beyond the call that reaches `until` or the stage's end."""
        place, fault, figures = self.place, None, defaultdict[str, list[Any]](list)
        until, deadline = min(until, self._ends[place.stage]), time.monotonic() + STRETCH_SECONDS
        try:
            self._learn(figures, hurry)
            while place.step < until and (gain := self._next(hurry)):
                self._take(gain)
                for name, value in gain.metrics.items():
                    figures[f"train/{name}"].append(value)
                self._learn(figures, hurry)
                if time.monotonic() > deadline:
                    break
        except JigworkError as error:
            fault = error
        if self.is_at_end:
            self._abandon_calls()
        check_weights(self._state)
        known = {name: np.ma.masked_invalid(np.array(values, float)) for name, values in figures.items()}
        row: dict[str, Any] = {name: float(f"{x.mean():.6g}") for name, x in known.items() if x.count()}
        label: dict[str, Any] = {"stage": self._stages[place.stage].name} if self._is_recipe else {}
        return Stretch(place.step, label | row | pool_figures(self._venue.pool), fault)

    def hand_over(self, policy: Policy) -> None:
        """Begin the next stage that has any steps left, from `policy`."""
        place = self.place
        self._method.store = {}
        while self.is_at_end:
            place.stage += 1
        place.stage_step, place.rate_step, place.stage_calls = place.step, place.step, place.calls
        place.is_surveying = False
        # Evolution takes only the best action, and smaller weights would magnify its noise.
        if not isinstance(self._method, Evolution):
            policy = softened(policy, self._survey, self._config.learner_config.doubt)
        self._normaliser = policy.normaliser
        self._state = eqx.tree_at(self._method.learner.actor, self._first()(), policy.actor)

    def policy(self) -> Policy:
        return Policy(self._setting.encoder, self._method.learner.actor(self._state), self._normaliser)

    def save(self, path: Path, notes: dict[str, Any]) -> None:
        state = {"learner": self._state, "store": self._method.store, "survey": self._survey}
        save_tree(path, {"policy": self.policy(), "state": state}, notes | {"place": asdict(self.place)})

    @property
    def _method(self) -> Method:
        return self._methods[self.place.stage]

    @property
    def _only_surveys(self) -> bool:
        """Cloning the heuristic learns from the survey's demonstrations, and every other stage waits."""
        return self.place.is_surveying and getattr(self._stages[0].config, "source", None) != "teacher"

    def _make_method(self, number: int) -> Method:
        config, (name, _, own) = self._config, self._stages[number]
        setting = self._setting._replace(key=jax.random.fold_in(self._setting.key, number))
        if isinstance(own, CloningConfig):
            section = f"{config.learner}.{name}" if self._is_recipe else name
            teacher = load_teacher(own.teacher, section, config, self._task) if own.teacher else None
            return Imitation(own, setting, teacher)
        if isinstance(own, PpoConfig):
            return Exploration(own, setting)
        if isinstance(own, EsConfig):
            return Evolution(own, setting)
        raise InputError(
            f"the learner {name} cannot train {config.task}, whose decisions are scored only afterwards and "
            "have no next state; choose from: cloning, es, ppo, recipe"
        )

    def _first(self) -> Any:
        """The compiled function that gives the first state of the stage's learner."""
        learner, setting = self._method.learner, self._setting
        return jax.jit(lambda: learner.init(setting.key, setting.encoder.sizes), compiler_options=UNOPTIMISED)

    def _next(self, hurry: Hurry) -> Gain | None:
        """The result of the oldest call. What is asked for depends only on what has been taken, never on
        the clock, so a run repeats."""
        place, venue = self.place, self._venue
        pace = (place.step - place.stage_step) / max(place.calls - place.stage_calls, 1)
        needed = (self._ends[place.stage] - place.step) / pace if pace and not self._only_surveys else 0
        while len(self._calls) < min(max(needed, venue.width), QUEUED * venue.width):
            seed = self._first_seed + place.calls + len(self._calls)
            call: Callable[[], Gain] = partial(self._demonstrate, seed)
            if not self._only_surveys:
                call = self._method.call(venue.arena, self.policy(), seed, len(self._calls))
            self._calls.append(venue.threads.submit(call))
        return self._calls.popleft().result() if wait_for([self._calls[0]], hurry) else None

    def _demonstrate(self, seed: int) -> Gain:
        found = self._setting.checked(self._venue.arena.demonstrate(seed))
        return gain_of(some_of(found, np.arange(len(found.action)), SURVEY_ROWS, seed))

    def _take(self, gain: Gain) -> None:
        place, only_surveys = self.place, self._only_surveys
        place.step, place.calls = place.step + max(int(gain.steps), 1), place.calls + 1
        if not only_surveys:
            self._method.take(gain.arrays)
        if place.is_surveying:
            rows = np.random.default_rng(place.calls).permutation(gain.arrays["observation"])[:SURVEY_ROWS]
            self._survey = np.concatenate([self._survey, rows])
            if self._normaliser and len(rows):
                self._normaliser = measure(self._setting.encoder, self._survey)
            # Cloning has the second half of its stage to settle on a normaliser that no longer moves.
            limit = self._ends[0] / (10 if only_surveys else 2)
            place.is_surveying = place.calls < SURVEY_CALLS and (place.step < limit or not len(self._survey))
            if only_surveys and not place.is_surveying:
                self._abandon_calls()

    def _learn(self, figures: dict[str, list[Any]], hurry: Hurry) -> None:
        place, training, last = self.place, self._training, dict[str, Tree]()
        done, length = place.rate_step - place.stage_step, self._ends[place.stage] - place.stage_step
        rise = min(1.0, (place.step - place.stage_step + 1) / (training.warmup_steps + 1))
        rate = np.float32(rise * training.rate_scale(max(1 - done / max(length, 1), 0)))
        while self.has_work and not hurry():
            self._state, last = jax.block_until_ready(
                self._method.update(self._state, self._normaliser, rate)
            )
        if last and not self.has_work:
            place.rate_step = place.step
        for name, value in last.items():
            figures[f"learner/{name}"].append(float(value))

    def _abandon_calls(self) -> None:
        while self._calls:
            self._calls.pop().cancel()
