"""Bounds that keep their word when the deviation is itself estimated from a few samples."""

import math

NINETEEN_IN_TWENTY = 0.95


def deviations_holding(share: float, degrees_of_freedom: int) -> float:
    """Give the quantile of Student's t: so many deviations to either side hold that share."""
    from scipy.special import stdtrit  # Not at the top, since an agent has no scipy.

    return float(stdtrit(degrees_of_freedom, (1 + share) / 2))


def bound_as_shown(bound: float) -> float:
    """Round a bound up for a sentence. Rounded down, or to zero, it would promise too much.

    A few dozen samples do not know it to the tenth, so only a small one keeps its tenths.
    """
    if bound <= 5:
        return max(math.ceil(round(10 * bound, 6)), 1) / 10
    step = 10 ** max(math.floor(math.log10(bound)) - 1, 0)
    return float(math.ceil(round(bound / step, 6)) * step)
