"""The agreement of many comparisons, in figures and in one plain sentence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beltlab.quality.models import Comparison
from beltlab.streams.models import QuantityName
from estimators.validation.agreement import MIN_PAIRS, Agreement, agreement

DIFFERENCE_UNITS: dict[str, str] = {
    QuantityName.MASS: "g",
    QuantityName.PSD: "points",
    QuantityName.COPPER: "points",
}


@dataclass(frozen=True)
class Point:
    """One number from the camera, and the lab's."""

    comparison: Comparison
    sieve_mm: float | None
    camera: float
    lab: float
    interval: Sequence[float] | None

    @property
    def inside(self) -> bool:
        return bool(self.interval and self.interval[0] <= self.lab <= self.interval[1])


@dataclass(frozen=True)
class Line:
    """The figures for one sieve, or for a quantity that has none."""

    sieve_mm: float | None
    figures: Agreement
    coverage_pct: float | None
    """How often the lab's value lay inside the 90 % interval, where there was one."""


@dataclass(frozen=True)
class Summary:
    unit: str
    samples: int
    lines: list[Line]

    @property
    def worst(self) -> Line | None:
        return max(self.lines, key=lambda line: line.figures.rmse, default=None)

    @property
    def sentence(self) -> str:
        if self.worst is None:
            return f"Too few samples to judge: {self.samples} of {MIN_PAIRS}."
        figures, sieve_mm = self.worst.figures, self.worst.sieve_mm
        where = f" at {sieve_mm:g} mm, its worst sieve" if sieve_mm else ""
        bias = f"{abs(figures.bias):,.1f} {self.unit} {'high' if figures.bias > 0 else 'low'}"
        return (
            f"Reads {bias if abs(figures.bias) >= 0.05 else 'true on average'}{where}, within "
            f"{max(map(abs, figures.limits)):,.1f} {self.unit} nineteen times in twenty, "
            f"from {figures.count} samples."
        )


def points_of(comparison: Comparison) -> list[Point]:
    c = comparison
    if c.estimate is None:
        return []
    if not c.sieves_mm:
        return [Point(c, None, c.estimate, c.lab, c.interval)]
    intervals = c.interval or [None] * len(c.lab)
    return [Point(c, *row) for row in zip(c.sieves_mm, c.estimate, c.lab, intervals, strict=True)]


def summarise(quantity: str, comparisons: Sequence[Comparison]) -> Summary:
    by_sieve = defaultdict(list)
    for comparison in comparisons:
        for point in points_of(comparison):
            by_sieve[point.sieve_mm].append(point)
    lines = [_line(points) for points in by_sieve.values() if len(points) >= MIN_PAIRS]
    return Summary(
        DIFFERENCE_UNITS[quantity],
        sum(comparison.estimate is not None for comparison in comparisons),
        sorted(lines, key=lambda line: line.sieve_mm or 0),
    )


def _line(points: list[Point]) -> Line:
    inside = [point.inside for point in points if point.interval]
    return Line(
        points[0].sieve_mm,
        agreement(np.array([p.camera for p in points]), np.array([p.lab for p in points])),
        100 * sum(inside) / len(inside) if inside else None,
    )
