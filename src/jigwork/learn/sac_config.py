"""SAC's settings, apart from the algorithm so that `--help` needs no JAX."""

from typing import Any, ClassVar

from jigwork.core.contracts import Learner
from jigwork.core.settings import (
    BatchSize,
    Count,
    Fraction,
    Lookahead,
    Positive,
    Real,
    ReplaySize,
    Whole,
    settings,
)


@settings
class SacConfig:
    """Soft actor-critic."""

    loop: ClassVar[dict[str, Any]] = {"steps": 500_000, "envs": 8, "updates": 2}

    learning_rate: Positive = 3e-3
    """Adam's, at the start."""
    batch_size: BatchSize = 128
    """Transitions in an update."""
    discount: Fraction = 0.99
    """For each step."""
    n_step: Lookahead = 3
    """Steps of reward before the critics' estimate takes over."""
    target_rate: Fraction = 0.03
    """How far the target critics move to the critics in an update."""
    actor_layers: tuple[Count, ...] = (64, 64)
    """Widths of the hidden layers."""
    critic_layers: tuple[Count, ...] = (64, 64)
    """Widths of the hidden layers."""
    temperature: Positive = 0.05
    """The weight of entropy at the start; it is then tuned."""
    target_entropy: Real = -1.0
    """What the temperature is tuned to, in nats for each dimension of the action."""
    noise_memory: tuple[Count, ...] = (1, 1, 1, 16)
    """Steps for which the exploring noise lasts, for each environment in turn; with none, one step."""
    exploration_steps: Whole = 20_000
    """Steps over which a floor under the exploring noise falls from 1 to 0."""
    replay_size: ReplaySize = 1 << 18
    """Steps that replay holds."""

    def build(self) -> Learner:
        from jigwork.learn.sac import Sac

        return Sac(self)
