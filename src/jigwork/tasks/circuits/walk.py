"""Annealing with only the agent's actions and rewards: add or delete a node, then synthesise the graph."""

from collections.abc import Callable, Sequence

import numpy as np

from jigwork.core.contracts import Saved
from jigwork.tasks.circuits import graphs
from jigwork.tasks.circuits.designs import Design, Graph, restore, store
from jigwork.tasks.circuits.env import MOVES, WEIGHTS

Point = tuple[Graph, float]
"""A graph and a weight."""
Results = list[tuple[float, ...] | None]
"""The area and delay of each point, or None where that failed."""

HOT, COLD = 0.08, 0.01
"""In the cost, times the columns. A node is worth about 0.15."""
FIRST_COOLING = 4
"""Rounds for each column. Each cooling takes twice as long as the one before."""


class Walk:
    """A chain from each start for each weight. A round moves each of them once."""

    def __init__(self, starts: Sequence[Graph], seed: int) -> None:
        self._weights = [weight for weight in WEIGHTS for _ in starts]
        self._chains = [Design(graph, 0.0, 0.0, "") for _ in WEIGHTS for graph in starts]
        self._seed, self._rounds = seed, 0

    @property
    def evaluations(self) -> int:
        return self._rounds * len(self._chains)

    def round(self, measure: Callable[[Sequence[Point]], Results | None]) -> None:
        """Nothing changes if `measure` is hurried, and gives None."""
        random, temperature = np.random.default_rng([self._seed, self._rounds]), self._temperature()
        tried = [_neighbour(chain.graph, random) if chain.area else chain.graph for chain in self._chains]
        results = measure(list(zip(tried, self._weights, strict=True)))
        if results is None:
            return
        for i, (graph, weight, result) in enumerate(zip(tried, self._weights, results, strict=True)):
            if result:
                old, (area, delay) = self._chains[i], result
                new, allowance = Design(graph, area, delay, ""), temperature * random.exponential()
                if not old.area or new.cost(weight) <= old.cost(weight) + allowance:
                    self._chains[i] = new
        self._rounds += 1

    def save(self, saved: Saved) -> None:
        store(saved, "chains", self._chains, None)
        saved.notes["rounds"] = self._rounds

    def restore(self, saved: Saved) -> None:
        self._chains = restore(saved, "chains", None)
        self._rounds = saved.notes["rounds"]

    def _temperature(self) -> float:
        columns = len(self._chains[0].graph)
        done, length = self._rounds, FIRST_COOLING * columns
        while done >= length:
            done, length = done - length, 2 * length
        return HOT * (COLD / HOT) ** (done / length) / columns


def _neighbour(graph: Graph, random: np.random.Generator) -> Graph:
    """Adding and deleting are equally likely, though there are far more nodes to add."""
    masks = graphs.addable(graph), graphs.deletable(graph)
    choices = [(move, np.argwhere(mask)) for move, mask in zip(MOVES, masks, strict=True) if mask.any()]
    move, cells = choices[random.integers(len(choices))]
    return move(graph, *map(int, cells[random.integers(len(cells))]))
