"""PPO's settings, apart from the algorithm so that `--help` needs no JAX."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from jigwork.core.contracts import Learner
from jigwork.core.settings import BatchSize, Count, Fraction, NonNegative, Positive, settings

Rollout = Annotated[int, Field(strict=True, gt=1, le=1 << 20)]


@settings
class PpoBasis:
    """The settings that are the same in a recipe's stage, defaults included."""

    clip: Positive = 0.2
    """How far from 1 the ratio of probabilities may go and still be rewarded."""
    most_divergence: Positive = 0.03
    """In nats, from the policy at the start of a rollout's updates. Beyond it, updates only pull back."""
    discount: Fraction = 0.997
    """For each step."""
    trace: Fraction = 0.95
    """The lambda of generalised advantage estimation."""
    critic_layers: tuple[Count, ...] = (64, 64)
    """Widths of the hidden layers."""


@settings
class PpoConfig(PpoBasis):
    """Proximal policy optimisation. A rollout is `training.round` steps of each of `training.envs`."""

    loop: ClassVar[dict[str, Any]] = {"round": 32}

    learning_rate: Positive = 2e-3
    """Adam's, at the start."""
    batch_size: BatchSize = 128
    """Steps in an update."""
    epochs: Count = 8
    """How often a step is learned from, on average."""
    entropy: NonNegative = 0.01
    """The weight of entropy."""
    deviation: Positive = 0.5
    """Of a continuous action at the start, where its range is -1 to 1; it is then learned."""
    critic_share: Fraction = 0.0
    """Of the budget, the first part, in which only the critic learns. Not for an episodic task."""
    actor_layers: tuple[Count, ...] = (64, 64)
    """Widths of the hidden layers."""
    rollout: Rollout = 2048
    """For an episodic task, the decisions in a rollout. Each is an episode of its own."""

    def build(self) -> Learner:
        from jigwork.learn.ppo import Ppo

        return Ppo(self)
