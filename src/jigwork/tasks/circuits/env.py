"""The game of PrefixRL (Roy et al., 2021): add and delete the nodes of a prefix graph, one at a step."""

from collections import deque
from typing import Any

import gymnasium
import numpy as np

from jigwork.core.spaces import MASK, OBSERVATION, Space, Spaces
from jigwork.tasks.circuits import graphs, planes
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.training.host.sheet import JOBS

WEIGHTS = (0.2, 0.35, 0.5, 0.7, 0.9)
"""An episode has one of these trade-offs. With so few, a graph that is met again is often in the cache."""
STARTS = ("ripple", "Sklansky")
MOVES = (graphs.add, graphs.delete)
STEPS_A_COLUMN = 4
"""An episode's length. A good graph can be a move for each column away, and not every move leads there."""
REST = 4
"""A cell that was changed is masked for so many steps. Otherwise a greedy policy that has found a good
graph spends the rest of its episode making and undoing one move."""


def spaces(config: CircuitsConfig) -> Spaces:
    """Those of `PrefixEnv`."""
    n = config.columns
    grid = Space((n, n, planes.COUNT + planes.times(config).shape[-1]), (0,), (255,), "uint8")
    return Spaces({OBSERVATION: grid}, Space.choice(n * n * len(MOVES)), MASK, rewards=2)


class PrefixEnv(gymnasium.Env):
    """An action numbers (msb, lsb, move). Rewards are left to the pool: see `agent.gains`."""

    def __init__(self, config: CircuitsConfig) -> None:
        self._shape = (config.columns, config.columns, len(MOVES))
        self._starts = [graphs.CLASSICS[name](config.columns) for name in STARTS]
        self._resting: deque[tuple[int, int]] = deque(maxlen=REST)
        self._times, own = planes.times(config), spaces(config)
        self.observation_space = gymnasium.spaces.Box(0, 255, own.observation[OBSERVATION].shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(own.action.counts[0])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.graph = self._starts[self.np_random.integers(len(STARTS))]
        self.weight = WEIGHTS[self.np_random.integers(len(WEIGHTS))]
        self._left = STEPS_A_COLUMN * len(self.graph)
        self._resting.clear()
        return self._show()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        msb, lsb, move = map(int, np.unravel_index(action, self._shape))
        before, self.graph, self._left = self.graph, MOVES[move](self.graph, msb, lsb), self._left - 1
        self._resting.append((msb, lsb))
        seen, info = self._show()
        jobs = [(before, self.weight), (self.graph, self.weight)]
        return seen, 0.0, False, self._left == 0, info | {JOBS: jobs}

    def _show(self) -> tuple[planes.Planes, dict[str, Any]]:
        mask = np.stack([graphs.addable(self.graph), graphs.deletable(self.graph)], axis=-1)
        rested = mask.copy()
        for cell in self._resting:
            rested[cell] = False
        seen = np.concatenate([planes.draw(self.graph, self.weight), self._times], axis=-1)
        return seen, {MASK: (rested if rested.any() else mask).ravel()}
