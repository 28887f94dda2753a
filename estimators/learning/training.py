"""Train a model of any quantity, and find out honestly how good it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estimators.errors import BadInput
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.learning.regression import splits
from estimators.learning.samples import error_of, estimate_or_none, root_mean_square
from estimators.validation.folds import grouped_folds
from estimators.validation.intervals import MIN_SAMPLES
from estimators.values.arrays import Integers
from estimators.values.results import Amount, Grading

MIN_GROUPS = 4
MOST_EXAMPLES_FOR_TEN_FOLDS = 200
"""More get five folds, for time."""
CLEARLY_BETTER = 0.85
"""A model passes if its error is at most this share of the error of guessing the mean."""
NO_WORSE = 1.1
"""A calibration brings intervals, so it passes unless the curve is clearly better without it."""


@dataclass(frozen=True)
class OutOfFoldFigures:
    """A model's errors. A refusal counts as the estimate that one would make without it."""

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
    """A model, with the fold models by which it was validated."""

    model: Model
    figures: OutOfFoldFigures
    fold_models: list[Model]
    folds: list[int]
    """For each example, the fold model that did not see it."""
    held_out: list[Amount | Grading | None]
    """For each example, that model's estimate; None where it refused."""


def train(
    estimator: Estimator,
    examples: Sequence[Example],
    method: Method,
    progress: TrainingProgress = SILENT,
) -> Trained:
    """Cross-validate the recipe, and then fit it to all the examples.

    Every choice of the recipe is made anew in each fold, so the figures flatter nothing.
    """
    folds = _folds_of(examples, method.seed)
    fold_count = int(folds.max()) + 1
    fold_models = []
    for fold, (learn, _) in enumerate(splits(folds)):
        progress.log_detail(f"Fold {fold + 1} of {fold_count}")
        progress.advance(fold, fold_count)
        fold_models.append(estimator.fit([examples[row] for row in learn], method))
    progress.advance(fold_count, fold_count)

    held_out = []
    for example, fold in zip(examples, folds, strict=True):
        held_out.append(estimate_or_none(fold_models[fold], example))
    answers = [answer for answer in held_out if answer]
    answered = [example for example, answer in zip(examples, held_out, strict=True) if answer]
    if not answered:
        raise BadInput("The images differ so much that each was refused once it was left out.")

    model = estimator.fit(examples, method)
    if count_samples(answered) >= MIN_SAMPLES:
        model = model.with_intervals(answered, answers)
    figures = _figures(estimator, examples, folds, held_out)
    return Trained(model, figures, fold_models, folds.tolist(), held_out)


def count_samples(examples: Sequence[Example]) -> int:
    return len({example.sample for example in examples})


def _folds_of(examples: Sequence[Example], seed: int) -> Integers:
    groups = [example.group for example in examples]
    if len(set(groups)) < MIN_GROUPS:
        raise BadInput(
            f"Only {len(set(groups))} independent samples are usable, and training needs "
            f"{MIN_GROUPS}. Samples of one batch count as one."
        )
    count = 10 if len(examples) <= MOST_EXAMPLES_FOR_TEN_FOLDS else 5
    return grouped_folds(groups, count, seed)


def _figures(
    estimator: Estimator,
    examples: Sequence[Example],
    folds: Integers,
    held_out: Sequence[Amount | Grading | None],
) -> OutOfFoldFigures:
    baselines: Sequence[Amount | Grading]
    if estimator.untrained:
        baselines = [estimator.untrained.estimate(example.frames) for example in examples]
        baseline_name = "the uncalibrated curve"
        passing_ratio = NO_WORSE
    else:
        amounts = np.array([example.amount for example in examples])
        baselines = [Amount(float(amounts[folds != fold].mean()), "") for fold in folds]
        baseline_name = "guessing the mean"
        passing_ratio = CLEARLY_BETTER

    errors = []
    baseline_errors = []
    for example, answer, baseline in zip(examples, held_out, baselines, strict=True):
        errors.append(error_of(answer or baseline, example))
        baseline_errors.append(error_of(baseline, example))
    all_errors = np.concatenate(errors)
    rmse = root_mean_square(all_errors)
    baseline_rmse = root_mean_square(np.concatenate(baseline_errors))

    answers = [answer for answer in held_out if answer]
    return OutOfFoldFigures(
        samples=count_samples(examples),
        folds=int(folds.max()) + 1,
        refused=len(examples) - len(answers),
        unit=answers[0].unit if isinstance(answers[0], Amount) else "points",
        rmse=rmse,
        mae=float(np.abs(all_errors).mean()),
        baseline=baseline_name,
        baseline_rmse=baseline_rmse,
        passes=rmse < passing_ratio * baseline_rmse,
    )
