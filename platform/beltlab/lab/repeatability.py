"""How well a lab agrees with itself, from its repeat tests. No camera can be proved better."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from statistics import variance

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from beltlab.lab.models import LabResult, Sample, valid_results
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve

LIMIT_IN_DEVIATIONS = 1.96 * sqrt(2)


@dataclass(frozen=True)
class Repeatability:
    lab: str
    quantity: str
    samples: int
    deviation: float
    """Pooled over the samples; of a curve, on its least repeatable sieve."""
    sieve_mm: float | None

    @property
    def limit(self) -> float:
        """Two tests of one sample differ by less than this nineteen times in twenty."""
        return LIMIT_IN_DEVIATIONS * self.deviation

    @property
    def unit(self) -> str:
        return QUANTITIES[self.quantity].difference_unit

    @property
    def sentence(self) -> str:
        where = (
            _(" at {size:g} mm, its worst sieve").format(size=self.sieve_mm)
            if self.sieve_mm
            else ""
        )
        return _(
            "{lab} agrees with itself within {limit:,.1f} {unit}{where} nineteen times in twenty, "
            "from {samples} tested twice."
        ).format(lab=self.lab, limit=self.limit, unit=self.unit, where=where, samples=self.samples)


def repeatabilities(samples: QuerySet[Sample]) -> list[Repeatability]:
    others = valid_results().filter(
        sample=OuterRef("sample"), kind=OuterRef("kind"), lab=OuterRef("lab")
    )
    repeated = valid_results().filter(Exists(others.exclude(pk=OuterRef("pk"))), sample__in=samples)
    tests: dict[tuple[str, str], dict[float | None, dict[tuple[int, str], list[float]]]]
    tests = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for result in repeated.select_related("lab"):
        for quantity, sieve_mm, value in _values(result):
            tests[result.lab.name, quantity][sieve_mm][result.sample_id, result.basis].append(value)
    found = []
    for (lab, quantity), by_sieve in sorted(tests.items()):
        figures = []
        for sieve_mm, by_sample in by_sieve.items():
            if groups := [values for values in by_sample.values() if len(values) > 1]:
                squares = sum(variance(values) * (len(values) - 1) for values in groups)
                deviation = sqrt(squares / sum(len(values) - 1 for values in groups))
                figures.append(Repeatability(lab, quantity, len(groups), deviation, sieve_mm))
        found += [max(figures, key=lambda figure: figure.deviation)] if figures else []
    return found


def _values(result: LabResult) -> Iterator[tuple[str, float | None, float]]:
    """List the result's numbers, each after its quantity and its sieve."""
    for quantity in QUANTITIES.values():
        if quantity.lab_test != result.kind:
            continue
        truth = result.truth(quantity)
        if isinstance(truth, Curve):
            for sieve_mm, passing_pct in zip(truth.sieves_mm, truth.passing_pct, strict=True):
                yield quantity.name, sieve_mm, passing_pct
        elif truth is not None:
            yield quantity.name, None, truth
