"""Means with 95% confidence intervals."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit


class Estimate(NamedTuple):
    """None where there are too few episodes to say."""

    mean: float | None
    low: float | None
    high: float | None


def estimate(values: np.ndarray, is_rate: bool) -> Estimate:
    """The mean of the values that are not NaN: Clopper-Pearson's interval for a rate, Student's otherwise."""
    values = values[~np.isnan(values)].astype(np.float64)
    count = len(values)
    if count == 0:
        return Estimate(None, None, None)
    mean, hits = float(values.mean()), round(values.sum())
    if is_rate:
        low = betaincinv(hits, count - hits + 1, 0.025) if hits else 0
        high = betaincinv(hits + 1, count - hits, 0.975) if hits < count else 1
        return Estimate(mean, float(low), float(high))
    if count == 1:
        return Estimate(mean, None, None)
    half = float(stdtrit(count - 1, 0.975) * values.std(ddof=1)) / math.sqrt(count)
    return Estimate(mean, mean - half, mean + half)


def across_runs(values: np.ndarray, is_rate: bool) -> Estimate:
    """For values [runs, episodes]: the interval across the runs' means, or across one run's episodes."""
    if len(values) == 1:
        return estimate(values[0], is_rate)
    found = estimate(_units(values), False)
    return _within(found, 0, 1) if is_rate else found


def difference(values: np.ndarray, reference: np.ndarray, is_rate: bool) -> Estimate:
    """The mean of `values` less that of `reference`, both [runs, episodes] of the same episodes.

    Two single runs are paired by episode. Otherwise the interval is Welch's, between the samples that
    `across_runs` takes.
    """
    if len(values) == len(reference) == 1:
        gaps = _units(values.astype(np.float64) - reference)
        found = _paired_rates(gaps) if is_rate and len(gaps) else estimate(gaps, False)
    else:
        found = _welch(_units(values), _units(reference))
    return _within(found, -1, 1) if is_rate else found


def format_estimate(found: Estimate, is_rate: bool, sign: str = "") -> tuple[str, str]:
    """The mean and its interval, as text for a table. A `sign` of + marks a difference."""

    def show(value: float) -> str:
        if isinstance(value, int) and not is_rate:
            return format(value, sign + ",")
        return format(value, sign + (".2%" if is_rate else "#.3g" if abs(value) < 99.9 else ",.1f"))

    mean = "-" if found.mean is None else show(found.mean)
    return mean, "" if found.low is None or found.high is None else f"{show(found.low)} to {show(found.high)}"


def _units(values: np.ndarray) -> np.ndarray:
    """The independent samples in [runs, episodes]."""
    known = [row[~np.isnan(row)].astype(np.float64) for row in values]
    return known[0] if len(known) == 1 else np.array([row.mean() for row in known if len(row)])


def _welch(first: np.ndarray, second: np.ndarray) -> Estimate:
    if not (len(first) and len(second)):
        return Estimate(None, None, None)
    gap, counts = float(first.mean() - second.mean()), np.array([len(first), len(second)])
    if counts.min() == 1:
        return Estimate(gap, None, None)
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / counts
    if not variances.any():
        return Estimate(gap, gap, gap)
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    half = float(stdtrit(freedom, 0.975)) * math.sqrt(variances.sum())
    return Estimate(gap, gap - half, gap + half)


def _paired_rates(gaps: np.ndarray) -> Estimate:
    """Agresti and Min's interval, which keeps a width where two policies never disagree."""
    count, net, disagreements = len(gaps) + 2, float(gaps.sum()), np.count_nonzero(gaps) + 1
    half = float(ndtri(0.975)) * math.sqrt(disagreements - net**2 / count) / count
    return Estimate(float(gaps.mean()), net / count - half, net / count + half)


def _within(found: Estimate, least: float, most: float) -> Estimate:
    return Estimate(*(None if value is None else float(min(max(value, least), most)) for value in found))
