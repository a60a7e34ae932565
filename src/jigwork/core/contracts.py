"""What a task brings and what a learner offers. Every array function here is pure and handles one
environment; the loop adds the batch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol, TypeGuard

from jigwork.core.episodic import EpisodicEnv

if TYPE_CHECKING:
    import numpy as np
    from jax import Array

    from jigwork.core.config import RunConfig
    from jigwork.core.runs import Run
    from jigwork.core.spaces import Spaces

Tree = Any
"""Arrays nested in named tuples and dicts."""


class Outcome(NamedTuple):
    """What a step led to. `metrics` describe the episode, and count only on its last step."""

    reward: Array
    """A number, or one for each of the task's `reward_weights` if it has several."""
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
        return ()


class PlainEnv(CompiledEnv, Protocol):
    """A compiled environment whose observation and action are plain arrays, as Gymnasium's are."""

    @property
    def spaces(self) -> Spaces: ...


class SlowReward(NamedTuple):
    """The part of a step's reward that the pool works out, from the contents in `info["reward_jobs"]`."""

    name: str
    version: str
    """Results of another version are not taken from the cache."""
    measure: Callable[[Any], float | Sequence[float]]
    """From one content to its metrics."""
    derive: Callable[[list[tuple[float, ...]]], Any]
    """From the metrics of a step's contents to what is added to its reward."""


@dataclass(frozen=True)
class HostEnv:
    """A Gymnasium `Env` or `VectorEnv`. It runs in processes of its own, so that it cannot hang ours."""

    name: str
    make: Callable[..., Any]
    timeout: float = 60.0
    """Seconds for one step, or one reset, of all the environments in a process."""
    max_steps: int = 30_000
    """Where episodes are cut off, unless the environment is registered with a limit of its own."""
    processes: int | None = None
    """None leaves one core to the learner, and gives a process four environments at least."""
    heuristic: Callable[[Any, Any, Any], Any] | None = None
    """From the environment, an observation and its mask to the action that `Advised` takes."""
    slow_reward: SlowReward | None = None
    spaces: Spaces | None = None
    """What the policy expects. None until the environment has been asked."""
    spare: list[Any] = field(default_factory=list, compare=False, repr=False)
    """The process that was asked for the spaces, until it is put to work."""
    lanes: int | None = None
    """If set, `make(count)` gives one `VectorEnv` of that size, which takes a seed for each lane. It is the
    count for validation and evaluation, whose resets have the options `once` (start no second episode) and
    `playing` (a flag for each lane; the others may stand still)."""
    metrics: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False)
    """The shape of each figure in the `info` of an episode's last step. One that is missing there is NaN."""
    truth: int = 0
    """The length of a vector `truth` in the observation's `Dict`, which `spaces` leaves out. Critics and the
    task's teacher read it; no policy is given it."""

    def portable(self) -> HostEnv:
        """For a worker, which only asks whether there is a slow reward, and need not import it."""
        reward = self.slow_reward and self.slow_reward._replace(measure=len, derive=len)
        return replace(self, spare=[], slow_reward=reward)


Env = CompiledEnv | HostEnv | EpisodicEnv


def is_plain(env: object) -> TypeGuard[PlainEnv]:
    return hasattr(env, "spaces") and not isinstance(env, HostEnv)


class Controller(Protocol):
    """A policy or a baseline: raw observation in, action in the task's own units out."""

    def start(self) -> Tree:
        """The memory at the start of an episode."""

    def __call__(self, memory: Any, observation: Any) -> tuple[Tree, Tree]:
        """The next memory, and the action."""


class Inputs(NamedTuple):
    """What a learner is shown at one step. Parts that a task lacks are None."""

    features: Array | None
    truth: Array | None = None
    images: tuple[Array, ...] = ()
    """Each [rows, columns, channels], from `networks.patches`: bytes, or floats of about 0 to 1."""
    mask: Array | None = None
    """[action, choices]: the values that each entry of the action may take."""
    advice: Array | None = None
    """What the teacher would do."""


class Sizes(NamedTuple):
    """The shapes of `Inputs` and of a learner's action."""

    features: int
    truth: int
    action: int
    choices: int = 0
    """Each entry of the action is a whole number below this; if it is 0, a number in [-1, 1]."""
    images: tuple[tuple[int, int, int], ...] = ()
    flags: int = 0
    """So many features at the end are 0 or 1, and are not normalised."""
    reward_weights: tuple[float, ...] = (1.0,)
    is_grid: bool = False
    """Whether the only input is an image, and the action picks one of its cells and what to do there."""
    is_ranking: bool = False
    """Whether the features are [choices, features], and one network scores each row."""


class Encoder(Protocol):
    """The task's half of a policy, an Equinox module. It turns observations into the features that a learner
    acts on, and the learner's action into the task's units. If it has weights, its `loss(memory, truth)`
    trains them, so features keep their meaning as it learns, and replay can hold them."""

    @property
    def sizes(self) -> Sizes:
        """Its `truth` and `reward_weights` are filled in later."""

    def start(self) -> Tree: ...

    def remember(self, memory: Any, observation: Any) -> Tree: ...

    def features(self, memory: Any) -> Tree:
        """`Inputs`, or any other tree, whose numbers then make one vector."""

    def command(self, memory: Any, features: Any, action: Array) -> tuple[Tree, Tree]: ...

    def label(self, command: Any) -> Array:
        """The learner's action that comes nearest to one in the task's units; for cloning."""


Diet = Literal["transitions", "demonstrations", "rollouts", "returns"]


class Learner(Protocol):
    """An algorithm as pure functions over one state tree. It works on batches."""

    consumes: ClassVar[Diet]
    """Samples from replay, without or with a teacher's advice; a round's steps; or episodes' returns."""
    separates_rewards: ClassVar[bool]
    """Whether it is given each of several rewards, or their weighted sum."""

    @property
    def config(self) -> Any: ...

    def init(self, key: Array, sizes: Sizes) -> Tree: ...

    def act(
        self, actor: Any, carry: Tree, inputs: Inputs, key: Array, step: Array
    ) -> tuple[Tree, Array, Tree]:
        """The next carry, an exploring action that the mask allows, and a note that is kept with the step.

        The carry is empty, unless a method `first_carry(actor)` gives that of a new episode.
        """

    def update(self, state: Any, batch: Any, key: Array, rate_scale: Array) -> tuple[Tree, dict[str, Array]]:
        """Learn from one batch, at `rate_scale` times the configured learning rate."""

    def actor(self, state: Any) -> Callable[[Inputs], Array]:
        """The module that maps inputs to the best action. It is all that `act` and a policy need."""


class Metric(NamedTuple):
    """One figure of an evaluation. It is a mean over the episodes in which it is not NaN."""

    name: str
    meaning: str
    is_rate: bool = False
    is_saving: bool = False
    """Whether it is the share by which something shrank. Its mean is then 1 - geomean(1 - x)."""
    is_total: bool = False
    """Whether it is summed over an evaluation's cases, in place of a mean."""


class Contender(NamedTuple):
    """A controller and the environment it is judged in."""

    env: Env
    controller: Controller


class Recording(NamedTuple):
    """All that it takes to play an episode of a host environment again."""

    seed: int
    actions: np.ndarray
    """Along time, in the task's own units."""


class Trial(NamedTuple):
    """How a contender did: every metric for every episode, and a way to run chosen episodes again."""

    episodes: Mapping[str, np.ndarray]
    replay: Callable[[np.ndarray], list[Tree]]
    """From episode numbers to the states of each, stacked along time, for a compiled environment; or to a
    `Recording` of each, for a host environment with `lanes`. Any other gives none."""


class Section(NamedTuple):
    """A task's part of a report. `markup` comes from `report.plots` or `report.animation`."""

    title: str
    caption: str
    markup: str


class Remark(NamedTuple):
    """A figure about the cases themselves, whoever is judged on them."""

    value: float
    sentence: str


class Saved(NamedTuple):
    """A search's designs, and all that it needs to go on."""

    arrays: dict[str, np.ndarray]
    notes: dict[str, Any]
    """Fit for JSON."""


class Search(Protocol):
    """Work that improves designs where a learner improves weights. Building one starts no work."""

    def start(self, saved: Saved | None) -> None:
        """Go on from a checkpoint, or from the beginning."""

    def advance(self, until: int, hurry: Callable[[], bool]) -> tuple[int, dict[str, float]]:
        """Work for a short while towards the step `until`: the step reached, and figures for the history.

        It may overshoot a little. It gives `until` at once if nothing better can be found.
        """

    def witness(self, content: Any, metrics: tuple[float, ...]) -> None:
        """Take note of a learner's job that the pool has evaluated. Any thread may call this."""

    def save(self) -> Saved: ...

    def close(self) -> None: ...


class Verdict(NamedTuple):
    """How a run's designs stand against their rivals."""

    designs: int
    """How many were judged."""
    figures: dict[str, dict[str, float]]
    """The metrics that apply to each contender. The designs come first, under the name "policy"."""
    remarks: dict[str, Remark]
    sections: Callable[[], list[Section]]


SEARCH = "search/"
"""In a run's history, it precedes the name of each figure of the search."""
RETURN = Metric("return", "the sum of an episode's rewards")


class Task(Protocol):
    """A problem, built from its frozen config. A subclass inherits every part that has a default here."""

    config_type: ClassVar[type]
    builtin: ClassVar[Path | None] = None
    """The run that `builtin:NAME` means."""
    argument: ClassVar[str | None] = None
    """For a task that is called `NAME:ARGUMENT`, an example of the latter. It is built with that too."""
    episodes: ClassVar[int] = 1000
    """In an evaluation, by default."""
    has_designs: ClassVar[bool] = False
    """Whether it gives `search` and `judge`. Its `metrics` are then those of designs, and a policy is only a
    means of finding some, validated by its return."""
    config: Any

    def __init__(self, config: Any) -> None:
        self.config = config

    def env(self, training: bool = False) -> Env:
        """For `training` it may add easier episodes, which no policy is judged on."""

    def encoder(self, key: Array) -> Encoder: ...

    def example_observation(self) -> Tree:
        """An observation of the right shapes, made without a simulator."""

    def baselines(self) -> dict[str, Contender]:
        """An episodic environment names its own, and this is then never called."""
        raise NotImplementedError

    def search(self, config: RunConfig, cache: Path | None) -> Search:
        """It raises `InputError` for settings that it cannot work with. `cache` is for a pool's results."""
        raise NotImplementedError

    def judge(self, saved: Saved, run: Run) -> Verdict:
        """The designs that the search saved, beside their rivals."""
        raise NotImplementedError

    def teacher(self) -> Controller:
        """Whom cloning copies; by default the last baseline."""
        return list(self.baselines().values())[-1].controller

    @property
    def learner(self) -> str:
        """The default learner."""
        return "ppo"

    def defaults(self, learner: str) -> dict[str, dict[str, Any]]:
        """Where its settings differ from the learner's own, as a config file would give them."""
        return {}

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The first is the headline: higher is better, and it picks the strongest baseline."""
        return (RETURN,)

    @property
    def reward_weights(self) -> tuple[float, ...]:
        """One for each reward. A return is their weighted sum."""
        return (1.0,)

    @property
    def label(self) -> str:
        """A word for the cases that this config draws, fit for a file name."""
        return "default"

    def judging_env(self) -> Env:
        """`env`, with whatever stands between a shipped policy and the world. `eval` runs in it."""
        return self.env()

    def plain_env(self) -> Env:
        """`env` as other libraries get it. `jigwork.envs` can offer it to them if it is a `PlainEnv`."""
        return self.env()

    def check_policy(self, trained: Any) -> None:
        """Raise `InputError` unless a policy or designs made with the config `trained` can serve here."""
        return

    def remarks(self, training: bool = False) -> dict[str, Remark]:
        """What `train` and `eval` should say about the cases of `env(training)`, by name."""
        return {}

    def keep_inputs(self, folder: Path) -> Any:
        """Copy the files that the config names into `folder`, and return a config that names the copies."""
        return self.config

    def signature(self) -> dict[str, Any]:
        """Whatever decides the policy's shapes and is not in the config. The run keeps it."""
        return {}

    def adopt(self, signature: dict[str, Any]) -> None:
        """Take the `signature` that a policy was trained with."""
        return

    def sections(self, trials: Mapping[str, Trial]) -> list[Section]:
        return []

    def export_metadata(self) -> dict[str, Any]:
        """What a user of an exported policy must know."""
        return {}
