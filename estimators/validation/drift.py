"""An EWMA control chart of camera minus lab, whose limits allow for a short baseline."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from estimators.values.arrays import Floats

NEWEST_WEIGHT = 0.2
"""The share of the average that the newest difference has."""
LIMIT_DEVIATIONS = 2.86
"""The limit, in deviations of the average, were the baseline's mean and spread known exactly.

With a weight of 0.2 it gives a false signal about once in 370 samples, as a 3-sigma chart does.
"""
LEAST_BASELINE = 20
MOST_BASELINE = 50
MOST_DEVIATIONS = 3.0
"""A difference counts as at most this many deviations, so that one swapped sample is no drift."""


@dataclass(frozen=True)
class Ewma:
    """The chart. Each list has an entry for each difference after the baseline."""

    centre: float
    deviation: float
    averages: list[float]
    limits: list[float]
    """How far each average may lie from the centre."""
    signals: list[bool]
    """A signal starts beyond the limit, and ends within half of it."""


def ewma(baseline: Floats, differences: Floats) -> Ewma:
    """Chart the later differences against those of the baseline. Both are (samples,)."""
    centre = float(baseline.mean())
    deviation = max(float(baseline.std(ddof=1)), 1e-9)
    limits = _limits(len(baseline), deviation, len(differences))
    largest = MOST_DEVIATIONS * deviation
    clipped = np.clip(differences - centre, -largest, largest).tolist()

    from_centre = 0.0
    is_signalling = False
    averages = []
    signals = []
    for difference, limit in zip(clipped, limits, strict=True):
        from_centre += NEWEST_WEIGHT * (difference - from_centre)
        threshold = limit / 2 if is_signalling else limit
        is_signalling = abs(from_centre) > threshold
        averages.append(centre + from_centre)
        signals.append(is_signalling)
    return Ewma(centre, deviation, averages, limits, signals)


def _limits(baseline_count: int, deviation: float, count: int) -> list[float]:
    """Give the limit for each of the first `count` averages."""
    remembered = (1 - NEWEST_WEIGHT) ** np.arange(1, count + 1)
    variance_of_average = NEWEST_WEIGHT / (2 - NEWEST_WEIGHT) * (1 - remembered**2)
    variance_of_centre = (1 - remembered) ** 2 / baseline_count
    # Student's t allows for the error of the baseline's spread.
    chance_below_limit = ndtr(LIMIT_DEVIATIONS)  # The normal distribution function.
    width = stdtrit(baseline_count - 1, chance_below_limit)  # The quantile of t.
    return (width * deviation * np.sqrt(variance_of_average + variance_of_centre)).tolist()
