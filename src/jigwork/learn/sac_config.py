"""SAC's settings, apart from the algorithm so that `--help` needs no JAX."""

from typing import Annotated

from pydantic import Field

from jigwork.core.contracts import Learner
from jigwork.core.settings import Count, Fraction, Positive, Real, settings


@settings
class SacConfig:
    """Soft actor-critic."""

    learning_rate: Positive = 4e-3
    """Adam's, at the start."""
    batch_size: Annotated[int, Field(strict=True, gt=0, le=65536)] = 256
    """Transitions in an update."""
    discount: Fraction = 0.98
    """For each step."""
    n_step: Annotated[int, Field(strict=True, gt=0, le=32)] = 5
    """Steps of reward before the critics' estimate takes over."""
    target_rate: Fraction = 0.06
    """How far the target critics move to the critics in an update."""
    actor_layers: tuple[Count, ...] = (64, 64)
    """Widths of the hidden layers."""
    critic_layers: tuple[Count, ...] = (64, 64)
    """Widths of the hidden layers."""
    temperature: Positive = 0.05
    """The weight of entropy at the start; it is then tuned."""
    target_entropy: Real = -1.0
    """What the temperature is tuned to, in nats for each dimension of the action."""
    replay_size: Annotated[int, Field(strict=True, gt=0, le=1 << 26)] = 1 << 17
    """Steps that replay holds."""

    def build(self) -> Learner:
        from jigwork.learn.sac import Sac

        return Sac(self)
