"""The bar that every model must clear, wherever it was trained."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Model
from estimators.learning.samples import error_of, estimate_or_none
from estimators.reports.error_figures import rmse
from estimators.values.arrays import Floats
from estimators.values.results import Amount, Grading

CLEARLY_BETTER = 0.85
"""A model passes if its error is at most this share of the error of guessing the mean."""
MOST_REFUSED = 0.5
"""A model that refuses a larger share of samples or frames is of no use."""

Answers = Sequence[Amount | Grading | None]
"""One for each example; None for a refusal."""
Baseline = Callable[[Example], Amount | Grading]


def baseline_name(estimator: Estimator) -> str:
    return "the uncalibrated curve" if estimator.untrained else "guessing the mean"


def baseline_of(estimator: Estimator, model: Model, known: Sequence[Example]) -> Baseline:
    """Give the way to estimate without the model, from the `known` examples alone."""
    untrained = estimator.untrained
    if untrained is None:
        mean = Amount(fmean(example.amount for example in known), "")
        return lambda example: mean
    # On the model's own sieves, so that neither side gains by leaving out the hard ones.
    uncorrected = model.uncorrected()
    return lambda example: (
        estimate_or_none(uncorrected, example) or untrained.estimate(example.frames)
    )


def errors_of(answers: Answers, baselines: Answers, examples: Sequence[Example]) -> Floats:
    """Join the errors on all the examples. A refusal counts as the baseline."""
    errors = []
    for answer, baseline, example in zip(answers, baselines, examples, strict=True):
        assert baseline
        errors.append(error_of(answer or baseline, example))
    return np.concatenate(errors)


def is_good_enough(estimator: Estimator, errors: Floats, baseline_errors: Floats) -> bool:
    """Tell whether a curve is no worse than uncalibrated, or an amount clearly beats a guess."""
    if estimator.untrained:
        return rmse(errors) <= rmse(baseline_errors)
    return rmse(errors) < CLEARLY_BETTER * rmse(baseline_errors)
