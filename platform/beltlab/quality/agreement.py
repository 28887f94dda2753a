"""The agreement of many comparisons, in figures and in one plain sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from django.utils.translation import gettext_noop
from numpy.typing import NDArray

from beltlab.languages.messages import English, Message, joined, phrase
from beltlab.quality.findings import AgreementGist
from estimators.quantities import QUANTITIES
from estimators.validation.agreement import MIN_PAIRS, Agreement, agreement
from estimators.validation.student import bound_as_shown
from estimators.values.arrays import Floats, Integers
from estimators.values.rounding import to_digits

NO_SIEVE = 0.0
"""Stands for the sieve of a mass or a content, in an array."""
NEGLIGIBLE_BIAS = 0.05
"""A smaller bias would read as 0.0."""


class Compared(Protocol):
    """A `Comparison`, or a row of its values. Each is one value, or a list along `sieves_mm`."""

    sieves_mm: Any
    lab: Any
    estimate: Any
    interval: Any


class ComparedPoint(NamedTuple):
    """One number from the camera, and the lab's."""

    sieve_mm: float | None
    camera: float
    lab: float
    interval: Sequence[float] | None

    @property
    def inside(self) -> bool:
        """Whether the camera gave an interval, and the lab's value lies in it."""
        if not self.interval:
            return False
        low, high = self.interval
        return low <= self.lab <= high


def points_of(comparison: Compared) -> list[ComparedPoint]:
    """List a point for each sieve, or the only one. Without an estimate there are none."""
    return [ComparedPoint(*fields) for fields in _point_fields(comparison)]


def _point_fields(
    comparison: Compared,
) -> Iterable[tuple[float | None, float, float, Sequence[float] | None]]:
    """Give the fields of each `ComparedPoint`. To make thousands of those would slow a page."""
    if comparison.estimate is None:
        return []
    if not comparison.sieves_mm:
        return [(None, comparison.estimate, comparison.lab, comparison.interval)]
    intervals = comparison.interval or [None] * len(comparison.lab)
    return zip(comparison.sieves_mm, comparison.estimate, comparison.lab, intervals, strict=True)


@dataclass(slots=True)
class PointColumns:
    """The points of many comparisons. Each column has the shape (points,)."""

    comparison_index: Integers
    """The place of the point's comparison among those given."""
    sieve_mm: Floats
    camera: Floats
    lab: Floats
    """Both in the quantity's unit."""
    inside: Floats
    """1 if the lab's value lies in the camera's interval, 0 if not, and NaN without an interval."""

    @classmethod
    def of(cls, comparisons: Iterable[Compared]) -> Self:
        indexes = []
        sieves_mm = []
        cameras = []
        labs = []
        inside: list[float] = []
        for index, comparison in enumerate(comparisons):
            for sieve_mm, camera, lab, interval in _point_fields(comparison):
                indexes.append(index)
                sieves_mm.append(sieve_mm or NO_SIEVE)
                cameras.append(camera)
                labs.append(lab)
                if interval:
                    low, high = interval
                    inside.append(1.0 if low <= lab <= high else 0.0)
                else:
                    inside.append(nan)
        return cls(
            comparison_index=np.array(indexes, int),
            sieve_mm=np.array(sieves_mm, float),
            camera=np.array(cameras, float),
            lab=np.array(labs, float),
            inside=np.array(inside, float),
        )

    def __len__(self) -> int:
        return len(self.camera)

    def select(self, chosen: slice | Integers | NDArray[np.bool_]) -> "PointColumns":
        """Take some of the points: by a slice, by their indexes, or by a mask."""
        return PointColumns(
            self.comparison_index[chosen],
            self.sieve_mm[chosen],
            self.camera[chosen],
            self.lab[chosen],
            self.inside[chosen],
        )

    def by_sieve(self) -> dict[float, "PointColumns"]:
        """Split the points by their sieve in mm, from the finest to the coarsest."""
        ordered = self.select(np.argsort(self.sieve_mm, kind="stable"))
        sieves_mm, counts = np.unique(ordered.sieve_mm, return_counts=True)
        split = {}
        start = 0
        for sieve_mm, count in zip(sieves_mm.tolist(), counts.tolist(), strict=True):
            split[sieve_mm] = ordered.select(slice(start, start + count))
            start += count
        return split

    @property
    def squared_errors(self) -> Floats:
        return np.square(self.camera - self.lab)


@dataclass(frozen=True)
class SieveAgreement:
    """The figures for one sieve, or for a quantity that has none."""

    sieve_mm: float | None
    figures: Agreement
    coverage_pct: float | None
    """How often the lab's value lay inside the 90 % interval, where there was one."""


class AgreementSummary:
    """How well camera and lab agree on one quantity, sieve by sieve."""

    def __init__(self, quantity: str, points: PointColumns) -> None:
        self.quantity = quantity
        self.unit = QUANTITIES[quantity].difference_unit
        self.points = points
        self.samples = len(np.unique(points.comparison_index))
        self._by_sieve = points.by_sieve()
        self._judged_sieves_mm = [
            sieve_mm for sieve_mm, on_sieve in self._by_sieve.items() if len(on_sieve) >= MIN_PAIRS
        ]

    @classmethod
    def of(cls, quantity: str, comparisons: Iterable[Compared]) -> Self:
        return cls(quantity, PointColumns.of(comparisons))

    @cached_property
    def sieves(self) -> list[SieveAgreement]:
        """The figures for each sieve that has enough samples."""
        return [self._agreement_on(sieve_mm) for sieve_mm in self._judged_sieves_mm]

    @cached_property
    def worst(self) -> SieveAgreement | None:
        """The one of `sieves` with the largest RMSE."""
        if not self._judged_sieves_mm:
            return None
        return self._agreement_on(max(self._judged_sieves_mm, key=self._mean_squared_error_on))

    @property
    def gist(self) -> AgreementGist:
        """What a sentence says: the figures of the worst sieve, or only a count that is too low."""
        if self.worst is None:
            counts = [len(on_sieve) for on_sieve in self._by_sieve.values()]
            return AgreementGist(count=max(counts, default=0))
        figures = self.worst.figures
        return AgreementGist(
            count=figures.count,
            bias=float(figures.bias),
            within=float(max(map(abs, figures.limits))),
            unit=self.unit,
            sieve_mm=self.worst.sieve_mm,
        )

    @property
    def sentence(self) -> str:
        return sentence_of(self.gist)

    def _mean_squared_error_on(self, sieve_mm: float) -> float:
        return self._by_sieve[sieve_mm].squared_errors.mean()

    def _agreement_on(self, sieve_mm: float) -> SieveAgreement:
        points = self._by_sieve[sieve_mm]
        inside = points.inside[~np.isnan(points.inside)]
        coverage_pct = None
        if len(inside):
            coverage_pct = 100 * float(inside.mean())
        return SieveAgreement(sieve_mm or None, agreement(points.camera, points.lab), coverage_pct)


def sentence_of(gist: AgreementGist) -> str:
    return str(agreement_message(gist))


def agreement_message(gist: AgreementGist) -> Message:
    """Say how the camera reads against the lab. "Seldom" is one sample in twenty."""
    if gist.bias is None:
        return phrase(
            "Too few samples to judge: {count} of {least}.", count=gist.count, least=MIN_PAIRS
        )
    if abs(gist.bias) < NEGLIGIBLE_BIAS:
        text = gettext_noop("Reads true on average, and is seldom more than {off:,g} {unit} off.")
    elif gist.bias > 0:
        text = gettext_noop(
            "Reads {bias:,g} {unit} high on average, and is seldom more than {off:,g} {unit} off."
        )
    else:
        text = gettext_noop(
            "Reads {bias:,g} {unit} low on average, and is seldom more than {off:,g} {unit} off."
        )
    bias = to_digits(round(abs(gist.bias), 1), 2)
    reads = phrase(text, bias=bias, off=bound_as_shown(gist.within), unit=English(gist.unit))
    if gist.sieve_mm:
        evidence = phrase(
            "From {count} samples, at {sieve:g} mm, its worst sieve.",
            count=gist.count,
            sieve=gist.sieve_mm,
        )
    elif gist.by_scale:
        evidence = phrase(
            "From {count} samples, of which the belt scale weighed {by_scale}.",
            count=gist.count,
            by_scale=gist.by_scale,
        )
    else:
        evidence = phrase("From {count} samples.", count=gist.count)
    return joined(reads, evidence)
