"""Train a model of any quantity, and find out honestly how good it is."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estimators.errors import BadInput
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model
from estimators.learning.regression import splits
from estimators.learning.samples import attempt, error_of
from estimators.validation.folds import grouped_folds
from estimators.validation.intervals import MIN_SAMPLES
from estimators.values.results import Amount, Grading

log = logging.getLogger(__name__)

MIN_GROUPS = 4
CLEARLY_BETTER = 0.85
"""A model passes if its error is at most this share of the error of guessing the mean."""
NO_WORSE = 1.1
"""A calibration brings intervals, so it passes unless the curve is clearly better without it."""


@dataclass(frozen=True)
class OutOfFoldFigures:
    """Out of fold. A refusal counts as the estimate that one would make without the model."""

    samples: int
    folds: int
    refused: int
    unit: str
    rmse: float
    mae: float
    baseline: str
    baseline_rmse: float
    passes: bool

    def __str__(self) -> str:
        refusals = f", {self.refused} refused" if self.refused else ""
        return (
            f"RMSE {self.rmse:.3g} {self.unit} out of fold ({self.samples} samples{refusals}), "
            f"against {self.baseline_rmse:.3g} for {self.baseline}."
        )


@dataclass(frozen=True)
class Trained:
    model: Model
    figures: OutOfFoldFigures
    fold_models: list[Model]
    folds: list[int]
    """For each example, the fold model that did not see it."""
    held_out: list[Amount | Grading | None]
    """For each example, that model's estimate; None where it refused."""


def train(estimator: Estimator, examples: Sequence[Example], method: Method) -> Trained:
    """Every choice of the recipe is made anew in each fold, so the figures flatter nothing."""
    groups = [example.group for example in examples]
    if len(set(groups)) < MIN_GROUPS:
        raise BadInput(
            f"Only {len(set(groups))} independent samples are usable, and training needs "
            f"{MIN_GROUPS}. Samples of one batch count as one."
        )
    folds = grouped_folds(groups, 10 if len(examples) <= 200 else 5, method.seed)
    fold_models, count = list[Model](), folds.max() + 1
    for learn, _ in splits(folds):
        log.debug("Fold %d of %d", len(fold_models) + 1, count)
        fold_models.append(estimator.fit([examples[row] for row in learn], method))
    held_out = [attempt(fold_models[f], e) for f, e in zip(folds, examples, strict=True)]
    answered = [(e, result) for e, result in zip(examples, held_out, strict=True) if result]
    if not answered:
        raise BadInput("The images differ so much that each was refused once it was left out.")
    model = estimator.fit(examples, method)
    if len({example.sample for example, _ in answered}) >= MIN_SAMPLES:
        model = model.with_intervals(*zip(*answered, strict=True))

    baselines, errors = [], []
    amounts = np.array([] if estimator.untrained else [example.amount for example in examples])
    for example, result, fold in zip(examples, held_out, folds, strict=True):
        guess = estimator.untrained and estimator.untrained.estimate(example.frames)
        baseline = guess or Amount(float(amounts[folds != fold].mean()), "")
        baselines.append(error_of(baseline, example))
        errors.append(error_of(result or baseline, example))
    error, baseline_error = np.concatenate(errors), np.concatenate(baselines)
    rmse, baseline_rmse = (float(np.sqrt(np.mean(e**2))) for e in (error, baseline_error))
    first = answered[0][1]
    figures = OutOfFoldFigures(
        samples=len({example.sample for example in examples}),
        folds=len(fold_models),
        refused=len(examples) - len(answered),
        unit=first.unit if isinstance(first, Amount) else "points",
        rmse=rmse,
        mae=float(np.abs(error).mean()),
        baseline="the uncalibrated curve" if estimator.untrained else "guessing the mean",
        baseline_rmse=baseline_rmse,
        passes=rmse < (NO_WORSE if estimator.untrained else CLEARLY_BETTER) * baseline_rmse,
    )
    return Trained(model, figures, fold_models, folds.tolist(), held_out)
