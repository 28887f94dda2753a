"""A sample's estimate and its error, when some of its frames may be refused."""

from collections.abc import Callable, Sequence

import numpy as np

from estimators.errors import Refusal
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model, Weights
from estimators.values.arrays import Floats
from estimators.values.features import Features
from estimators.values.results import Amount, Grading

Pending = Callable[[], Features]
"""Gives a frame's features, or raises the `Refusal` that measuring it met."""

MOST_REFUSED = 0.05
"""Up to this share of a total may be filled in from the mean of the other frames."""


def estimate_sample(
    model: Model, frames: Sequence[Pending], weights: Weights = None
) -> Amount | Grading:
    """Estimate from those of the frames that the model accepts. May raise `Refusal`."""
    remains: list[Features] = []

    def check(frame: Features) -> None:
        if len(frames) == 1:
            return  # The estimate itself will refuse it.
        try:
            model.estimate([frame])
        except Refusal:
            remains.extend(model.remains_of_refused(frame))
            raise

    usable, weights = _usable_frames(frames, weights, check)
    return model.estimate([*usable, *remains], weights)


def learnable_frames(
    estimator: Estimator, method: Method, frames: Sequence[Pending], weights: Weights
) -> tuple[list[Features], Weights]:
    """Give the frames that the method can learn from, with weights. May raise `Refusal`."""
    return _usable_frames(frames, weights, lambda frame: estimator.check_frame(frame, method))


def _usable_frames(
    frames: Sequence[Pending], weights: Weights, check: Callable[[Features], object]
) -> tuple[list[Features], Weights]:
    """Drop the refused frames, and raise the others' weights to make up for them.

    A curve or a content can do without a frame. A total cannot: it would just read low.
    """
    usable = {}
    refusals = []
    for index, load in enumerate(frames):
        try:
            frame = load()
            check(frame)
        except Refusal as refusal:
            refusals.append(refusal)
        else:
            usable[index] = frame
    if not usable:
        raise refusals[0]
    if weights and refusals:
        kept_share = sum(weights[index] for index in usable) / sum(weights)
        if kept_share < 1 - MOST_REFUSED:
            raise Refusal(f"{len(refusals)} of its {len(frames)} frames refused: {refusals[0]}")
        weights = [weights[index] / kept_share for index in usable]
    return list(usable.values()), weights


def error_of(result: Amount | Grading, example: Example) -> Floats:
    """Give estimate minus lab: (1,) for an amount, or (sieves that both have,) in points."""
    if isinstance(result, Amount):
        return np.array([result.value - example.amount])
    assert result.curve
    errors = result.curve.passing_at(example.curve.sieves_mm) - example.curve.passing_pct
    return np.asarray(errors[~np.isnan(errors)])


def estimate_or_none(model: Model, example: Example) -> Amount | Grading | None:
    """Estimate the example, or give None if the model refuses it."""
    try:
        return model.estimate(example.frames, example.weights)
    except Refusal:
        return None
