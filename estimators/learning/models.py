"""What every model has and does, and what it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.imaging.camera import Setup
from estimators.sieving.curve import Curve
from estimators.validation.intervals import Spread
from estimators.values.results import Amount, Grading

Weights = Sequence[float] | None
"""For frames that show successive parts of a sample, as on a belt: how many times each counts.
None if each shows all of it."""


@dataclass(frozen=True)
class Example:
    """Frames, and what the lab found for them."""

    sample: str
    group: str
    """Examples of one group stay in one fold."""
    frames: Sequence[Any]
    """The `Features` of each, all of the quantity's own type."""
    truth: float | Curve
    weights: Weights = None
    retained_on_mm: float = 0.0
    """For a single particle, the coarsest sieve that holds it back."""

    @property
    def amount(self) -> float:
        assert not isinstance(self.truth, Curve)
        return self.truth

    @property
    def curve(self) -> Curve:
        assert isinstance(self.truth, Curve)
        return self.truth


class Method(Struct, frozen=True):
    """How a model is to be trained."""

    recipe: str = "auto"
    setup: Setup = Setup()
    target: str | None = None
    """A column other than the quantity's own; the rules particular to it then do not apply."""
    seed: int = 0
    augment: bool = False
    grid_search: bool = False
    """This and `augment` are the options of the published particle network."""


class Model(Struct, frozen=True, kw_only=True):
    """Each quantity's model narrows `Any` to its own features and results."""

    method: Method
    summary: str
    """What the recipe chose, in a few words."""

    def estimate(self, frames: Sequence[Any], weights: Weights = None) -> Amount | Grading:
        """Give one answer for a frame, or for all the frames of a sample. May raise `Refusal`."""
        raise NotImplementedError

    def remains_of_refused(self, frame: Any) -> list[Any]:
        """Give the features of what a refused frame must still add to its sample, if anything."""
        return []

    def with_intervals(self, examples: Sequence[Example], held_out: Sequence[Any]) -> Self:
        """Give this model with intervals, from what its recipe estimated for unseen examples."""
        raise NotImplementedError

    def adjusted(self, examples: Sequence[Example], answers: Sequence[Any], share: float) -> Self:
        """Give this model less that share of the bias which its answers to the examples show."""
        raise NotImplementedError

    def uncorrected(self) -> Self:
        """Give this model without its correction of what the `untrained` one reads."""
        raise NotImplementedError


class BiasAdjustment(NamedTuple):
    """Fits a model of several plants to one of them: `factor` times its value, plus `offset`."""

    factor: float = 1.0
    offset: float = 0.0


class AmountModel(Model, frozen=True, kw_only=True):
    """A model of a single number."""

    UNIT: ClassVar[str]
    EXTENSIVE: ClassVar[bool]
    """Twice the material gives twice the number: true of a mass, not of a content."""

    spread: Spread | None = None
    adjustment: BiasAdjustment = BiasAdjustment()

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest value that it may give."""
        raise NotImplementedError

    def predict(self, frame: Any) -> float:
        """Give one frame's value, before the adjustment and the limits."""
        raise NotImplementedError

    def estimate(self, frames: Sequence[Any], weights: Weights = None) -> Amount:
        return self.combined([self.predict(frame) for frame in frames], weights)

    def combined(self, predictions: Sequence[float], weights: Weights) -> Amount:
        """Adjust the frames' predictions, and make one answer of them."""
        low, high = self.limits
        values = []
        for prediction in predictions:
            adjusted = self.adjustment.factor * prediction + self.adjustment.offset
            values.append(min(max(adjusted, low), high))

        mean = float(np.average(values, weights=weights if self.EXTENSIVE else None))
        frames_in_total = self._frames_in_total(weights)
        value = frames_in_total * mean
        interval = None
        if self.spread:
            # The error of a calibration is shared by all frames, so it does not average out.
            half_width = frames_in_total * self.spread.half_width(value / frames_in_total)
            interval = max(value - half_width, low), min(value + half_width, high)
        return Amount(value, self.method.target or self.UNIT, interval)

    def with_intervals(self, examples: Sequence[Example], held_out: Sequence[Amount]) -> Self:
        frames_in_total = np.array([self._frames_in_total(each.weights) for each in examples])
        estimates = np.array([estimate.value for estimate in held_out]) / frames_in_total
        truths = np.array([example.amount for example in examples]) / frames_in_total
        groups = [example.group for example in examples]
        return replace(self, spread=Spread.fit(estimates, truths, self.EXTENSIVE, groups))

    def adjusted(
        self, examples: Sequence[Example], answers: Sequence[Amount], share: float
    ) -> Self:
        lab = fmean(example.amount for example in examples)
        camera = fmean(answer.value for answer in answers)
        if not self.EXTENSIVE:
            adjustment = BiasAdjustment(offset=share * (lab - camera))
        elif lab * camera > 0:
            adjustment = BiasAdjustment(factor=(lab / camera) ** share)
        else:
            adjustment = BiasAdjustment()
        return replace(self, adjustment=adjustment)

    def _frames_in_total(self, weights: Weights) -> float:
        """Count how many frames' worth of material a sample's value adds up."""
        if self.EXTENSIVE and weights:
            return sum(weights)
        return 1
