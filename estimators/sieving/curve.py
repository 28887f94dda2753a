"""A grading curve: the percentage of the mass that passes each sieve."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypedDict

import numpy as np

from estimators.errors import BadInput
from estimators.values.arrays import Floats

DEFAULT_SIEVES_MM = (2.0, 4.0, 5.6, 8.0, 11.2, 16.0, 22.4, 31.5, 45.0, 63.0, 90.0, 125.0)
COARSER_SIEVES_MM = (180.0, 250.0, 355.0, 500.0, 710.0, 1000.0, 1400.0, 2000.0, 2800.0, 4000.0)
"""The default sieves go on with these, as far as the largest stone needs."""
SIEVE_RANGE_MM = (0.00001, 5000.0)
MAX_SIEVES = 200


class DSizes(TypedDict):
    """The sizes that 10, 50, 80 and 90 % pass, as keyword arguments. None beyond the sieves."""

    d10_mm: float | None
    d50_mm: float | None
    d80_mm: float | None
    d90_mm: float | None


@dataclass(frozen=True)
class Curve:
    sieves_mm: tuple[float, ...]
    passing_pct: tuple[float, ...]

    @classmethod
    def checked(cls, points: Iterable[tuple[float, float]]) -> "Curve":
        """From (sieve, passing) pairs in any order, refusing what no sieving can give."""
        ordered = sorted(points)
        sieves_mm = sieve_series(size for size, _ in ordered)
        for size, passing in ordered:
            if not 0 <= passing <= 100:
                raise BadInput(f"{passing:g} % passes the {size:g} mm sieve. Check the column.")
        for (fine, less), (coarse, more) in pairwise(ordered):
            if more < less:
                raise BadInput(
                    f"{less:g} % passes {fine:g} mm, but only {more:g} % passes {coarse:g} mm. "
                    "Give the percentage passing, not retained."
                )
        return cls(sieves_mm, tuple(passing for _, passing in ordered))

    def size_at(self, passing_pct: float, linear: bool = False) -> float | None:
        """Dx, on log(size) unless `linear`. None outside the sieves; on a flat step, its finest."""
        points = list(zip(self.sieves_mm, self.passing_pct, strict=True))
        if passing_pct == self.passing_pct[0]:
            return self.sieves_mm[0]
        for (fine, less), (coarse, more) in pairwise(points):
            if less < passing_pct <= more:
                part = (passing_pct - less) / (more - less)
                return fine + part * (coarse - fine) if linear else fine * (coarse / fine) ** part
        return None

    def sizes(self, linear: bool = False) -> dict[str, float | None]:
        """The figures that describe a curve, rounded as they are shown everywhere."""
        d = {x: self.size_at(x, linear) for x in (10, 30, 50, 60, 80, 90)}
        figures = {f"d{x}_mm": d[x] for x in (10, 50, 80, 90)}
        figures["uniformity"] = d[10] and d[60] and d[60] / d[10]
        figures["curvature"] = d[10] and d[30] and d[60] and d[30] ** 2 / (d[10] * d[60])
        return {name: _as_shown(value) for name, value in figures.items()}

    def d_sizes(self, linear: bool = False) -> DSizes:
        return DSizes(
            d10_mm=self.shown_size(10, linear),
            d50_mm=self.shown_size(50, linear),
            d80_mm=self.shown_size(80, linear),
            d90_mm=self.shown_size(90, linear),
        )

    def shown_size(self, passing_pct: float, linear: bool = False) -> float | None:
        return _as_shown(self.size_at(passing_pct, linear))

    def passing_at(self, sieves_mm: Sequence[float] | Floats) -> Floats:
        """Interpolated on log(size). NaN beyond the sieves, unless the curve has ended there."""
        return np.interp(
            np.log(sieves_mm),
            np.log(self.sieves_mm),
            self.passing_pct,
            left=0 if self.passing_pct[0] == 0 else math.nan,
            right=100 if self.passing_pct[-1] == 100 else math.nan,
        )


def _as_shown(value: float | None) -> float | None:
    return value and float(f"{value:.4g}")


def is_default_series(sieves_mm: tuple[float, ...]) -> bool:
    """Tell whether these are the default sieves, however far they have gone on."""
    further = max(len(sieves_mm) - len(DEFAULT_SIEVES_MM), 0)
    return sieves_mm == DEFAULT_SIEVES_MM + COARSER_SIEVES_MM[:further]


def sieve_series(sizes_mm: Iterable[float]) -> tuple[float, ...]:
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
    try:
        sizes = [float(part) for part in text.split(",")]
    except ValueError:
        raise BadInput(f"'{text}' is no sieve series. Write it like 2,4,5.6,8.") from None
    return sieve_series(sizes)


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """Repeat tests of one sample, averaged on each sieve that lies within all of them."""
    sieves_mm = np.unique(np.concatenate([curve.sieves_mm for curve in curves]))
    passing = np.mean([curve.passing_at(sieves_mm) for curve in curves], axis=0)
    known = ~np.isnan(passing)
    if not known.any():
        return curves[-1]
    return Curve(tuple(sieves_mm[known].tolist()), tuple(passing[known].tolist()))
