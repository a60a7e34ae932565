"""The game of PrefixRL (Roy et al., 2021): add and delete the nodes of a prefix graph, one at a step."""

from typing import Any

import gymnasium
import numpy as np
from jaxtyping import UInt8

from jigwork.core.spaces import MASK, OBSERVATION, Space, Spaces
from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.config import CircuitsConfig
from jigwork.training.host.sheet import JOBS

WEIGHTS = (0.15, 0.3, 0.45, 0.6, 0.8)
"""An episode has one of these trade-offs. With so few, a graph that is met again is often in the cache."""
STARTS = ("ripple", "Sklansky")
MOVES = (graphs.add, graphs.delete)
PLANES = 5


def spaces(config: CircuitsConfig) -> Spaces:
    """Those of `PrefixEnv`."""
    n = config.columns
    grid = Space((n, n, PLANES), (0,), (255,), "uint8")
    return Spaces({OBSERVATION: grid}, Space.choice(n * n * len(MOVES)), MASK, rewards=2)


class PrefixEnv(gymnasium.Env):
    """An action numbers (msb, lsb, move). Rewards are left to the pool: see `agent.gains`."""

    def __init__(self, config: CircuitsConfig) -> None:
        self._shape = (config.columns, config.columns, len(MOVES))
        self._starts = [graphs.CLASSICS[name](config.columns) for name in STARTS]
        own = spaces(config)
        self.observation_space = gymnasium.spaces.Box(0, 255, own.observation[OBSERVATION].shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(own.action.counts[0])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.graph = self._starts[self.np_random.integers(len(STARTS))]
        self.weight, self._left = WEIGHTS[self.np_random.integers(len(WEIGHTS))], len(self.graph)
        return self._show()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        msb, lsb, move = map(int, np.unravel_index(action, self._shape))
        before, self.graph, self._left = self.graph, MOVES[move](self.graph, msb, lsb), self._left - 1
        planes, info = self._show()
        jobs = [(before, self.weight), (self.graph, self.weight)]
        return planes, 0.0, False, self._left == 0, info | {JOBS: jobs}

    def _show(self) -> tuple[UInt8[np.ndarray, "columns columns planes"], dict[str, Any]]:
        graph = self.graph
        mask = np.stack([graphs.addable(graph), graphs.deletable(graph)], axis=-1)
        planes = [
            graph > 0,
            mask[..., 1],
            graphs.levels(graph) / len(graph),
            graphs.fanouts(graph) / len(graph),
        ]
        planes.append(np.full(graph.shape, self.weight))
        return (255 * np.stack(planes, axis=-1)).astype(np.uint8), {MASK: mask.ravel()}
