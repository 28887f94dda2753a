"""The curve that a cabinet's faces trace through colour space, and how far a face lies off it."""

from typing import NamedTuple

import numpy as np

from estimators.learning.regression import Locus
from estimators.values.arrays import Floats

LEAST_SCATTER = 0.001
"""Of a logarithm: a sixth of a grey level. Faces that agreed better in training were lucky."""


class Departure(NamedTuple):
    """How far a face lies from the nearest colour of the curve."""

    squared_deviations: float
    log_distance: float


class ColourCurve:
    """A `Locus` in the units of its readings. Those are (2,) tints or (3,) colours."""

    def __init__(self, locus: Locus) -> None:
        scale = locus.scaler.deviation
        self._contents = locus.values
        self._path = locus.path * scale + locus.scaler.mean
        scatter = np.linalg.inv(locus.precision) * np.outer(scale, scale)
        self._precision = np.linalg.inv(scatter + LEAST_SCATTER**2 * np.eye(len(scale)))

    def covers(self, content: float) -> bool:
        return bool(self._contents[0] <= content <= self._contents[-1])

    def reading_at(self, content: float) -> Floats:
        return np.array([np.interp(content, self._contents, column) for column in self._path.T])

    def squared_deviations(self, shift: Floats) -> float:
        """Measure a difference of readings by the scatter of faces of one content."""
        return float(shift @ self._precision @ shift)

    def departure(self, reading: Floats) -> Departure:
        away = reading - self._path
        squares = ((away @ self._precision) * away).sum(axis=1)
        return Departure(float(squares.min()), float(np.linalg.norm(away, axis=1).min()))
