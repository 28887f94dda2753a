"""Scoring a recipe of mass or copper on samples that it never saw."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.timing import report
from estimators.errors import Refusal
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile
from estimators.imaging.camera import Setup
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model
from estimators.learning.regression import splits
from estimators.learning.training import train
from estimators.quantity import Quantity
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Integers
from estimators.values.results import Amount

Split = tuple[Integers, Integers]
"""The rows to train on, and the rows to test on."""


@dataclass(frozen=True)
class HeldOutScore:
    rmse: float
    refused_share: float
    covered_share: float
    interval_width: float
    """The mean. This and `covered_share` are 0 without intervals."""


def read_examples(quantity: Quantity, folder: Path, column: str, setup: Setup) -> list[Example]:
    labels = LabelsFile(folder / "labels.csv")
    examples = []
    for photo, truth in zip(labels.photos, labels.amounts(column), strict=True):
        if truth is not None:
            features = quantity.measure(read_image(photo.path, setup.decoding), setup)
            examples.append(Example(photo.sample, photo.sample, [features], truth))
    return examples


def repeated_splits(examples: Sequence[Example], folds: int, repeats: int) -> list[Split]:
    groups = [example.group for example in examples]
    all_splits: list[Split] = []
    for repeat in range(repeats):
        all_splits += splits(grouped_folds(groups, folds, 100 + repeat))
    return all_splits


def hold_out(
    estimator: Estimator, examples: Sequence[Example], method: Method, all_splits: Iterable[Split]
) -> HeldOutScore:
    """Train and test on each split. A refusal counts as a guess of the mean."""
    errors = []
    covered = []
    widths = []
    refusals = 0
    for train_rows, test_rows in all_splits:
        training = _usable(estimator, [examples[row] for row in train_rows], method)
        model = _train(estimator, training, method)
        for row in test_rows:
            example = examples[row]
            try:
                result = model.estimate(example.frames)
            except Refusal:
                refusals += 1
                result = mean_amount(training)
            assert isinstance(result, Amount)
            errors.append(result.value - example.amount)
            if result.interval:
                low, high = result.interval
                covered.append(low <= example.amount <= high)
                widths.append(high - low)
    return HeldOutScore(
        rmse=float(np.sqrt(np.mean(np.square(errors)))),
        refused_share=refusals / len(errors),
        covered_share=float(np.mean(covered)) if covered else 0,
        interval_width=float(np.mean(widths)) if widths else 0,
    )


def mean_amount(examples: Sequence[Example]) -> Amount:
    """Give the answer that one would guess without a model."""
    return Amount(float(np.mean([example.amount for example in examples])), "")


def _usable(estimator: Estimator, examples: Sequence[Example], method: Method) -> list[Example]:
    usable = []
    for example in examples:
        with suppress(Refusal):
            estimator.check_frame(example.frames[0], method)
            usable.append(example)
    return usable


def _train(estimator: Estimator, examples: Sequence[Example], method: Method) -> Model:
    """Train a model. Only `auto` gets intervals, to save time."""
    if method.recipe == "auto":
        return train(estimator, examples, method).model
    return estimator.fit(examples, method)


def compare(what: str, auto: HeldOutScore, paper: HeldOutScore) -> float:
    """Report both recipes' scores, and give the ratio of their errors."""
    ratio = auto.rmse / paper.rmse
    report(f"{what}: RMSE", f"{auto.rmse:.3g}; paper {paper.rmse:.3g}; ratio {ratio:.2f}")
    report(
        f"{what}: intervals",
        f"cover {auto.covered_share:.0%}, width {auto.interval_width / auto.rmse:.1f} RMSE; "
        f"refused {auto.refused_share:.1%}, paper {paper.refused_share:.1%}",
    )
    return ratio
