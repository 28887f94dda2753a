"""How a model of an amount or a curve did on the samples that each fold left out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from estimators.learning.models import Example
from estimators.learning.samples import error_of
from estimators.learning.training import Trained
from estimators.reports.content import EstimatedValue, ParityPlot, ReportPart, ValueTable
from estimators.validation.agreement import MIN_PAIRS, agreement
from estimators.values.results import Amount

MOST_WORST_SAMPLES = 8


class SampleError(NamedTuple):
    sample: str
    error: float


def validation_report(trained: Trained, examples: Sequence[Example]) -> Iterator[ReportPart]:
    values_by_sieve = _values_by_sieve(trained, examples)
    yield _overview(trained, values_by_sieve)
    yield ReportPart(
        f"Estimate minus lab, in {trained.figures.unit}", tables=[_agreement_table(values_by_sieve)]
    )
    yield ReportPart("The worst samples", tables=[_worst_samples_table(trained, examples)])


def _values_by_sieve(
    trained: Trained, examples: Sequence[Example]
) -> dict[str, list[EstimatedValue]]:
    """Pair the estimates with the lab's values, by the sieve in words. Amounts are under "All"."""
    values = defaultdict(list)
    for example, result in zip(examples, trained.held_out, strict=True):
        if not result:
            continue
        if isinstance(result, Amount):
            values["All"].append(EstimatedValue(example.amount, result.value))
            continue
        assert result.value
        lab = example.curve.passing_at(result.sieves_mm)
        for sieve_mm, actual, estimated in zip(result.sieves_mm, lab, result.value, strict=True):
            # Beyond its own sieves, the lab's curve says nothing.
            if np.isfinite(actual):
                values[f"{sieve_mm:g} mm"].append(EstimatedValue(actual, estimated))
    return values


def _overview(trained: Trained, values_by_sieve: Mapping[str, list[EstimatedValue]]) -> ReportPart:
    figures = trained.figures
    paragraphs = [
        f"The recipe chose: {trained.model.summary}. {figures}",
        f"Each estimate below comes from one of {figures.folds} models that never saw its sample. "
        "The 90 % intervals come from these errors, and hold only inside the range tested.",
    ]
    all_values = []
    for values in values_by_sieve.values():
        all_values += values
    # A curve's errors are in points, and its values in percent.
    unit = figures.unit.replace("points", "% passing")
    plot = ParityPlot("Out of fold", unit, {"all": all_values})
    return ReportPart(paragraphs=paragraphs, plots=[plot])


def _agreement_table(values_by_sieve: Mapping[str, list[EstimatedValue]]) -> ValueTable:
    header = ["", "Count", "Bias", "Lower limit of agreement", "Upper limit", "RMSE", "nMAE"]
    rows = []
    for sieve, values in values_by_sieve.items():
        if len(values) < MIN_PAIRS:
            continue
        estimated = np.array([value.estimated for value in values])
        actual = np.array([value.actual for value in values])
        figures = agreement(estimated, actual)
        low, high = figures.limits
        nmae = figures.nmae or None
        rows.append((sieve, figures.count, figures.bias, low, high, figures.rmse, nmae))
    return ValueTable(header, rows)


def _worst_samples_table(trained: Trained, examples: Sequence[Example]) -> ValueTable:
    errors = []
    for example, result in zip(examples, trained.held_out, strict=True):
        if result:
            largest = max(error_of(result, example), key=abs, default=0)
            errors.append(SampleError(example.sample, float(largest)))
    errors.sort(key=lambda each: -abs(each.error))
    return ValueTable(["Sample", "Largest error"], errors[:MOST_WORST_SAMPLES])
