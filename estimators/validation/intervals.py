"""90 % intervals from the errors that a recipe made on samples it had not seen."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from estimators.reports.error_figures import rmse
from estimators.validation.student import deviations_holding
from estimators.values.arrays import Floats

COVERAGE = 0.9
MIN_SAMPLES = 10
"""Fewer errors than this cannot bound nine in ten of the errors to come."""
POWERS = (0.0, 0.5, 1.0)
"""Errors may be constant, grow with the root of the estimate, or grow in proportion to it."""


def error_bound(errors: Floats, groups: Sequence[str] | None = None) -> float:
    """Give the conformal quantile: a new error stays within it with a chance of at least 90 %.

    `groups` names each error's sample or batch. Errors that a group shares count as fewer.
    """
    count = len(errors)
    repeats = _times_repeated(errors, groups) if groups else 1.0
    rank = math.ceil((count + repeats) * COVERAGE)
    ordered = np.sort(np.abs(errors))
    if rank <= count:
        return float(ordered[rank - 1])
    # Even the largest of so few is exceeded too often, so the normal distribution must help out.
    independent = max(math.floor(count / repeats), 1)
    by_student = deviations_holding(COVERAGE, independent) * rmse(errors)
    return float(max(ordered[-1], by_student))


def _times_repeated(errors: Floats, groups: Sequence[str]) -> float:
    """Give Kish's design effect: 1 for independent errors, and up to the size of a group."""
    _names, group_of_error = np.unique(groups, return_inverse=True)
    squares = float(np.sum(errors**2))
    if not squares:
        return 1.0
    group_sums = np.bincount(group_of_error, weights=errors)
    return max(round(float(np.sum(group_sums**2)) / squares, 6), 1.0)


class Spread(Struct, frozen=True):
    """An interval's half-width: `factor` times the estimate to the `power`."""

    factor: float
    power: float = 0.0
    floor: float = 0.0
    """Estimates below this are as uncertain as one of this size."""

    @classmethod
    def fit(
        cls, estimates: Floats, truths: Floats, may_grow: bool, groups: Sequence[str] | None = None
    ) -> "Spread":
        """Fit to (samples,) out-of-fold estimates and their truths.

        With `may_grow`, errors may rise with the estimate, if that describes them better.
        """
        errors = estimates - truths
        floor = max(float(np.quantile(estimates, 0.1)), 0.05 * float(np.abs(truths).mean()), 1e-9)
        if not may_grow:
            return cls(error_bound(errors, groups), 0.0, floor)

        sizes = np.maximum(estimates, floor)
        typical_size = float(np.exp(np.log(sizes).mean()))
        # Each power's errors at the typical size. The least sum is the likeliest, by Laplace.
        scaled = np.array([errors / (sizes / typical_size) ** power for power in POWERS])
        misfits = np.abs(scaled).sum(axis=1)
        power = POWERS[misfits.argmin()]
        # A new error has no say in the power, so each is scaled as the others would choose.
        others_choice = (misfits[:, None] - np.abs(scaled)).argmin(axis=0)
        as_if_new = scaled[others_choice, np.arange(len(errors))]
        return cls(error_bound(as_if_new, groups) / typical_size**power, power, floor)

    def half_width(self, estimate: float) -> float:
        return float(self.factor * max(estimate, self.floor) ** self.power)
