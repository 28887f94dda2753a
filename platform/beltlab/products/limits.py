"""A product's limits, and whether an estimate can tell that the material is within them."""

from collections.abc import Sequence
from typing import NamedTuple

from estimators.copper.quantity import COPPER
from estimators.errors import BadInput
from estimators.psd.quantity import PSD
from estimators.quantity import Quantity
from estimators.sieving.curve import SIEVE_RANGE_MM, sieve_series


class Limit(NamedTuple):
    sieve_mm: float | None
    """None for a copper content."""
    low_pct: float
    high_pct: float

    @property
    def decimals(self) -> int:
        """To which a value is rounded for judging. Else no camera could ever confirm "100".

        Passing goes by the whole percent and copper by the tenth, unless the limit is finer.
        """
        places = range(0 if self.sieve_mm else 1, 4)
        return next((n for n in places if all(round(end, n) == end for end in self[1:])), 4)

    def holds(self, interval: Sequence[float]) -> bool | None:
        """Within it, outside it, or None if that is too close to call."""
        low, high = (round(end, self.decimals) for end in interval)
        if high < self.low_pct or low > self.high_pct:
            return False
        return True if self.low_pct <= low and high <= self.high_pct else None

    def can_be_decided_by(self, interval: Sequence[float]) -> bool:
        return interval[1] - interval[0] <= self.high_pct - self.low_pct


def checked(limits: Sequence[Limit]) -> list[Limit]:
    """In the order of their sieves, refusing what no material can meet."""
    if not limits:
        raise BadInput("Give at least one limit.")
    if len(limits) > 1 or limits[0].sieve_mm is not None:
        sieve_series(limit.sieve_mm or 0 for limit in limits)
    least = 0.0
    for sieve_mm, low, high in (ordered := sorted(limits)):
        where = f" at {sieve_mm:g} mm" if sieve_mm else ""
        if not 0 <= low <= high <= 100:
            raise BadInput(
                f"The limits{where} must rise from 0 to 100: {low:g} to {high:g} do not."
            )
        if high < (least := max(least, low)):
            raise BadInput(
                f"At most {high:g} % may pass{where}, but {least:g} % must pass a finer sieve."
            )
    return ordered


def check_largest(largest_mm: float, limits: Sequence[Limit]) -> None:
    """Refuse a product's largest size if it cannot be, or if its limits contradict it."""
    low, high = SIEVE_RANGE_MM
    if not low <= largest_mm <= high:
        raise BadInput(f"The largest size must be above 0, and at most {high:g} mm.")
    for sieve_mm, _low_pct, high_pct in limits:
        if sieve_mm is None:
            raise BadInput("A copper grade has no largest size. Leave it out.")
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
    rounded_mm = float(f"{size_mm:.2g}")
    if is_lump(rounded_mm, largest_mm) == is_lump(size_mm, largest_mm):
        return rounded_mm
    return size_mm


def _envelope(sieves_mm: Sequence[float], *bands: tuple[float, float]) -> list[Limit]:
    return [Limit(sieve, *band) for sieve, band in zip(sieves_mm, bands, strict=True)]


_BASE_COURSE = (5, 35), (9, 40), (16, 47), (22, 60), (35, 68), (55, 85), (90, 99), (100, 100)
_STONE_57 = (0, 5), (0, 10), (25, 60), (95, 100), (100, 100)
# Starting points from secondary sources, each named after its specification. Not the standards.
GRADES = {
    "ISRI Birch/Cliff": Limit(None, 94, 100),
    "CW614N, CW617N": Limit(None, 57, 59),
    "HPb59-1": Limit(None, 57, 60),
    "H62": Limit(None, 60.5, 63.5),
}
PRESETS: dict[str, tuple[list[Limit], str]] = {
    "Base course 0/45": (
        _envelope((0.5, 1, 2, 5.6, 11.2, 22.4, 45, 63), *_BASE_COURSE),
        "A German table of 2009 for unbound base course; the two coarsest sieves are unconfirmed",
    ),
    "Base course 0/32": (
        _envelope((0.5, 1, 2, 4, 8, 16, 31.5, 45), *_BASE_COURSE),
        "A German table of 2009 for unbound base course; the sieves are unconfirmed",
    ),
    "Size 57 stone": (
        _envelope((2.36, 4.75, 12.5, 25, 37.5), *_STONE_57),
        "ASTM size 57, from a secondary source",
    ),
    **{name: ([limit], f"{name}, from a secondary source") for name, limit in GRADES.items()},
}
"""Each product's limits, and where they come from."""


def quantity_of_preset(limits: Sequence[Limit]) -> Quantity:
    """Tell which quantity one of `PRESETS` limits."""
    if limits[0].sieve_mm:
        return PSD
    return COPPER
