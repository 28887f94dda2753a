"""A new plant's model, with the samples of its sister plants as a prior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model
from estimators.learning.samples import attempt, error_of

Item = TypeVar("Item")
Sisters = Mapping[str, Sequence[Example]]
"""By plant, oldest first."""

LEAST_OWN = 5
MOST_BORROWED = 120
MOST_LEFT_OUT = 6


def borrowed(sisters: Mapping[str, list[Item]]) -> dict[str, list[Item]]:
    """The newest of each, so that the plant's own samples still have a say."""
    return {
        plant: found[-max(MOST_BORROWED // len(sisters), 10) :] for plant, found in sisters.items()
    }


def with_prior(estimator: Estimator, sisters: Sisters) -> Estimator:
    """One model of all the plants, less the bias that is left on the plant's own samples."""
    prior = [example for found in sisters.values() for example in found]

    def fit(own: Sequence[Example], method: Method) -> Model:
        model = estimator.fit([*prior, *own], method)
        answered = [(e, answer) for e in own if (answer := attempt(model, e))]
        if not answered:
            return model
        examples, answers = zip(*answered, strict=True)
        return model.adjusted(examples, answers, len(answered) / (len(answered) + 0.5))

    return replace(estimator, fit=fit) if prior else estimator


def leave_a_plant_out(
    estimator: Estimator, own: Sequence[Example], sisters: Sisters, method: Method
) -> dict[str, float]:
    """Each sister's RMSE on its other samples, had it been the new plant, with as few as that."""
    found = {}
    for plant, examples in list(sisters.items())[:MOST_LEFT_OUT]:
        first = examples[: min(len(own), len(examples) // 2)]
        rest = [e for e in examples if e.group not in {known.group for known in first}]
        if first and rest:
            model = with_prior(estimator, {**sisters, plant: own}).fit(first, method)
            if errors := [error_of(answer, e) for e in rest if (answer := attempt(model, e))]:
                found[plant] = float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
    return found
