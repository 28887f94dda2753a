"""How a frame's light differs from that of the training images, and the gain that undoes it.

A lamp scales the belt's level and all contrasts alike. A dirty window weakens the contrasts, and
lays its own grey over the belt. A new belt has another level, and leaves the contrasts about as
they were. One frame cannot always tell these apart, so every gain that fits it is kept.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from estimators.errors import Refusal
from estimators.mass.sketch import Sketch
from estimators.mass.usual_range import UsualRange
from estimators.translation import gettext_noop

BLACK_OFFSET = 4
"""Added to grey levels before they are compared, since a factor means little near black."""
MARGIN = 0.055
"""In logarithms. The light is usual up to this far outside the range of the training images."""
VEIL_MARGIN = 8
"""In grey levels, the same for the darkest part of a frame."""
STEADY_DEVIATION = 0.1
"""Contrasts that varied more than this, in logarithms, fall with the material alone."""
GAIN_RANGE = (0.35, 1.7)
"""The sketch's ladders reach far enough to undo these gains."""
MOST_BELT_FACTOR = 2.0
"""On a belt that differs by more than this, other pieces stand out than did before."""
SAME_FACTOR = 1.15

DARKER = gettext_noop(
    "darker than the images that the model learnt from: check the lamp and the exposure"
)
BRIGHTER = gettext_noop(
    "brighter than the images that the model learnt from: check the exposure, shut out daylight, "
    "and clean the window"
)
VEILED = gettext_noop(
    "hazier than the images that the model learnt from: clean the window, and check for dust"
)
OTHER_BELT = gettext_noop(
    "the belt is darker or brighter than the one that the model learnt from: "
    "if it is a new belt, train again"
)


class Light(NamedTuple):
    gains: list[float]
    """Those that fit the frame, the likeliest first."""
    change: str = ""
    """What has changed, as the reason for a refusal. Empty in the usual light."""

    @property
    def is_usual(self) -> bool:
        return not self.change


class UsualLight(Struct, frozen=True):
    level: UsualRange
    contrast: UsualRange
    """These two are logarithms: of the belt's level, and of the loaded frames' top contrast."""
    common_contrasts: tuple[float, float]
    """Eight in ten of those contrasts lie between these."""
    darkest: UsualRange

    @classmethod
    def fit(cls, sketches: Sequence[Sketch], loaded: Sequence[Sketch]) -> Self:
        contrasts = [log_level(sketch.top_contrast) for sketch in loaded]
        weak, strong = np.quantile(contrasts, (0.1, 0.9)).tolist()
        return cls(
            level=UsualRange.of([log_level(sketch.belt_level) for sketch in sketches]),
            contrast=UsualRange.of(contrasts),
            common_contrasts=(weak, strong),
            darkest=UsualRange.of([sketch.darkest for sketch in sketches]),
        )

    def of(self, sketch: Sketch) -> Light:
        """Judge a loaded frame's light, or raise `Refusal` if no gain can undo it."""
        if self._is_usual(sketch):
            return Light([1.0])
        contrast = log_level(sketch.top_contrast)
        lamp_gain = self.lamp_gain(sketch)
        gains = []
        for usual in (self.contrast.median, *self.common_contrasts):
            # Nothing but the lamp strengthens contrasts.
            gains.append(min(math.exp(contrast - usual), max(lamp_gain, 1)))
        if self._is_common(contrast):
            gains.append(1.0)
        change = _change(gains[0], lamp_gain)
        lamp_fits = not self.contrast.beyond(contrast - math.log(lamp_gain))
        if lamp_fits and lamp_gain < 1 / SAME_FACTOR:
            # A veil seldom darkens the belt, and the belt's level is steadier than the material.
            gains.insert(0, lamp_gain)
            change = DARKER
        elif self._is_common(contrast - math.log(lamp_gain)) and lamp_gain > SAME_FACTOR:
            gains.append(lamp_gain)
            change = BRIGHTER

        least, most = GAIN_RANGE
        if not least <= gains[0] <= most:
            raise Refusal(change)
        if change == OTHER_BELT and not _is_near_1(lamp_gain / gains[0], MOST_BELT_FACTOR):
            raise Refusal(change)
        return Light([min(max(gain, least), most) for gain in gains], change)

    def lamp_gain(self, sketch: Sketch) -> float:
        """Give the gain, if the lamp is all that has changed."""
        usual_level = max(math.exp(self.level.median) - BLACK_OFFSET, 1)
        return max(sketch.belt_level, 1) / usual_level

    def has_usual_belt(self, sketch: Sketch) -> bool:
        return abs(self.level.beyond(log_level(sketch.belt_level))) <= MARGIN

    def _is_common(self, contrast: float) -> bool:
        """Tell whether frames often have this contrast. One of black pieces alone has far less."""
        weak, strong = self.common_contrasts
        return weak - 2 * MARGIN <= contrast <= strong + 2 * MARGIN

    def _is_usual(self, sketch: Sketch) -> bool:
        if not self.has_usual_belt(sketch):
            return False
        shows_shadows = sketch.darkest < sketch.belt_level / 2
        if shows_shadows and self.darkest.beyond(sketch.darkest) > VEIL_MARGIN:
            return False
        if self.contrast.deviation > STEADY_DEVIATION:
            return True
        contrast = log_level(sketch.top_contrast)
        # Far weaker contrast on the usual belt is a stain or a faint piece.
        is_faint = contrast - self.contrast.median < math.log(0.5)
        return is_faint or self.contrast.beyond(contrast) >= -MARGIN


def log_level(grey_level: float) -> float:
    return math.log(max(grey_level, 0) + BLACK_OFFSET)


def _change(gain: float, lamp_gain: float) -> str:
    """Name what best explains the contrasts' gain together with the belt's."""
    if gain < 1 / SAME_FACTOR and lamp_gain > SAME_FACTOR * gain:
        return VEILED
    if _is_near_1(gain, SAME_FACTOR) and not _is_near_1(lamp_gain / gain, SAME_FACTOR):
        return OTHER_BELT
    return DARKER if lamp_gain < 1 else BRIGHTER


def _is_near_1(ratio: float, factor: float) -> bool:
    return 1 / factor <= ratio <= factor
