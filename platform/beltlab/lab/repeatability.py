"""How well a lab agrees with itself, from its repeat tests. No camera can be proved better."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import sqrt
from statistics import variance
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from beltlab.lab.models import LabResult, Sample, valid_results
from beltlab.languages.messages import English, joined, phrase
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.validation.student import NINETEEN_IN_TWENTY, bound_as_shown, deviations_holding


@dataclass(frozen=True)
class Repeatability:
    lab: str
    quantity: str
    samples: int
    """How many were tested more than once."""
    deviation: float
    """The standard deviation of one test, pooled over those samples."""
    degrees_of_freedom: int
    """The tests beyond each sample's first."""
    sieve_mm: float | None
    """For a curve, its least repeatable sieve, of which the figures are."""

    @property
    def limit(self) -> float:
        """The difference below which two tests of one sample stay nineteen times in twenty."""
        width = deviations_holding(NINETEEN_IN_TWENTY, self.degrees_of_freedom)
        return width * sqrt(2) * self.deviation

    @property
    def unit(self) -> str:
        return QUANTITIES[self.quantity].difference_unit

    @property
    def sentence(self) -> str:
        differ = phrase(
            "Two tests of one sample by {lab} seldom differ by more than {limit:,g} {unit}.",
            lab=str(self.lab),
            limit=bound_as_shown(self.limit),
            unit=English(self.unit),
        )
        if self.sieve_mm:
            evidence = phrase(
                "From {samples} tested twice, at {sieve:g} mm, its worst sieve.",
                samples=self.samples,
                sieve=self.sieve_mm,
            )
        else:
            evidence = phrase("From {samples} tested twice.", samples=self.samples)
        return str(joined(differ, evidence))


class _LabValue(NamedTuple):
    """One number of one result."""

    quantity: str
    sieve_mm: float | None
    sample_id: int
    basis: str
    value: float


def repeatabilities(samples: QuerySet[Sample]) -> list[Repeatability]:
    """Work out a figure for each lab and quantity that has repeat tests among the samples."""
    by_lab_and_quantity = defaultdict(list)
    for result in _repeated_results(samples).select_related("lab"):
        for value in _values_of(result):
            by_lab_and_quantity[result.lab.name, value.quantity].append(value)

    figures = []
    for lab, quantity in sorted(by_lab_and_quantity):
        by_sieve = _for_each_sieve(lab, quantity, by_lab_and_quantity[lab, quantity])
        if by_sieve:
            figures.append(max(by_sieve, key=lambda figure: figure.limit))
    return figures


def _repeated_results(samples: QuerySet[Sample]) -> QuerySet[LabResult]:
    """Find the results whose sample has another of the same kind, from the same lab."""
    alike = valid_results().filter(
        sample=OuterRef("sample"), kind=OuterRef("kind"), lab=OuterRef("lab")
    )
    has_repeat = Exists(alike.exclude(pk=OuterRef("pk")))
    return valid_results().filter(has_repeat, sample__in=samples)


def _values_of(result: LabResult) -> Iterator[_LabValue]:
    for quantity in QUANTITIES.values():
        if quantity.lab_test != result.kind:
            continue
        truth = result.truth(quantity)
        if isinstance(truth, Curve):
            for sieve_mm, pct in zip(truth.sieves_mm, truth.passing_pct, strict=True):
                yield _LabValue(quantity.name, sieve_mm, result.sample_id, result.basis, pct)
        elif truth is not None:
            yield _LabValue(quantity.name, None, result.sample_id, result.basis, truth)


def _for_each_sieve(lab: str, quantity: str, values: list[_LabValue]) -> list[Repeatability]:
    """Work out each sieve's figure. A quantity without sieves has one, under None."""
    by_sieve = defaultdict(list)
    for value in values:
        by_sieve[value.sieve_mm].append(value)
    figures = []
    for sieve_mm, of_sieve in by_sieve.items():
        groups = _groups_of_repeats(of_sieve)
        if groups:
            figures.append(pooled(lab, quantity, groups, sieve_mm))
    return figures


def _groups_of_repeats(values: Iterable[_LabValue]) -> list[list[float]]:
    """Group the values that should be equal: those of one sample, on one basis."""
    groups = defaultdict(list)
    for value in values:
        groups[value.sample_id, value.basis].append(value.value)
    return [group for group in groups.values() if len(group) > 1]


def pooled(
    lab: str, quantity: str, groups: list[list[float]], sieve_mm: float | None = None
) -> Repeatability:
    """Pool the scatter within groups of repeat tests."""
    squares = sum(variance(group) * (len(group) - 1) for group in groups)
    degrees_of_freedom = sum(len(group) - 1 for group in groups)
    deviation = sqrt(squares / degrees_of_freedom)
    return Repeatability(lab, quantity, len(groups), deviation, degrees_of_freedom, sieve_mm)
