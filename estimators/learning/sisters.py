"""A new plant's model, with the samples of its sister plants as a prior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.learning.samples import error_of, estimate_or_none
from estimators.reports.error_figures import rmse

Item = TypeVar("Item")
Sisters = Mapping[str, Sequence[Example]]
"""By plant, oldest first."""

LEAST_OWN = 5
"""The samples that a plant needs of its own, however many it borrows."""
MOST_BORROWED = 120
"""From all sisters together, so that the plant's own samples still have a say."""
LEAST_BORROWED_A_SISTER = 10
MOST_LEFT_OUT = 6
"""The sisters that are tried as the new plant."""


def newest_to_borrow(sisters: Mapping[str, list[Item]]) -> dict[str, list[Item]]:
    """Cut each sister's samples, which are oldest first, down to its part of `MOST_BORROWED`."""
    if not sisters:
        return {}
    count = max(MOST_BORROWED // len(sisters), LEAST_BORROWED_A_SISTER)
    return {plant: samples[-count:] for plant, samples in sisters.items()}


def with_prior(estimator: Estimator, sisters: Sisters) -> Estimator:
    """Make `fit` give one model of all the plants, less the bias on the plant's own samples."""
    prior = [example for examples in sisters.values() for example in examples]
    if not prior:
        return estimator

    def fit(own: Sequence[Example], method: Method) -> Model:
        model = estimator.fit([*prior, *own], method)
        answered = []
        answers = []
        for example in own:
            answer = estimate_or_none(model, example)
            if answer:
                answered.append(example)
                answers.append(answer)
        if not answered:
            return model
        # The bias of a few samples is partly chance, so not all of it is taken off.
        share = len(answered) / (len(answered) + 0.5)
        return model.adjusted(answered, answers, share)

    return replace(estimator, fit=fit)


def leave_a_plant_out(
    estimator: Estimator,
    own: Sequence[Example],
    sisters: Sisters,
    method: Method,
    progress: TrainingProgress = SILENT,
) -> dict[str, float]:
    """Try each sister as the new plant, with as few samples. Give its RMSE on its later ones."""
    rmse_by_plant = {}
    for plant, examples in list(sisters.items())[:MOST_LEFT_OUT]:
        progress.check_cancelled()
        first = examples[: min(len(own), len(examples) // 2)]
        learnt_groups = {example.group for example in first}
        later = [example for example in examples if example.group not in learnt_groups]
        if not first or not later:
            continue
        swapped = {**sisters, plant: own}
        model = with_prior(estimator, swapped).fit(first, method)
        errors = []
        for example in later:
            answer = estimate_or_none(model, example)
            if answer:
                errors.append(error_of(answer, example))
        if errors:
            rmse_by_plant[plant] = rmse(np.concatenate(errors))
    return rmse_by_plant
