"""What a mass model's training images looked like, so that it can refuse unlike ones."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct, field

from estimators.errors import Refusal
from estimators.learning.regression import Scaler
from estimators.mass import pieces, texture
from estimators.mass.features import MassFeatures, QuickFeatures
from estimators.values.arrays import Floats

SIZE_FACTOR = 1.1
LIGHT_FACTOR = 1.8
EMPTY_LIGHT_FACTOR = 1.25
"""By these factors, a frame's size and light may lie outside the range of the training images."""
LIGHT_OFFSET = 4
"""Added to grey levels before they are compared, since a factor means little near black."""
SOFTNESS_MARGIN = 0.9
ALWAYS_SHARP_ENOUGH = 2.5
ODDNESS_FACTOR = 1.4
"""Material may look this much odder than the oddest that the model learnt from."""
ALWAYS_ALLOWED_ODDNESS = 6
EXTRA_TRAIT_DEVIATION = 0.08
"""Few samples understate the variety, so a little is always allowed."""
MOST_MASS_FACTOR = 5.0
VISIBLE_COVER = 1e-3


class Familiar(Struct, frozen=True):
    """The range of the training images. Each pair is the least and the most among them."""

    darkest: tuple[float, float]
    median: tuple[float, float]
    side_px: tuple[float, float]
    side_mm: tuple[float, float]
    """Zeros if the scale was not known."""
    softest: float
    empty_cover: float
    """Up to this `cover`, what differs from the belt is its own marks."""
    trait_scaler: Scaler = field(name="look")
    """Turns a frame's `_material_traits` into deviations from the usual ones."""
    oddest: float
    """The largest such deviation."""
    heaviest: float

    @classmethod
    def fit(cls, frames: Sequence[MassFeatures], masses: Floats) -> Self:
        """Take the range of the frames, which show the (frames,) masses."""
        with_material = [frame for frame in frames if cover(frame) > VISIBLE_COVER]
        if not with_material:
            with_material = [frames[0]]
        traits = np.array([_material_traits(frame) for frame in with_material])
        trait_scaler = Scaler(traits.mean(axis=0), traits.std(axis=0) + EXTRA_TRAIT_DEVIATION)
        return cls(
            darkest=_range_of([frame.darkest for frame in frames]),
            median=_range_of([frame.median for frame in frames]),
            side_px=_range_of([frame.side_px for frame in frames]),
            side_mm=_range_of([frame.side_mm for frame in frames]),
            softest=max(frame.softness for frame in frames),
            empty_cover=empty_cover(np.array([cover(frame) for frame in frames]), masses),
            trait_scaler=trait_scaler,
            oddest=float(np.abs(trait_scaler(traits)).max()),
            heaviest=float(np.abs(masses).max()),
        )

    def check(self, frame: MassFeatures) -> None:
        """Raise `Refusal` for light, focus or material unlike those of the training images'."""
        self._check_light(frame)
        if self.is_empty(frame):
            return
        frame.image_quality.check_focus(max(self.softest + SOFTNESS_MARGIN, ALWAYS_SHARP_ENOUGH))
        oddness = np.abs(self.trait_scaler(_material_traits(frame))).max()
        if oddness > max(ODDNESS_FACTOR * self.oddest, ALWAYS_ALLOWED_ODDNESS):
            raise Refusal("the material is unlike any that the model learnt from")

    def check_mass(self, mass: float) -> None:
        if abs(mass) > MOST_MASS_FACTOR * self.heaviest:
            raise Refusal("far more material than the model learnt from")

    def is_empty(self, frame: MassFeatures) -> bool:
        return cover(frame) <= self.empty_cover

    def check_size(self, frame: QuickFeatures) -> None:
        if not _is_within(frame.side_px, self.side_px, SIZE_FACTOR):
            raise Refusal("the image or region has another size than those the model learnt from")
        scales_are_known = frame.side_mm and min(self.side_mm)
        if scales_are_known and not _is_within(frame.side_mm, self.side_mm, SIZE_FACTOR):
            raise Refusal("the image has another scale than those the model learnt from")

    def _check_light(self, frame: MassFeatures) -> None:
        lowest, highest = self.median
        factor = LIGHT_FACTOR
        if self.is_empty(frame):
            # The median is the belt on an empty frame, which no training image may have been.
            lowest = min(self.darkest)
            factor = EMPTY_LIGHT_FACTOR
        usual = (lowest + LIGHT_OFFSET, highest + LIGHT_OFFSET)
        if not _is_within(frame.median + LIGHT_OFFSET, usual, factor):
            raise Refusal("much darker or brighter than the images the model learnt from")


def cover(frame: MassFeatures) -> float:
    """Give the share of the region that is covered by anything thicker than grit."""
    return float(frame.pieces[0, 0, pieces.THICK_AREA])


def empty_cover(covers: Floats, masses: Floats) -> float:
    """Choose a cover above that of the empty frames, and below that of the smallest load."""
    smallest_load = covers[(masses != 0) & (covers > VISIBLE_COVER)].min(initial=1)
    belt_marks = covers[masses == 0].max(initial=0)
    # There may be no empty frame to learn from.
    assumed_marks = min(0.1 * smallest_load, 0.002)
    above_marks = max(1.5 * belt_marks, assumed_marks)
    return float(min(above_marks, 0.8 * smallest_load))


def _material_traits(frame: MassFeatures) -> Floats:
    """Give the material's (5,) mean shade, reliefs and colour, however much of it there is."""
    return frame.texture[texture.TRAIT_SUMS] / (frame.texture[texture.AREA] + 1e-6)


def _range_of(values: Sequence[float]) -> tuple[float, float]:
    return float(min(values)), float(max(values))


def _is_within(value: float, usual: tuple[float, float], factor: float) -> bool:
    low, high = usual
    return low / factor <= value <= high * factor
