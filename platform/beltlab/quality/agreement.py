"""The agreement of many comparisons, in figures and in one plain sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from django.utils.translation import gettext as _

from beltlab.quality.findings import AgreementGist
from estimators.quantities import QUANTITIES
from estimators.validation.agreement import MIN_PAIRS, Agreement, agreement
from estimators.values.arrays import Floats


class Compared(Protocol):
    """A `Comparison`, or a row of its values."""

    sieves_mm: Any
    lab: Any
    estimate: Any
    interval: Any


class Point(NamedTuple):
    """One number from the camera, and the lab's."""

    sieve_mm: float | None
    camera: float
    lab: float
    interval: Sequence[float] | None

    @property
    def inside(self) -> bool:
        return bool(self.interval and self.interval[0] <= self.lab <= self.interval[1])


@dataclass(frozen=True)
class SieveAgreement:
    """The figures for one sieve, or for a quantity that has none."""

    sieve_mm: float | None
    figures: Agreement
    coverage_pct: float | None
    """How often the lab's value lay inside the 90 % interval, where there was one."""


class AgreementSummary:
    def __init__(self, quantity: str, numbers: Floats) -> None:
        """A row for each point: its comparison's place, its sieve or 0, camera, lab, and inside."""
        self.quantity, self.unit, self.numbers = (
            quantity,
            QUANTITIES[quantity].difference_unit,
            numbers,
        )
        self.samples = len(np.unique(numbers[:, 0]))
        ordered = numbers[np.argsort(numbers[:, 1], kind="stable")]
        sieves_mm, starts = np.unique(ordered[:, 1], return_index=True)
        self._most_on_a_sieve = int(np.diff([*starts, len(ordered)]).max(initial=0))
        self._columns = {
            sieve_mm or None: rows[:, 2:].T
            for sieve_mm, rows in zip(
                sieves_mm.tolist(), np.split(ordered, starts[1:]), strict=False
            )
            if len(rows) >= MIN_PAIRS
        }

    @classmethod
    def of(cls, quantity: str, comparisons: Iterable[Compared]) -> Self:
        flat: list[float] = []
        for place, comparison in enumerate(comparisons):
            for sieve_mm, camera, lab, ends in _numbers(comparison):
                flat += (
                    place,
                    sieve_mm or 0,
                    camera,
                    lab,
                    ends[0] <= lab <= ends[1] if ends else nan,
                )
        return cls(quantity, np.array(flat, float).reshape(-1, 5))

    @cached_property
    def lines(self) -> list[SieveAgreement]:
        return [self._line(sieve_mm) for sieve_mm in self._columns]

    @cached_property
    def worst(self) -> SieveAgreement | None:
        errors = {size: np.square(c[0] - c[1]).mean() for size, c in self._columns.items()}
        return self._line(max(errors, key=errors.__getitem__)) if errors else None

    @property
    def gist(self) -> AgreementGist:
        if self.worst is None:
            return AgreementGist(count=self._most_on_a_sieve)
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

    def _line(self, sieve_mm: float | None) -> SieveAgreement:
        camera, lab, inside = self._columns[sieve_mm]
        judged = inside[~np.isnan(inside)]
        return SieveAgreement(
            sieve_mm, agreement(camera, lab), 100 * float(judged.mean()) if len(judged) else None
        )


def sentence_of(gist: AgreementGist) -> str:
    if gist.bias is None:
        too_few = _("Too few samples to judge: {count} of {least}.")
        return too_few.format(count=gist.count, least=MIN_PAIRS)
    unit = _("points") if gist.unit == "points" else gist.unit
    if abs(gist.bias) < 0.05:
        reads = _("true on average")
    elif gist.bias > 0:
        reads = _("{size:,.1f} {unit} high").format(size=gist.bias, unit=unit)
    else:
        reads = _("{size:,.1f} {unit} low").format(size=-gist.bias, unit=unit)
    if gist.sieve_mm:
        on_sieve = _("{reads} at {sieve_mm:g} mm, its worst sieve")
        reads = on_sieve.format(reads=reads, sieve_mm=gist.sieve_mm)
    return _(
        "Reads {reads}, within {within:,.1f} {unit} nineteen times in twenty, from {count} samples."
    ).format(reads=reads, within=gist.within, unit=unit, count=gist.count)


def points_of(comparison: Compared) -> list[Point]:
    return [Point(*numbers) for numbers in _numbers(comparison)]


def _numbers(c: Compared) -> Iterable[tuple[Any, ...]]:
    if c.estimate is None:
        return ()
    if not c.sieves_mm:
        return [(None, c.estimate, c.lab, c.interval)]
    return zip(c.sieves_mm, c.estimate, c.lab, c.interval or [None] * len(c.lab), strict=True)
