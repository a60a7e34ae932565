"""Who races us on each environment: for each library, the quickest that `survey` found."""

from typing import Any, NamedTuple

from benchmarks.gym.settings import LIBRARIES
from benchmarks.harness import measure

PATIENCE = 900.0
"""Seconds after which a peer is stopped though it has no time to beat."""


class Entrant(NamedTuple):
    """`settings` is a name in `SETTINGS`."""

    library: str
    settings: str
    torch_threads: int = 1

    def __str__(self) -> str:
        return f"{LIBRARIES[self.library]} ({self.settings})"

    def train(self, goal: str, limit: float, seed: int) -> dict[str, Any]:
        return measure("gym.train_peer", goal, *self, limit, seed, peer=True)


def time_of(run: dict[str, Any]) -> str:
    return f"{'' if run['reached'] else 'over '}{run['seconds']:.1f}"


QUICKEST = {
    "cartpole": (Entrant("sb3", "a2c"), Entrant("sbx", "ppo")),
    "pendulum": (Entrant("sb3", "ppo"), Entrant("sbx", "ppo")),
    "lunarlander": (Entrant("sbx", "ppo"), Entrant("sb3", "ppo")),
    "halfcheetah": (Entrant("sb3", "ppo"), Entrant("sbx", "ppo")),
}
"""The likely winner is first, because the second is cut off at its time. SB3-Contrib is only surveyed."""
