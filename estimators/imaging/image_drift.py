"""Whether a camera's images still look as they did in training, between lab results.

Each quantity's estimator names a few traits of a frame, such as its brightness, as logarithms.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from estimators.values.arrays import Floats

Traits = Mapping[str, float]
"""One frame's traits, by name."""
TraitStatistics = dict[str, tuple[float, float]]
"""Each trait's mean and standard deviation."""

STARTS_AT_DEVIATIONS = 3.0
ENDS_AT_DEVIATIONS = 2.0
"""How far a trait's median has moved when an episode starts, and when it ends."""
LEAST_DEVIATION = 0.04
"""Traits are logarithms, so a change of under 12 % never counts."""


class MovedTrait(NamedTuple):
    name: str
    deviations: float


def log_trait(values: Floats | float) -> Floats:
    """Take the logarithm of a trait, which may be zero."""
    return np.log(np.maximum(values, 0) + 1e-3)


def statistics_of(frames: Sequence[Traits]) -> TraitStatistics:
    statistics = {}
    for name, values in _by_trait(frames).items():
        statistics[name] = (float(values.mean()), float(values.std()))
    return statistics


def furthest_trait(usual: TraitStatistics, frames: Sequence[Traits]) -> MovedTrait:
    """Find the trait whose median has moved most, in its usual deviations."""
    moves = []
    for name, values in _by_trait(frames).items():
        mean, deviation = usual[name]
        deviations = abs(np.median(values) - mean) / max(deviation, LEAST_DEVIATION)
        # "texture 3" is only "texture" to people.
        moves.append(MovedTrait(name.rstrip(" 0123456789"), float(deviations)))
    return max(moves, key=lambda move: move.deviations)


def _by_trait(frames: Sequence[Traits]) -> dict[str, Floats]:
    return {name: np.array([frame[name] for frame in frames], float) for name in frames[0]}
