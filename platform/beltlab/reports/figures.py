"""A number for people to read, with no more digits than its uncertainty supports."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from beltlab.estimates.summaries import CurveSummary
from beltlab.products.limits import Limit
from beltlab.reports.number_formats import MINUS, NOTHING
from estimators.sieving.curve import Curve
from estimators.values.answers import CurveAnswer

DIGITS_WITHOUT_INTERVAL = 2
MOST_DIGITS = 4


class Figure(NamedTuple):
    value: str
    plus_minus: str
    """Such as "± 0.5". Empty if the uncertainty is not known."""
    unit: str

    def __str__(self) -> str:
        return " ".join(part for part in self if part)


def figure(
    value: float, interval: Sequence[float] | None, unit: str, limit: Limit | None = None
) -> Figure:
    """Round a value at the first digit of its uncertainty: the reach of its 90 % interval.

    If that would show it on the wrong side of the limit, it is rounded as the limit judges it.
    """
    reach = max(abs(end - value) for end in interval) if interval else 0
    decimals = _supported_decimals(value, reach)
    if limit and _seems_across(limit, value, round(value, decimals)):
        decimals = limit.decimals
    if not reach:
        return Figure(_written(value, decimals), "", unit)
    # Upwards, so that it never claims to be surer than it is.
    shown_reach = math.ceil(round(reach * 10**decimals, 6)) / 10**decimals
    return Figure(_written(value, decimals), f"± {_written(shown_reach, decimals)}", unit)


def d50_figure(curve: CurveAnswer | CurveSummary) -> Figure:
    return size_figure(curve, 50)


def size_figure(curve: CurveAnswer | CurveSummary, passing_pct: int) -> Figure:
    """Give D10, D50, D80 or D90, with the uncertainty that the curve's interval leaves it."""
    if not curve.value:
        return Figure(NOTHING, "", "")
    sizes_mm = {10: curve.d10_mm, 50: curve.d50_mm, 80: curve.d80_mm, 90: curve.d90_mm}
    size_mm = sizes_mm[passing_pct]
    if size_mm is None:
        return Figure(beyond_sieves(curve.sieves_mm, curve.value, passing_pct), "", "mm")
    interval = size_interval(curve.sieves_mm, curve.interval, passing_pct)
    return figure(size_mm, interval, "mm")


def size_interval(
    sieves_mm: Sequence[float], intervals: Sequence[Sequence[float]] | None, passing_pct: float
) -> tuple[float, float] | None:
    """Find where the two edges of a curve's interval cross that percentage, in mm.

    Where an edge crosses it beyond the sieves, nothing bounds the size, and this gives None.
    """
    if not intervals:
        return None
    lows, highs = zip(*intervals, strict=True)
    # An edge may dip. Each is widened until it rises, as a curve must.
    finest = tuple(accumulate(highs, max))
    coarsest = tuple(accumulate(reversed(lows), min))[::-1]
    low_mm = Curve(tuple(sieves_mm), finest).size_at(passing_pct)
    high_mm = Curve(tuple(sieves_mm), coarsest).size_at(passing_pct)
    if low_mm is None or high_mm is None:
        return None
    return low_mm, high_mm


def beyond_sieves(sieves_mm: Sequence[float], passing_pct: Sequence[float], at_pct: float) -> str:
    """Say on which side of the sieves the size lies that `at_pct` pass, such as "< 4"."""
    if passing_pct[0] > at_pct:
        return f"< {sieves_mm[0]:g}"
    return f"> {sieves_mm[-1]:g}"


def _supported_decimals(value: float, reach: float) -> int:
    if not reach:
        return _decimals_for_digits(value, DIGITS_WITHOUT_INTERVAL)
    decimals = _decimals_for_digits(reach, 1)
    if not value:
        return decimals
    decimals = min(decimals, _decimals_for_digits(value, MOST_DIGITS))
    # However unsure it is, a value keeps its first digit: 4 ± 12 is not 0 ± 20.
    return max(decimals, min(_decimals_for_digits(value, 1), 0))


def _seems_across(limit: Limit, value: float, shown: float) -> bool:
    seems_within = limit.low_pct <= shown <= limit.high_pct
    return seems_within != limit.holds((value, value))


def _decimals_for_digits(value: float, digits: int) -> int:
    """Give the decimals that leave that many digits. They are negative for tens or hundreds."""
    if not value:
        return 0
    return digits - 1 - math.floor(math.log10(abs(value)))


def _written(value: float, decimals: int) -> str:
    return f"{round(value, decimals):z,.{max(decimals, 0)}f}".replace("-", MINUS)
