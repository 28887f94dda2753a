"""Train a model of any quantity, and find out honestly how good it is."""

from collections.abc import Sequence
from dataclasses import dataclass

from estimators.errors import BadInput
from estimators.learning.bar import (
    MOST_REFUSED,
    Answers,
    baseline_name,
    baseline_of,
    errors_of,
    is_good_enough,
)
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.learning.regression import splits
from estimators.learning.samples import estimate_or_none
from estimators.reports.error_figures import mae, rmse
from estimators.validation.folds import grouped_folds
from estimators.validation.intervals import MIN_SAMPLES
from estimators.values.arrays import Integers
from estimators.values.results import Amount, Grading
from estimators.values.rounding import to_digits

MIN_GROUPS = 4
MOST_EXAMPLES_FOR_TEN_FOLDS = 200
"""More get five folds, for time."""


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
    shortfall: str = ""
    """Why it does not pass, where its error is not the cause."""
    is_uncorrected: bool = False
    """A correction made the curve worse, so the model only adds intervals to it."""

    def __str__(self) -> str:
        refusals = f", {self.refused} refused" if self.refused else ""
        own_rmse = to_digits(self.rmse, 2)
        baseline_rmse = to_digits(self.baseline_rmse, 2)
        text = (
            f"RMSE {own_rmse:g} {self.unit} out of fold ({self.samples} samples{refusals}), "
            f"against {baseline_rmse:g} for {self.baseline}."
        )
        if self.is_uncorrected:
            text += " A correction would be worse than none, so the curve only gains intervals."
        return f"{text} {self.shortfall}".strip()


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
    least_samples: int = MIN_SAMPLES,
) -> Trained:
    """Cross-validate the recipe, and then fit it to all the examples.

    Every choice of the recipe is made anew in each fold, so the figures flatter nothing.
    With fewer than `least_samples`, the model does not pass.
    """
    folds = _folds_of(examples, method.seed)
    fold_count = int(folds.max()) + 1
    fold_models = []
    fold_baselines = []
    for fold, (learn, _) in enumerate(splits(folds)):
        progress.log_detail(f"Fold {fold + 1} of {fold_count}")
        progress.advance(fold, fold_count)
        learnt = [examples[row] for row in learn]
        fold_models.append(estimator.fit(learnt, method))
        fold_baselines.append(baseline_of(estimator, fold_models[fold], learnt))
    progress.advance(fold_count, fold_count)

    held_out = []
    baselines = []
    for example, fold in zip(examples, folds, strict=True):
        held_out.append(estimate_or_none(fold_models[fold], example))
        baselines.append(fold_baselines[fold](example))
    if not any(held_out):
        raise BadInput("The images differ so much that each was refused once it was left out.")
    errors = errors_of(held_out, baselines, examples)
    baseline_errors = errors_of(baselines, baselines, examples)
    model = estimator.fit(examples, method)

    # Where the camera is right as it is, a correction only adds the lab's noise. The samples
    # still give the curve its intervals.
    is_uncorrected = (
        estimator.untrained is not None
        and count_samples(examples) >= MIN_SAMPLES
        and not is_good_enough(estimator, errors, baseline_errors)
    )
    if is_uncorrected:
        progress.log(f"A correction makes it worse: RMSE {rmse(errors):.3g}")
        model = model.uncorrected()
        fold_models = [fold_model.uncorrected() for fold_model in fold_models]
        held_out = [answer and each for answer, each in zip(held_out, baselines, strict=True)]
        errors = baseline_errors

    answers = [answer for answer in held_out if answer]
    answered = [example for example, answer in zip(examples, held_out, strict=True) if answer]
    if count_samples(answered) >= MIN_SAMPLES:
        model = model.with_intervals(answered, answers)
    shortfall = _shortfall(examples, held_out, least_samples)
    figures = OutOfFoldFigures(
        samples=count_samples(examples),
        folds=fold_count,
        refused=len(examples) - len(answers),
        unit=answers[0].unit if isinstance(answers[0], Amount) else "points",
        rmse=rmse(errors),
        mae=mae(errors),
        baseline=baseline_name(estimator),
        baseline_rmse=rmse(baseline_errors),
        passes=is_good_enough(estimator, errors, baseline_errors) and not shortfall,
        shortfall=shortfall,
        is_uncorrected=is_uncorrected,
    )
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


def _shortfall(examples: Sequence[Example], held_out: Answers, least_samples: int) -> str:
    """Say why a model cannot pass however small its error is, or else give ""."""
    samples = count_samples(examples)
    if samples < least_samples:
        return f"It learnt from {samples} samples, and needs {least_samples} to pass."
    if held_out.count(None) > MOST_REFUSED * len(examples):
        return "It refuses most of the samples that it has not seen."
    return ""
