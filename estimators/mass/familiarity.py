"""What a mass model's training images looked like, so that it can refuse unlike ones."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from estimators.errors import Refusal
from estimators.learning.regression import Scaler
from estimators.mass.features import MassFeatures
from estimators.values.arrays import Floats

LIGHT_FACTOR = 1.8
SIZE_FACTOR = 1.1
SOFTNESS_MARGIN = 0.9
EMPTY_LIGHT_FACTOR = 1.25
LOOK_FACTOR = 1.4
"""Material may look this much odder than the oddest that the model learnt from."""
MOST_MASS_FACTOR = 5.0


class Familiar(Struct, frozen=True):
    darkest: tuple[float, float]
    median: tuple[float, float]
    side_px: tuple[float, float]
    side_mm: tuple[float, float]
    """Zeros if the scale was not known."""
    softest: float
    empty_cover: float
    """Up to this, what differs from the belt is its own marks."""
    look: Scaler
    oddest: float
    heaviest: float

    @classmethod
    def fit(cls, frames: Sequence[MassFeatures], masses: Floats) -> Self:
        covers = np.array([cover(frame) for frame in frames])
        least = covers[(masses != 0) & (covers > 1e-3)].min(initial=1)
        marks = covers[masses == 0].max(initial=0)
        looks = np.array([_look(f) for f in frames if cover(f) > 1e-3] or [_look(frames[0])])
        # Few samples understate the variety, so a little is always allowed.
        look = Scaler(looks.mean(axis=0), looks.std(axis=0) + 0.08)
        return cls(
            look=look,
            oddest=float(np.abs(look(looks)).max()),
            heaviest=float(np.abs(masses).max()),
            darkest=_span([frame.darkest for frame in frames]),
            median=_span([frame.median for frame in frames]),
            side_px=_span([frame.side_px for frame in frames]),
            side_mm=_span([frame.side_mm for frame in frames]),
            softest=max(frame.softness for frame in frames),
            empty_cover=float(min(max(1.5 * marks, min(0.1 * least, 0.002)), 0.8 * least)),
        )

    def check(self, frame: MassFeatures) -> None:
        if not _within(frame.side_px, self.side_px, SIZE_FACTOR):
            raise Refusal("the image or region has another size than those the model learnt from")
        if (
            frame.side_mm
            and self.side_mm[0]
            and not _within(frame.side_mm, self.side_mm, SIZE_FACTOR)
        ):
            raise Refusal("the image has another scale than those the model learnt from")
        # The median is the belt on an empty frame, which no training image may have been.
        empty = self.is_empty(frame)
        usual = (self.darkest if empty else self.median)[0] + 4, self.median[1] + 4
        if not _within(frame.median + 4, usual, EMPTY_LIGHT_FACTOR if empty else LIGHT_FACTOR):
            raise Refusal("much darker or brighter than the images the model learnt from")
        if empty:
            return
        frame.health.check_focus(max(self.softest + SOFTNESS_MARGIN, 2.5))
        if np.abs(self.look(_look(frame))).max() > max(LOOK_FACTOR * self.oddest, 6):
            raise Refusal("the material is unlike any that the model learnt from")

    def check_mass(self, mass: float) -> float:
        if abs(mass) > MOST_MASS_FACTOR * self.heaviest:
            raise Refusal("far more material than the model learnt from")
        return mass

    def is_empty(self, frame: MassFeatures) -> bool:
        return cover(frame) <= self.empty_cover


def cover(frame: MassFeatures) -> float:
    """The share of the region that is covered by anything thicker than grit."""
    return float(frame.pieces[0, 0, 1])


def _look(frame: MassFeatures) -> Floats:
    """The material's mean shade, relief and colour, however much of it there is."""
    return frame.texture[1:6] / (frame.texture[0] + 1e-6)


def _span(values: Sequence[float]) -> tuple[float, float]:
    return float(min(values)), float(max(values))


def _within(value: float, span: Sequence[float], factor: float) -> bool:
    return span[0] / factor <= value <= span[1] * factor
