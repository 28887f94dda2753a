"""The values that one trait had in the training images."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

LEAST_DEVIATIONS = 2
"""Few samples understate a range, so it reaches at least this far from their mean."""


class UsualRange(Struct, frozen=True):
    low: float
    median: float
    high: float
    deviation: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        mean = float(np.mean(values))
        deviation = float(np.std(values))
        return cls(
            low=min(*values, mean - LEAST_DEVIATIONS * deviation),
            median=float(np.median(values)),
            high=max(*values, mean + LEAST_DEVIATIONS * deviation),
            deviation=deviation,
        )

    def beyond(self, value: float) -> float:
        """Tell how far a value lies above the range; negative below it, and 0 inside."""
        return value - min(max(value, self.low), self.high)
