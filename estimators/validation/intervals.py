"""90 % intervals from the errors that a recipe made on samples it had not seen."""

import math

import numpy as np
from msgspec import Struct

from estimators.values.arrays import Floats

COVERAGE = 0.9
MIN_SAMPLES = 10
"""Fewer errors than this cannot bound nine in ten of the errors to come."""
POWERS = (0.0, 0.5, 1.0)
"""Errors may be constant, grow with the root of the estimate, or grow in proportion to it."""


def error_bound(errors: Floats) -> float:
    """Give the conformal quantile: a new error stays within it with a chance of at least 90 %."""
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
        """Fit to (samples,) out-of-fold estimates and their truths.

        With `may_grow`, errors may rise with the estimate, if that describes them better.
        """
        errors = estimates - truths
        floor = max(float(np.quantile(estimates, 0.1)), 0.05 * float(np.abs(truths).mean()), 1e-9)
        sizes = np.maximum(estimates, floor)

        def misfit(power: float) -> float:
            """Give a number that falls as the likelihood of Laplace-distributed errors rises."""
            return np.abs(errors / sizes**power).mean() * np.exp(power * np.log(sizes).mean())

        power = min(POWERS, key=misfit) if may_grow else 0.0
        return cls(error_bound(errors / sizes**power), power, floor)

    def half_width(self, estimate: float) -> float:
        return float(self.factor * max(estimate, self.floor) ** self.power)
