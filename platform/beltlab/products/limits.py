"""A product's limits, and whether an estimate can tell that the material is within them."""

from collections.abc import Sequence
from typing import NamedTuple

from estimators.errors import BadInput
from estimators.sieving.curve import SIEVE_RANGE_MM, sieve_series
from estimators.values.rounding import to_digits

MOST_DECIMALS = 4


class Limit(NamedTuple):
    sieve_mm: float | None
    """None for a content."""
    low_pct: float
    high_pct: float

    @property
    def decimals(self) -> int:
        """The decimals to which a value is rounded for judging, or "100" could never be confirmed.

        Passing goes by the whole percent and a content by the tenth, unless the limit is finer.
        """
        fewest = 0 if self.sieve_mm else 1
        for decimals in range(fewest, MOST_DECIMALS):
            if all(round(end, decimals) == end for end in (self.low_pct, self.high_pct)):
                return decimals
        return MOST_DECIMALS

    @property
    def most_error_pct(self) -> float:
        """The largest error with which material in the middle of the limit is surely within it."""
        rounding_pct = 0.5 / 10.0**self.decimals
        return (self.high_pct - self.low_pct) / 2 + rounding_pct

    def holds(self, interval: Sequence[float]) -> bool | None:
        """Tell whether an interval is within the limit. None if that is too close to call."""
        low = round(interval[0], self.decimals)
        high = round(interval[1], self.decimals)
        if high < self.low_pct or low > self.high_pct:
            return False
        if self.low_pct <= low and high <= self.high_pct:
            return True
        return None

    def can_be_decided_by(self, interval: Sequence[float]) -> bool:
        """Tell whether an interval of that width could ever fit within the limit."""
        low, high = interval
        return high - low <= self.high_pct - self.low_pct


def checked(limits: Sequence[Limit]) -> list[Limit]:
    """Sort the limits by their sieves. Raises `BadInput` if no material can meet them."""
    if not limits:
        raise BadInput("Give at least one limit.")
    is_grade = len(limits) == 1 and limits[0].sieve_mm is None
    if not is_grade:
        sieve_series(limit.sieve_mm or 0 for limit in limits)
    ordered = sorted(limits)
    must_pass_pct = 0.0
    for sieve_mm, low, high in ordered:
        where = f" at {sieve_mm:g} mm" if sieve_mm else ""
        if not 0 <= low <= high <= 100:
            raise BadInput(
                f"The limits{where} must rise from 0 to 100: {low:g} to {high:g} do not."
            )
        must_pass_pct = max(must_pass_pct, low)
        if high < must_pass_pct:
            raise BadInput(
                f"At most {high:g} % may pass{where}, "
                f"but {must_pass_pct:g} % must pass a finer sieve."
            )
    return ordered


def check_largest(largest_mm: float, limits: Sequence[Limit]) -> None:
    """Refuse a product's largest size if it cannot be, or if its limits contradict it."""
    low, high = SIEVE_RANGE_MM
    if not low <= largest_mm <= high:
        raise BadInput(f"The largest size must be above 0, and at most {high:g} mm.")
    for sieve_mm, _low_pct, high_pct in limits:
        if sieve_mm is None:
            raise BadInput("A grade has no largest size. Leave it out.")
        if sieve_mm >= largest_mm and high_pct < 100:
            raise BadInput(
                f"At most {high_pct:g} % may pass {sieve_mm:g} mm, but no stone may be above "
                f"{largest_mm:g} mm. Raise the largest size, or let 100 % pass."
            )


def is_lump(size_mm: float | None, largest_mm: float | None) -> bool:
    """Tell whether there is a stone, and a largest size, and the stone is above it."""
    if size_mm is None or largest_mm is None:
        return False
    return size_mm > largest_mm


def size_as_shown(size_mm: float, largest_mm: float | None = None) -> float:
    """Round a stone's size to two digits, unless that takes it across the largest size."""
    rounded_mm = to_digits(size_mm, 2)
    if is_lump(rounded_mm, largest_mm) == is_lump(size_mm, largest_mm):
        return rounded_mm
    return size_mm
