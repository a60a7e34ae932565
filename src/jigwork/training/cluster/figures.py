"""The cluster's part of a row of metrics."""

from collections import defaultdict
from statistics import fmean


class Figures:
    """`levels` stand until they are changed. Samples are averaged over a stretch."""

    def __init__(self) -> None:
        self.levels: dict[str, int] = defaultdict(int, lost=0)
        self._samples: dict[str, list[float]] = defaultdict(list)

    def sample(self, name: str, value: float) -> None:
        self._samples[name].append(value)

    def row(self) -> dict[str, float]:
        samples, self._samples = self._samples, defaultdict(list)
        means = {name: round(fmean(values), 3) for name, values in samples.items()}
        most = {"most_staleness": max(samples["staleness"])} if "staleness" in samples else {}
        return {f"cluster/{name}": value for name, value in {**self.levels, **means, **most}.items()}
