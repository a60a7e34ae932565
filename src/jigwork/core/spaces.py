"""What an environment shows and takes, as plain data, so that a run can be opened without its environment."""

import math
from dataclasses import dataclass, replace

OBSERVATION, MASK, ADVICE = "observation", "action_mask", "advice"
TRUTH = "truth"
"""A host environment's key for what only a simulator knows, in its observation and in a teacher's."""
SMALLEST_IMAGE = 16
"""Pixels along a side. A smaller grid is read as a vector."""


@dataclass(frozen=True)
class Space:
    """An array of numbers from `low` to `high`, each of which has one entry, or one for every number."""

    shape: tuple[int, ...]
    low: tuple[float, ...] = (-math.inf,)
    high: tuple[float, ...] = (math.inf,)
    dtype: str = "float32"
    """float32; uint8 for pixels; int32 for choices, whose order means nothing."""

    @staticmethod
    def choice(count: int) -> "Space":
        """One of 0 to count - 1."""
        return Space((), (0,), (count - 1,), "int32")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_choice(self) -> bool:
        return self.dtype == "int32"

    @property
    def counts(self) -> tuple[int, ...]:
        """How many values each choice has."""
        low, high = (bound * (self.size // len(bound)) for bound in (self.low, self.high))
        return tuple(round(last - first) + 1 for first, last in zip(low, high, strict=True))

    @property
    def image_axis(self) -> int | None:
        """The axis of an image's rows, which its columns follow; the others are channels or frames.

        A table of larger numbers than pixels is no image, so that each of its entries is normalised.
        """
        is_pixels = self.dtype == "uint8" or max(map(abs, self.low + self.high)) <= 255
        if self.is_choice or not is_pixels or not 2 <= len(self.shape) <= 4:
            return None
        sides = [min(pair) for pair in zip(self.shape, self.shape[1:], strict=False)]
        return sides.index(max(sides)) if max(sides) >= SMALLEST_IMAGE else None


@dataclass(frozen=True)
class Spaces:
    """An environment's observation and action."""

    observation: dict[str, Space]
    """By name: `observation` for one array, and `observation.KEY` for each entry of a dict or a tuple."""
    action: Space
    mask: str | None = None
    """The name of the flags for the allowed actions: one for each value of each choice, in a row."""
    rewards: int = 1

    @property
    def inputs(self) -> dict[str, Space]:
        """All that a policy is given."""
        flags = {self.mask: Space((sum(self.action.counts),), (0,), (1,), "bool")} if self.mask else {}
        return self.observation | flags

    def misfit(self, trained: "Spaces") -> str | None:
        """Why a policy for `trained` cannot act here, if so. Observed numbers may have other bounds."""
        was, now = (spaces.inputs | {"action": spaces.action} for spaces in (trained, self))
        for name in sorted(was.keys() | now.keys()):
            old, new = was.get(name), now.get(name)
            if old and new and name != "action" and not old.is_choice:
                new = replace(new, low=old.low, high=old.high)
            if old != new:
                return f"its {name} is {now.get(name)}, and the policy was made for {old}"
        return None
