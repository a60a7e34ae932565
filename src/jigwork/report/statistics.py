"""Means with 95% confidence intervals."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit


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


def format_estimate(found: Estimate, is_rate: bool) -> tuple[str, str]:
    """The mean and its interval, as text for a table."""
    style = ".2%" if is_rate else "#.3g"
    mean = "-" if found.mean is None else format(found.mean, style)
    return mean, "" if found.low is None else f"{found.low:{style}} to {found.high:{style}}"
