"""A number for people to read, with no more digits than its uncertainty supports."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from beltlab.reports.number_formats import MINUS

DIGITS_WITHOUT_INTERVAL = 2
MOST_DIGITS = 4


class Figure(NamedTuple):
    value: str
    plus_minus: str
    """Such as "± 0.5". Empty if the uncertainty is not known."""
    unit: str

    def __str__(self) -> str:
        return " ".join(part for part in self if part)


def figure(value: float, interval: Sequence[float] | None, unit: str) -> Figure:
    """Round a value at the first digit of its uncertainty: the reach of its 90 % interval."""
    reach = max(abs(end - value) for end in interval) if interval else 0
    if not reach:
        decimals = _decimals_for_digits(value, DIGITS_WITHOUT_INTERVAL)
        return Figure(_written(value, decimals), "", unit)
    decimals = _decimals_for_digits(reach, 1)
    if value:
        decimals = min(decimals, _decimals_for_digits(value, MOST_DIGITS))
    # Upwards, so that it never claims to be surer than it is.
    shown_reach = math.ceil(round(reach * 10**decimals, 6)) / 10**decimals
    return Figure(_written(value, decimals), f"± {_written(shown_reach, decimals)}", unit)


def _decimals_for_digits(value: float, digits: int) -> int:
    """Give the decimals that leave that many digits. They are negative for tens or hundreds."""
    if not value:
        return 0
    return digits - 1 - math.floor(math.log10(abs(value)))


def _written(value: float, decimals: int) -> str:
    return f"{round(value, decimals):z,.{max(decimals, 0)}f}".replace("-", MINUS)
