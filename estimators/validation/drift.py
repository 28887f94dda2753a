"""An EWMA control chart of camera minus lab, whose limits allow for a short baseline."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from estimators.values.arrays import Floats

WEIGHT = 0.2
WIDTH = 2.86
"""In standard deviations of the average, were the baseline's mean and spread known exactly."""
LEAST_BASELINE, MOST_BASELINE = 20, 50
WILD = 3.0
"""A difference counts as at most this many deviations, so that one swapped sample is no drift."""


@dataclass(frozen=True)
class Ewma:
    centre: float
    deviation: float
    averages: list[float]
    limits: list[float]
    """How far each average may lie from the centre."""
    signals: list[bool]
    """An episode starts beyond the limit, and ends within half of it."""


def ewma(baseline: Floats, differences: Floats) -> Ewma:
    count, centre = len(baseline), float(baseline.mean())
    deviation = max(float(baseline.std(ddof=1)), 1e-9)
    steps = np.arange(1, len(differences) + 1)
    remembered = (1 - WEIGHT) ** steps
    # The second term is the error of the baseline's mean, and Student's t allows for its spread's.
    variance = WEIGHT / (2 - WEIGHT) * (1 - remembered**2) + (1 - remembered) ** 2 / count
    limits = (stdtrit(count - 1, ndtr(WIDTH)) * deviation * np.sqrt(variance)).tolist()
    away, signal, averages, signals = 0.0, False, [], []
    tamed = np.clip(differences - centre, -WILD * deviation, WILD * deviation).tolist()
    for difference, limit in zip(tamed, limits, strict=True):
        away += WEIGHT * (difference - away)
        signal = abs(away) > (limit / 2 if signal else limit)
        averages.append(centre + away)
        signals.append(signal)
    return Ewma(centre, deviation, averages, limits, signals)
