"""90 % intervals from the errors that a recipe made on samples it had not seen."""

import math

import numpy as np
from msgspec import Struct

from estimators.values.arrays import Floats

COVERAGE = 0.9
MIN_SAMPLES = 10
"""Fewer errors than this cannot bound nine in ten of the errors to come."""


def error_bound(errors: Floats) -> float:
    """The conformal quantile: a new error stays within it with a chance of at least 90 %."""
    rank = math.ceil((len(errors) + 1) * COVERAGE)
    return float(np.sort(np.abs(errors))[min(rank, len(errors)) - 1])


class Spread(Struct, frozen=True):
    """An interval's half-width: `factor` times the estimate to the `power`."""

    factor: float
    power: float = 0.0
    floor: float = 0.0
    """Estimates below this are as uncertain as one of this size."""

    @classmethod
    def fit(cls, estimates: Floats, truths: Floats, may_grow: bool) -> "Spread":
        """With `may_grow`, errors may rise with the estimate, if that describes them better."""
        errors = estimates - truths
        floor = max(float(np.quantile(estimates, 0.1)), 0.05 * float(np.abs(truths).mean()), 1e-9)
        sizes = np.maximum(estimates, floor)
        # The power with the greatest likelihood, were the errors Laplace distributed.
        power = min(
            (0.0, 0.5, 1.0) if may_grow else (0.0,),
            key=lambda p: np.abs(errors / sizes**p).mean() * np.exp(p * np.log(sizes).mean()),
        )
        return cls(error_bound(errors / sizes**power), power, floor)

    def half_width(self, estimate: float) -> float:
        return float(self.factor * max(estimate, self.floor) ** self.power)
