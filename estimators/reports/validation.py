"""How a model of mass, copper or a curve did on the samples that each fold left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from estimators.learning.models import Example
from estimators.learning.samples import error_of
from estimators.learning.training import Trained
from estimators.reports import page
from estimators.validation.agreement import MIN_PAIRS, agreement
from estimators.values.results import Amount

WORST = 8


def validation_report(trained: Trained, examples: Sequence[Example]) -> Iterator[str]:
    figures = trained.figures
    yield page.paragraph(f"The recipe chose: {trained.model.summary}. {figures}")
    yield page.paragraph(
        f"Each estimate below comes from one of {figures.folds} models that never saw its sample. "
        "The 90 % intervals come from these errors, and hold only inside the range tested."
    )
    answered = [(e, result) for e, result in zip(examples, trained.held_out, strict=True) if result]
    pairs = defaultdict(list)
    for example, result in answered:
        if isinstance(result, Amount):
            pairs["All"].append((example.amount, result.value))
            continue
        assert result.value
        lab = example.curve.passing_at(result.sieves_mm)
        for sieve_mm, actual, estimated in zip(result.sieves_mm, lab, result.value, strict=True):
            if np.isfinite(actual):
                pairs[f"{sieve_mm:g} mm"].append((actual, estimated))
    unit = figures.unit.replace("points", "% passing")
    yield page.parity("Out of fold", unit, {"all": [p for group in pairs.values() for p in group]})

    yield page.heading(f"Estimate minus lab, in {figures.unit}")
    found = {k: agreement(*np.transpose(v)[::-1]) for k, v in pairs.items() if len(v) >= MIN_PAIRS}
    yield page.table(
        ["", "Count", "Bias", "Lower limit of agreement", "Upper limit", "RMSE", "nMAE"],
        [[k, a.count, a.bias, *a.limits, a.rmse, a.nmae or np.nan] for k, a in found.items()],
    )
    yield page.heading("The worst samples")
    errors = [(e.sample, float(max(error_of(r, e), key=abs, default=0))) for e, r in answered]
    yield page.table(["Sample", "Largest error"], sorted(errors, key=lambda r: -abs(r[1]))[:WORST])
