"""A recipe's settings: several learners that improve one actor in turn."""

import math
from dataclasses import asdict, field
from itertools import accumulate
from typing import Any, ClassVar, Literal, NamedTuple

from jigwork.core.contracts import Learner
from jigwork.core.settings import (
    BatchSize,
    Count,
    File,
    Fraction,
    NonNegative,
    Positive,
    ReplaySize,
    Whole,
    settings,
)
from jigwork.learn.cloning_config import CloningConfig
from jigwork.learn.es_config import EsConfig, Population
from jigwork.learn.ppo_config import PpoBasis, PpoConfig, Rollout


class Stage(NamedTuple):
    name: str
    share: float
    config: Any
    """The settings of its learner."""


def stage_ends(stages: list[Stage], budget: int) -> list[int]:
    """The step at which each has used its share."""
    shares = list(accumulate(stage.share for stage in stages))
    return [math.ceil(budget * (share / shares[-1])) for share in shares]


@settings
class CopyingStage:
    """What the two stages of cloning have in common."""

    batch_size: BatchSize = 256
    """Decisions in an update."""
    most_rows: Count = 4096
    """A sample of so many decisions is taken from a case that gives more."""
    replay_size: ReplaySize = 1 << 16
    """Decisions that replay holds."""


@settings
class CloneStage(CopyingStage):
    """Copies the task's heuristic."""

    share: NonNegative = 0.1
    """Of the budget, relative to the other stages'. 0 skips the stage."""
    teacher: File | None = None
    """A run folder of the same task, to copy in the heuristic's place."""
    teacher_share: Fraction = 0.5
    """Of the steps, those that the teacher takes. It labels them all. Not for an episodic task."""
    learning_rate: Positive = 3e-3
    """Adam's, at the start of the stage."""
    reuse: Positive = 16.0
    """How often a decision is learned from, on average."""


@settings
class PpoStage(PpoBasis):
    """Improves the policy by PPO, from the reward of each decision."""

    share: NonNegative = 0.2
    """Of the budget, relative to the other stages'. 0 skips the stage."""
    learning_rate: Positive = 5e-4
    """Adam's, at the start of the stage."""
    rollout: Rollout = 8192
    """Decisions in a rollout."""
    batch_size: BatchSize = 512
    """Decisions in an update."""
    epochs: Count = 4
    """How often a decision is learned from, on average."""
    entropy: NonNegative = 0.002
    """The weight of entropy."""
    deviation: Positive = 0.1
    """Of a continuous action at the start of the stage, where its range is -1 to 1; it is then learned."""
    critic_share: Fraction = 0.1
    """Of a stage that inherits its actor, the first part, in which only the critic learns. Not for an
    episodic task."""


@settings
class EsStage:
    """Improves the policy by evolution strategies, from the return of whole cases."""

    share: NonNegative = 0.2
    """Of the budget, relative to the other stages'. 0 skips the stage."""
    population: Population = 32
    """Members of a generation. Each pair of them plays one case."""
    deviation: Positive = 0.02
    """Of the noise on each weight."""
    learning_rate: Positive = 0.005
    """Adam's, at the start of the stage."""


@settings
class ImitateStage(CopyingStage):
    """Copies the better decisions that a search around the policy finds."""

    share: NonNegative = 0.5
    """Of the budget, relative to the other stages'. 0 skips the stage."""
    learning_rate: Positive = 1e-3
    """Adam's, at the start of the stage."""
    weight_decay: NonNegative = 0.0
    """AdamW's. It keeps a policy from learning noisy labels by heart."""
    reuse: Positive = 32.0
    """How often a decision is learned from, on average."""
    fewest_rows: Whole = 2000
    """Learning waits until replay holds so many decisions."""


@settings
class RecipeConfig:
    """Several learners in turn. Each starts from the best policy so far."""

    loop: ClassVar[dict[str, Any]] = {"steps": 5_000_000, "validate_every": 500_000}

    stages: tuple[Literal["clone", "ppo", "es", "imitate"], ...] = ("clone", "ppo", "es", "imitate")
    """Their order. One named twice has its share each time. `es` and `imitate` need an episodic task."""
    layers: tuple[Count, ...] = (64, 64)
    """Widths of the actor's hidden layers."""
    doubt: Fraction = 0.05
    """In an episodic task, the logits that `ppo` and `imitate` inherit are scaled down, until other actions
    than the best have this much probability on average. No decision changes by it."""
    clone: CloneStage = field(default_factory=CloneStage)
    ppo: PpoStage = field(default_factory=PpoStage)
    es: EsStage = field(default_factory=EsStage)
    imitate: ImitateStage = field(default_factory=ImitateStage)

    def __post_init__(self) -> None:
        if not any(getattr(self, name).share for name in self.stages):
            raise ValueError("no stage has any of the budget; give one of `stages` a share above 0")

    def plan(self) -> list[Stage]:
        """The stages that are not skipped, in order."""
        own = {name: asdict(getattr(self, name)) for name in ("clone", "ppo", "es", "imitate")}
        shares = {name: values.pop("share") for name, values in own.items()}
        learners = {
            "clone": CloningConfig(layers=self.layers, **own["clone"]),
            "ppo": PpoConfig(actor_layers=self.layers, **own["ppo"]),
            "es": EsConfig(layers=self.layers, **own["es"]),
            "imitate": CloningConfig(layers=self.layers, source="search", **own["imitate"]),
        }
        return [Stage(name, shares[name], learners[name]) for name in self.stages if shares[name]]

    def build(self) -> Learner:
        """The first stage's learner, whose actor has the shape of every other's."""
        return self.plan()[0].config.build()
