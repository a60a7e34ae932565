"""DQN's settings, apart from the algorithm so that `--help` needs no JAX."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from jigwork.core.contracts import Learner
from jigwork.core.settings import BatchSize, Count, Fraction, Lookahead, Positive, ReplaySize, settings


@settings
class DqnConfig:
    """Double DQN, for discrete actions."""

    loop: ClassVar[dict[str, Any]] = {"steps": 300_000, "updates": 4}

    learning_rate: Positive = 1e-3
    """Adam's, at the start."""
    batch_size: BatchSize = 128
    """Transitions in an update."""
    discount: Fraction = 0.99
    """For each step."""
    n_step: Lookahead = 3
    """Steps of reward before the target network's estimate takes over."""
    target_rate: Fraction = 0.02
    """How far the target network moves to the online one in an update."""
    layers: tuple[Count, ...] = (128, 128)
    """Widths of the hidden layers."""
    blocks: Annotated[int, Field(strict=True, gt=0, le=256)] = 1
    """In place of those, where the action picks a cell of a grid: residual blocks of two convolutions."""
    channels: Annotated[int, Field(strict=True, gt=0, le=4096)] = 16
    """Of each of those convolutions."""
    kernel: Literal[1, 3, 5, 7] = 1
    """Their side. Whatever it is, a block also reads the means of a cell's row and column."""
    exploration: Fraction = 0.05
    """The least chance of a random action in training."""
    exploration_steps: Count = 10_000
    """Steps over which that chance would fall from 1 to 0."""
    replay_size: ReplaySize = 1 << 17
    """Steps that replay holds."""

    def build(self) -> Learner:
        from jigwork.learn.dqn import Dqn

        return Dqn(self)
