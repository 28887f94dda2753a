"""A grading curve: the percentage of the mass that passes each sieve."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypedDict

import numpy as np

from estimators.errors import BadInput
from estimators.values.arrays import Floats
from estimators.values.rounding import to_digits

DEFAULT_SIEVES_MM = (2.0, 4.0, 5.6, 8.0, 11.2, 16.0, 22.4, 31.5, 45.0, 63.0, 90.0, 125.0)
COARSER_SIEVES_MM = (180.0, 250.0, 355.0, 500.0, 710.0, 1000.0, 1400.0, 2000.0, 2800.0, 4000.0)
"""The default sieves go on with these, as far as the largest stone needs."""
SIEVE_RANGE_MM = (0.00001, 5000.0)
MAX_SIEVES = 200
SHOWN_DIGITS = 4


class DSizes(TypedDict):
    """The sizes that 10, 50, 80 and 90 % pass, as keyword arguments. None beyond the sieves."""

    d10_mm: float | None
    d50_mm: float | None
    d80_mm: float | None
    d90_mm: float | None


@dataclass(frozen=True)
class Curve:
    """The percentage that passes each sieve, from the finest sieve to the coarsest."""

    sieves_mm: tuple[float, ...]
    passing_pct: tuple[float, ...]

    @classmethod
    def checked(cls, points: Iterable[tuple[float, float]]) -> "Curve":
        """Make a curve of (sieve, passing) pairs in any order. Refuse what no sieving can give."""
        ordered = sorted(points)
        sieves_mm = sieve_series(size_mm for size_mm, _ in ordered)
        for size_mm, passing in ordered:
            if not 0 <= passing <= 100:
                raise BadInput(f"{passing:g} % passes the {size_mm:g} mm sieve. Check the column.")
        for (fine_mm, fine_pct), (coarse_mm, coarse_pct) in pairwise(ordered):
            if coarse_pct < fine_pct:
                raise BadInput(
                    f"{fine_pct:g} % passes {fine_mm:g} mm, "
                    f"but only {coarse_pct:g} % passes {coarse_mm:g} mm. "
                    "Give the percentage passing, not retained."
                )
        return cls(sieves_mm, tuple(passing for _, passing in ordered))

    def size_at(self, passing_pct: float, linear: bool = False) -> float | None:
        """Find the size in mm that this percentage passes, such as D50 for 50.

        It is interpolated on log(size) unless `linear`. A flat step gives its finest sieve, and a
        percentage beyond the sieves gives None.
        """
        if passing_pct == self.passing_pct[0]:
            return self.sieves_mm[0]
        points = list(zip(self.sieves_mm, self.passing_pct, strict=True))
        for (fine_mm, fine_pct), (coarse_mm, coarse_pct) in pairwise(points):
            if fine_pct < passing_pct <= coarse_pct:
                part = (passing_pct - fine_pct) / (coarse_pct - fine_pct)
                if linear:
                    return fine_mm + part * (coarse_mm - fine_mm)
                return fine_mm * (coarse_mm / fine_mm) ** part
        return None

    def sizes(self, linear: bool = False) -> dict[str, float | None]:
        """Give D10 to D90 and the coefficients of uniformity and curvature, rounded as shown."""
        d10_mm = self.size_at(10, linear)
        d30_mm = self.size_at(30, linear)
        d60_mm = self.size_at(60, linear)
        uniformity = None
        curvature = None
        if d10_mm and d60_mm:
            uniformity = d60_mm / d10_mm
        if d10_mm and d30_mm and d60_mm:
            curvature = d30_mm**2 / (d10_mm * d60_mm)
        return {
            "d10_mm": _as_shown(d10_mm),
            "d50_mm": self.shown_size(50, linear),
            "d80_mm": self.shown_size(80, linear),
            "d90_mm": self.shown_size(90, linear),
            "uniformity": _as_shown(uniformity),
            "curvature": _as_shown(curvature),
        }

    def d_sizes(self, linear: bool = False) -> DSizes:
        return DSizes(
            d10_mm=self.shown_size(10, linear),
            d50_mm=self.shown_size(50, linear),
            d80_mm=self.shown_size(80, linear),
            d90_mm=self.shown_size(90, linear),
        )

    def shown_size(self, passing_pct: float, linear: bool = False) -> float | None:
        """Round `size_at` as it is shown everywhere."""
        return _as_shown(self.size_at(passing_pct, linear))

    def passing_at(self, sieves_mm: Sequence[float] | Floats) -> Floats:
        """Interpolate the percentage that passes each of these sieves, on log(size).

        Beyond the curve's own sieves it is NaN, unless the curve has reached 0 or 100 there.
        """
        below_finest = 0 if self.passing_pct[0] == 0 else math.nan
        above_coarsest = 100 if self.passing_pct[-1] == 100 else math.nan
        return np.interp(
            np.log(sieves_mm),
            np.log(self.sieves_mm),
            self.passing_pct,
            left=below_finest,
            right=above_coarsest,
        )


def _as_shown(value: float | None) -> float | None:
    if value is None:
        return None
    return to_digits(value, SHOWN_DIGITS)


def is_default_series(sieves_mm: tuple[float, ...]) -> bool:
    """Tell whether these are the default sieves, however far they have gone on."""
    further = max(len(sieves_mm) - len(DEFAULT_SIEVES_MM), 0)
    return sieves_mm == DEFAULT_SIEVES_MM + COARSER_SIEVES_MM[:further]


def sieve_series(sizes_mm: Iterable[float]) -> tuple[float, ...]:
    """Sort sieve sizes, and refuse a series that no lab can have."""
    series = tuple(sorted(map(float, sizes_mm)))
    low, high = SIEVE_RANGE_MM
    if not 1 <= len(series) <= MAX_SIEVES:
        raise BadInput(f"Give between 1 and {MAX_SIEVES} sieves.")
    for size in series:
        if not low <= size <= high:
            raise BadInput(f"A sieve of {size:g} mm is not between {low:g} and {high:g} mm.")
    for size, following in pairwise(series):
        if size == following:
            raise BadInput(f"The {size:g} mm sieve is there twice.")
    return series


def parse_sieves(text: str) -> tuple[float, ...]:
    """Read a sieve series from sizes in mm with commas between them."""
    try:
        sizes = [float(part) for part in text.split(",")]
    except ValueError:
        raise BadInput(f"'{text}' is no sieve series. Write it like 2,4,5.6,8.") from None
    return sieve_series(sizes)


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """Average repeat tests of one sample, on each sieve that lies within all of them.

    If there is no such sieve, the last test holds.
    """
    sieves_mm = np.unique(np.concatenate([curve.sieves_mm for curve in curves]))
    passing = np.mean([curve.passing_at(sieves_mm) for curve in curves], axis=0)
    known = ~np.isnan(passing)
    if not known.any():
        return curves[-1]
    return Curve(tuple(sieves_mm[known].tolist()), tuple(passing[known].tolist()))
