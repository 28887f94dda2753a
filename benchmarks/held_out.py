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
from estimators.learning.models import Example, Method
from estimators.learning.regression import splits
from estimators.learning.training import train
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Integers
from estimators.values.results import Amount

Split = tuple[Integers, Integers]


@dataclass(frozen=True)
class Held:
    rmse: float
    refused: float
    covered: float
    width: float


def read_examples(estimator: Estimator, folder: Path, column: str, setup: Setup) -> list[Example]:
    labels = LabelsFile(folder / "labels.csv")
    return [
        Example(p.sample, p.sample, [estimator.measure(read_image(p.path), setup)], truth)
        for p, truth in zip(labels.photos, labels.amounts(column), strict=True)
        if truth is not None
    ]


def repeated_splits(examples: Sequence[Example], folds: int, repeats: int) -> list[Split]:
    groups = [example.group for example in examples]
    return [s for seed in range(repeats) for s in splits(grouped_folds(groups, folds, 100 + seed))]


def hold_out(
    estimator: Estimator, examples: Sequence[Example], method: Method, parts: Iterable[Split]
) -> Held:
    """A refusal counts as a guess of the mean. Only `auto` gets intervals, to save time."""
    errors, inside, widths, refused = [], [], [], 0
    for learn, test in parts:
        usable = []
        for row in learn:
            with suppress(Refusal):
                estimator.check_frame(examples[row].frames[0], method)
                usable.append(examples[row])
        auto = method.recipe == "auto"
        model = train(estimator, usable, method).model if auto else estimator.fit(usable, method)
        for example in (examples[row] for row in test):
            try:
                result = model.estimate(example.frames)
            except Refusal:
                result, refused = (
                    Amount(float(np.mean([e.amount for e in usable])), ""),
                    refused + 1,
                )
            assert isinstance(result, Amount)
            errors.append(result.value - example.amount)
            if result.interval:
                inside.append(result.interval[0] <= example.amount <= result.interval[1])
                widths.append(result.interval[1] - result.interval[0])
    rmse = float(np.sqrt(np.mean(np.square(errors))))
    return Held(
        rmse, refused / len(errors), float(np.mean(inside or 0)), float(np.mean(widths or 0))
    )


def compare(what: str, auto: Held, paper: Held) -> float:
    ratio = auto.rmse / paper.rmse
    report(f"{what}: RMSE", f"{auto.rmse:.3g}; paper {paper.rmse:.3g}; ratio {ratio:.2f}")
    report(
        f"{what}: intervals",
        f"cover {auto.covered:.0%}, width {auto.width / auto.rmse:.1f} RMSE; "
        f"refused {auto.refused:.1%}, paper {paper.refused:.1%}",
    )
    return ratio
