"""What a task brings and what a learner offers. Every array function here is pure and handles one
environment; the loop adds the batch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np
    from jax import Array

Tree = Any
"""Arrays nested in named tuples and dicts."""


class Outcome(NamedTuple):
    """What a step led to. `metrics` describe the episode, and count only on its last step."""

    reward: Array
    terminated: Array
    truncated: Array
    metrics: dict[str, Array]


class CompiledEnv(Protocol):
    """A simulator in pure JAX. It never resets itself, so the final observation is always there to read."""

    @property
    def max_steps(self) -> int:
        """No episode is longer."""

    def reset(self, key: Array) -> Tree:
        """The first state of the episode that `key` decides."""

    def step(self, state: Any, action: Any) -> tuple[Tree, Outcome]:
        """Apply an action in the task's own units."""

    def observe(self, state: Any) -> Tree:
        """What the sensors give: all that a policy may see."""

    def truth(self, state: Any) -> Tree:
        """What only a simulator knows. Critics read it and encoders learn from it; no policy is given it."""


class Controller(Protocol):
    """A policy or a baseline: raw observation in, action in the task's own units out."""

    def start(self) -> Tree:
        """The memory at the start of an episode."""

    def __call__(self, memory: Any, observation: Any) -> tuple[Tree, Tree]:
        """The next memory, and the action."""


class Encoder(Protocol):
    """The task's half of a policy, an Equinox module. It turns observations into the features that a learner
    acts on, and the learner's action in [-1, 1] into the task's units. `loss` trains its weights, so features
    keep their meaning as it learns, and replay can hold them instead of observations."""

    @property
    def action_size(self) -> int: ...

    def start(self) -> Tree: ...

    def remember(self, memory: Any, observation: Any) -> Tree: ...

    def features(self, memory: Any) -> Tree: ...

    def command(self, memory: Any, features: Any, action: Array) -> tuple[Tree, Tree]: ...

    def loss(self, memory: Any, truth: Any) -> Array: ...


class Sizes(NamedTuple):
    """Lengths of the vectors that a learner works with."""

    features: int
    truth: int
    action: int


class Learner(Protocol):
    """An algorithm as pure functions over one state tree. It works on batches."""

    consumes: ClassVar[Literal["transitions", "sequences", "rollouts", "returns"]]

    @property
    def config(self) -> Any: ...

    def init(self, key: Array, sizes: Sizes) -> Tree: ...

    def act(self, state: Any, carry: Tree, features: Array, key: Array) -> tuple[Tree, Array]:
        """The next carry, and an exploring action."""

    def update(self, state: Any, batch: Any, key: Array, rate_scale: Array) -> tuple[Tree, dict[str, Array]]:
        """Learn from one batch, at `rate_scale` times the configured learning rate."""

    def actor(self, state: Any) -> Callable[[Array], Array]:
        """The module that maps features to the best action, for a policy."""


class Metric(NamedTuple):
    """One figure of an evaluation. It is a mean over the episodes in which it is not NaN."""

    name: str
    meaning: str
    is_rate: bool = False


class Contender(NamedTuple):
    """A controller and the environment it is judged in."""

    env: CompiledEnv
    controller: Controller


class Trial(NamedTuple):
    """How a contender did: every metric for every episode, and a way to run chosen episodes again."""

    episodes: Mapping[str, np.ndarray]
    replay: Callable[[np.ndarray], list[Tree]]
    """From episode numbers to the states of each, stacked along time."""


class Section(NamedTuple):
    """A task's part of a report. `markup` comes from `report.plots` or `report.animation`."""

    title: str
    caption: str
    markup: str


class Remark(NamedTuple):
    """A figure about the cases themselves, whoever is judged on them."""

    value: float
    sentence: str


class Task(Protocol):
    """A problem, built from its frozen config."""

    config_type: ClassVar[type]
    learner: ClassVar[str]
    """The default learner."""
    metrics: ClassVar[tuple[Metric, ...]]
    """The first is the headline: higher is better, and it picks the strongest baseline."""
    builtin: ClassVar[Path | None]
    """The run that `builtin:NAME` means."""

    def __init__(self, config: Any) -> None: ...

    @property
    def label(self) -> str:
        """A word for the cases that this config draws, fit for a file name."""

    def env(self, training: bool = False) -> CompiledEnv:
        """For `training` it may add easier episodes, which no policy is judged on."""

    def judging_env(self) -> CompiledEnv:
        """`env`, with whatever stands between a shipped policy and the world. `eval` runs in it."""

    def encoder(self, key: Array) -> Encoder: ...

    def example_observation(self) -> Tree:
        """An observation of the right shapes, made without a simulator."""

    def baselines(self) -> dict[str, Contender]: ...

    def check_policy(self, trained: Any) -> None:
        """Raise `InputError` unless a policy trained with the config `trained` can run here."""

    def remarks(self, training: bool = False) -> dict[str, Remark]:
        """What `train` and `eval` should say about the cases of `env(training)`, by name."""

    def keep_inputs(self, folder: Path) -> Any:
        """Copy the files that the config names into `folder`, and return a config that names the copies."""

    def sections(self, trials: Mapping[str, Trial]) -> list[Section]: ...

    def export_metadata(self) -> dict[str, Any]:
        """What a user of an exported policy must know."""
