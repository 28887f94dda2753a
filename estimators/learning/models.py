"""What every model has and does, and what it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar, Self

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
    """Of a single particle: the coarsest sieve that holds it back."""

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
        """One answer for one frame, or for all the frames of a sample. May raise `Refusal`."""
        raise NotImplementedError

    def remains_of_refused(self, frame: Any) -> list[Any]:
        """The features of what a refused frame must still add to its sample, if anything."""
        return []

    def with_intervals(self, examples: Sequence[Example], held_out: Sequence[Any]) -> Self:
        """This model with intervals, from what its recipe estimated for unseen examples."""
        raise NotImplementedError

    def adjusted(self, examples: Sequence[Example], answers: Sequence[Any], share: float) -> Self:
        """This model less that share of the bias which its answers to the examples show."""
        raise NotImplementedError


class AmountModel(Model, frozen=True, kw_only=True):
    """A model of a single number."""

    UNIT: ClassVar[str]
    EXTENSIVE: ClassVar[bool]
    """Twice the material gives twice the number: true of a mass, not of a content."""

    spread: Spread | None = None
    adjustment: tuple[float, float] = (1.0, 0.0)
    """The factor and the offset that fit a model of several plants to one of them."""

    @property
    def limits(self) -> tuple[float, float]:
        raise NotImplementedError

    def predict(self, frame: Any) -> float:
        raise NotImplementedError

    def estimate(self, frames: Sequence[Any], weights: Weights = None) -> Amount:
        (low, high), (factor, offset) = self.limits, self.adjustment
        values = [min(max(factor * self.predict(frame) + offset, low), high) for frame in frames]
        weights = weights if self.EXTENSIVE else None
        parts = sum(weights or [1])
        value, interval = parts * float(np.average(values, weights=weights)), None
        if self.spread:
            # The error of a calibration is shared by all frames, so it does not average out.
            half = parts * self.spread.half_width(value / parts)
            interval = max(value - half, low), min(value + half, high)
        return Amount(value, self.method.target or self.UNIT, interval)

    def with_intervals(self, examples: Sequence[Example], held_out: Sequence[Amount]) -> Self:
        parts = np.array([sum(e.weights) if e.weights and self.EXTENSIVE else 1 for e in examples])
        estimates = np.array([estimate.value for estimate in held_out]) / parts
        truths = np.array([example.amount for example in examples]) / parts
        return replace(self, spread=Spread.fit(estimates, truths, may_grow=self.EXTENSIVE))

    def adjusted(
        self, examples: Sequence[Example], answers: Sequence[Amount], share: float
    ) -> Self:
        lab, own = fmean(e.amount for e in examples), fmean(answer.value for answer in answers)
        if not self.EXTENSIVE:
            return replace(self, adjustment=(1.0, share * (lab - own)))
        return replace(self, adjustment=((lab / own) ** share if lab * own > 0 else 1.0, 0.0))
