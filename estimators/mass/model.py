"""A trained model of mass: which of its blends reads a frame, and how sure the answer is."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from estimators.errors import Refusal
from estimators.learning import ensemble
from estimators.learning.ensemble import Member
from estimators.learning.models import AmountModel, Model, Weights
from estimators.mass import recipes
from estimators.mass.familiarity import Familiar
from estimators.mass.features import MassFeatures, QuickFeatures, in_detail
from estimators.mass.quantity import MASS
from estimators.mass.recipes import Levelled
from estimators.mass.usual_scene import Judgement, UsualScene
from estimators.values.results import Amount

SKETCH_GOOD_ENOUGH = 1.1
"""The sketch is preferred up to this ratio of errors, which a hundred samples show by chance."""
MOST_LIGHT_ERROR = 0.5
"""A frame is refused if the doubt about its light moves its mass by more than this share."""


class Reading(NamedTuple):
    """One frame's mass, and what it adds to the interval that the training found."""

    mass: float
    widening: float = 1.0
    """A factor on the interval's half-width."""
    light_error: float = 0.0
    """How far the mass would move under the other gains that fit the frame."""


class SketchBlend(Struct, frozen=True):
    members: list[Member]
    error_ratio: float
    """Its error under validation, over that of the blend which reads the features in detail."""


class MassModel(AmountModel, frozen=True, kw_only=True):
    UNIT = MASS.unit
    EXTENSIVE = True

    members: list[Member]
    """The blend that reads the features in detail."""
    familiar: Familiar
    scene: UsualScene | None = None
    """None if it learnt from frames without a sketch."""
    keen: SketchBlend | None = None
    sturdy: SketchBlend | None = None
    """These read the sketch in any light, and the second at any grain. `paper` has neither."""

    @property
    def limits(self) -> tuple[float, float]:
        if self.method.target:
            return -math.inf, math.inf
        return 0, math.inf

    @property
    def prefers_sketch(self) -> bool:
        """Tell whether the sketch reads every frame. It needs a steady belt to measure against."""
        if not (self.keen and self.scene and self.scene.knows_belt):
            return False
        return self.keen.error_ratio <= SKETCH_GOOD_ENOUGH

    def estimate(self, frames: Sequence[QuickFeatures], weights: Weights = None) -> Amount:
        """Estimate the mass; for a single frame, also give the length of belt that it shows."""
        readings = [self._read(frame) for frame in frames]
        amount = self.combined([reading.mass for reading in readings], weights)
        if amount.interval:
            widening = np.average([reading.widening for reading in readings], weights=weights)
            light_errors = [reading.light_error for reading in readings]
            light_error = np.average(light_errors, weights=weights) * self._frames_in_total(weights)
            half_width = float(widening * (amount.interval[1] - amount.value) + light_error)
            low = max(amount.value - half_width, self.limits[0])
            amount = replace(amount, interval=(low, amount.value + half_width))
        if len(frames) == 1 and frames[0].length_mm:
            return replace(amount, length_mm=round(frames[0].length_mm, 3))
        return amount

    def _read(self, frame: QuickFeatures) -> Reading:
        self.familiar.check_size(frame)
        if not (self.scene and frame.sketch):
            return self._read_without_sketch(in_detail(frame))

        judged = self.scene.judge(frame.sketch)
        if judged.is_empty and not self.method.target:
            return Reading(0.0)
        blend = self.keen if judged.has_usual_grain else self.sturdy
        is_usual = judged.light.is_usual and judged.has_usual_grain
        if blend and (self.prefers_sketch or not is_usual):
            reading = self._read_sketch(frame, blend, judged)
        elif judged.light.is_usual:
            reading = Reading(self._mass_in_detail(in_detail(frame)))
        else:
            raise Refusal(judged.light.change)
        self.familiar.check_mass(reading.mass)
        return reading._replace(widening=reading.widening * judged.widening)

    def _widening_for(self, error_ratio: float) -> float:
        """Tell how much less sure a blend is than the preferred one, whose interval is known."""
        if self.keen and self.prefers_sketch:
            error_ratio /= self.keen.error_ratio
        return max(error_ratio, 1)

    def _read_without_sketch(self, frame: MassFeatures) -> Reading:
        self.familiar.check(frame)
        if self.familiar.is_empty(frame) and not self.method.target:
            return Reading(0.0)
        mass = self._mass_in_detail(frame)
        self.familiar.check_mass(mass)
        return Reading(mass, self._widening_for(1))

    def _mass_in_detail(self, frame: MassFeatures) -> float:
        _check_appearance(self.members, frame)
        return float(ensemble.predict(self.members, recipes.VIEWS, [frame])[0])

    def _read_sketch(self, frame: QuickFeatures, blend: SketchBlend, judged: Judgement) -> Reading:
        _check_appearance(blend.members, frame)
        levelled = [Levelled.of(frame, gain, blend is self.sturdy) for gain in judged.light.gains]
        masses = ensemble.predict(blend.members, recipes.SKETCH_VIEWS, levelled)
        mass = float(masses[0])
        light_error = float(np.abs(masses - mass).max())
        if light_error > MOST_LIGHT_ERROR * abs(mass):
            raise Refusal(judged.light.change)
        return Reading(mass, self._widening_for(blend.error_ratio), light_error)


def reads_only_sketch(model: Model) -> bool:
    """Tell whether it is a model of mass for which a frame's sketch is enough."""
    if not isinstance(model, MassModel):
        return False
    return model.prefers_sketch and not model.method.setup.pretrained


def _check_appearance(members: Sequence[Member], frame: QuickFeatures) -> None:
    if frame.appearance is None and any(member.view == recipes.PRETRAINED for member in members):
        raise Refusal("the model needs pretrained features, which this frame lacks")
