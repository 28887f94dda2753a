"""What the glances of a model's training images showed. An unlike frame is doubted, or refused."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from estimators.errors import Refusal
from estimators.mass import glance as sums_of
from estimators.mass.familiarity import VISIBLE_COVER, empty_cover
from estimators.mass.glance import Glance
from estimators.mass.usual_light import BRIGHTER, DARKER, Light, UsualLight, log_level
from estimators.mass.usual_range import UsualRange
from estimators.values.arrays import Floats

MATERIAL_RUNG = 1
CLEAR_RUNG = 3
"""Among the rungs that are read: from 10 grey levels a pixel is material, from 33 clearly so."""
MOST_EXCESS = 3.0
"""A frame is refused if a trait lies this many steps outside its usual range."""
WIDENING_A_STEP = 0.7
UNUSUAL_LIGHT_WIDENING = 1.3
"""Undoing a gain brings back neither what was clipped nor what sank into the noise."""
COVERED_FACTOR = 0.5
"""The belt is covered if less of it shows than this much of the least that the model saw."""
LEAST_BARE_SHARE = 0.02
BELT_SHOWS_FROM = 0.1
"""If more was usually bare, a frame with under `LEAST_BARE_SHARE` is covered, learnt or not."""
NOISE_SOFTNESS = 1.2
"""Below this, neighbouring pixels differ as much as distant ones."""
STEADY_BELT = 0.2
"""The deviation of the belt's level, in logarithms, up to which an empty belt can be recognised."""
EMPTY_LAMP_RANGE = (0.45, 1.4)
"""Under a brighter belt there may be a veil, which would hide a load."""
FLAT_CONTRAST = 2

COVERED = "the belt is covered, so the camera cannot tell how deep the load is"
NOISY = "far noisier than the images that the model learnt from: check the camera and its gain"
NO_BELT = "the image shows neither material nor the belt that the model learnt from"
UNLIKE = "the material is unlike any that the model learnt from: weigh some, and train again"
BLURRED = "out of focus or smeared, beside the images that the model learnt from"
CLIPPED = "overexposed, beside the images that the model learnt from: shorten the exposure"
UNEVEN = "the light is more uneven than the model learnt: check the lamps and the window"
TINTED = "the lamp or the belt has another colour than the model learnt"
PATCHY = "the belt is patchier than the model learnt: check the window, daylight and the belt"


class Seen(NamedTuple):
    """A glance, and what it would show at a gain of 1."""

    glance: Glance
    gain: float
    sums: Floats

    @classmethod
    def of(cls, glance: Glance, gain: float = 1.0) -> "Seen":
        return cls(glance, gain, glance.sums_without(gain))

    @property
    def cover(self) -> float:
        """The share of the region that is covered by anything thicker than grit."""
        return float(self.sums[sums_of.ANY_CONTRAST, MATERIAL_RUNG, sums_of.THICK_AREA])

    def of_belt(self, value: float) -> float:
        """Give a value as a share of the belt's level."""
        return value / (abs(self.glance.belt_level) + 20)

    def material_mean(self, which: int) -> float:
        """Give the logarithm of the mean that one of the sums has inside the pieces."""
        on_rung = self.sums[sums_of.ANY_CONTRAST, MATERIAL_RUNG]
        return math.log(on_rung[which] / (on_rung[sums_of.INSIDE] + 1e-6) + 0.02)

    def faint_share(self) -> float:
        """Give the share of the region that differs from the belt widely, but not clearly."""
        areas = self.sums[sums_of.ANY_CONTRAST, :, sums_of.THICKER_AREA]
        return float(areas[MATERIAL_RUNG] - areas[CLEAR_RUNG])


class Trait(NamedTuple):
    measure: Callable[[Seen], float]
    least_step: float
    """A step is this much more than the deviation, so that a steady trait may still vary."""
    if_higher: str
    if_lower: str = ""
    """The reasons for a refusal. Without one, that side does no harm."""


def _material_trait(which: int) -> Trait:
    return Trait(lambda seen: seen.material_mean(which), 0.1, UNLIKE, UNLIKE)


BELT_TRAITS = {
    "grain": Trait(lambda seen: seen.glance.belt_grain / seen.gain, 0.8, NOISY),
    "slope": Trait(lambda seen: seen.of_belt(seen.glance.belt_slope), 0.015, UNEVEN),
    "red": Trait(lambda seen: seen.of_belt(seen.glance.belt_red), 0.015, TINTED, TINTED),
    "yellow": Trait(lambda seen: seen.of_belt(seen.glance.belt_yellow), 0.015, TINTED, TINTED),
}
LOAD_TRAITS = {
    "clipped": Trait(lambda seen: seen.glance.clipped_share, 0.015, CLIPPED),
    "softness": Trait(lambda seen: seen.glance.softness, 0.04, BLURRED),
    "faint": Trait(Seen.faint_share, 0.02, PATCHY),
    "contrast": _material_trait(sums_of.CONTRAST),
    "tint": Trait(lambda seen: seen.material_mean(sums_of.TINT), 0.1, UNLIKE),
    "fine relief": _material_trait(sums_of.FINE_RELIEF),
    "coarse relief": _material_trait(sums_of.COARSE_RELIEF),
}
"""Model files store the names of both kinds of traits."""


class Judgement(NamedTuple):
    light: Light
    is_empty: bool = False
    widening: float = 1.0
    """A factor on the interval's half-width."""


class UsualScene(Struct, frozen=True):
    light: UsualLight
    traits: dict[str, UsualRange]
    empty_cover: float
    """Up to this cover, what differs from the belt is its own marks."""
    least_bare_share: float
    knows_belt: bool
    """Whether the belt looked steady enough for an image of nothing else to be known for it."""

    @classmethod
    def fit(cls, glances: Sequence[Glance], masses: Floats) -> Self:
        """Take the ranges of the glances, which show the (glances,) masses."""
        every = [Seen.of(glance) for glance in glances]
        most_marks = empty_cover(np.array([seen.cover for seen in every]), masses)
        loaded = [seen for seen in every if seen.cover > max(most_marks, VISIBLE_COVER)] or every
        traits = {}
        for group, frames in ((BELT_TRAITS, every), (LOAD_TRAITS, loaded)):
            for name, trait in group.items():
                traits[name] = UsualRange.of([trait.measure(seen) for seen in frames])
        return cls(
            light=UsualLight.fit(glances, [seen.glance for seen in loaded]),
            traits=traits,
            empty_cover=most_marks,
            least_bare_share=_least_bare_share(glances),
            knows_belt=bool(0 in masses) or _has_steady_belt(glances),
        )

    def judge(self, glance: Glance) -> Judgement:
        """Compare a frame with the training images. Raise `Refusal` if it is too unlike them."""
        if glance.softness < NOISE_SOFTNESS and glance.top_contrast > 10 * FLAT_CONTRAST:
            raise Refusal(NOISY)
        if glance.bare_share < self.least_bare_share:
            raise Refusal(COVERED)

        lamp_gain = 1.0 if self.light.has_usual_belt(glance) else self.light.lamp_gain(glance)
        # The dimmer the lamp, the fainter is what counts as material.
        dimmed = Seen.of(glance, min(lamp_gain, 1))
        if dimmed.cover <= self.empty_cover:
            self._check_empty(dimmed, lamp_gain)
            return Judgement(Light([1.0]), is_empty=True)

        light = self.light.of(glance)
        steps = self._steps_outside(Seen.of(glance, light.gains[0]), BELT_TRAITS | LOAD_TRAITS)
        widening = 1 + WIDENING_A_STEP * steps
        if not light.is_usual:
            widening *= UNUSUAL_LIGHT_WIDENING
        return Judgement(light, widening=widening)

    def _check_empty(self, seen: Seen, lamp_gain: float) -> None:
        """Raise `Refusal` unless a frame without material really shows the belt."""
        is_flat = seen.glance.belt_grain < 0.1 * self.traits["grain"].median
        if not self.knows_belt or (is_flat and seen.glance.top_contrast < FLAT_CONTRAST):
            raise Refusal(NO_BELT)
        dimmest, brightest = EMPTY_LAMP_RANGE
        if lamp_gain < dimmest:
            raise Refusal(DARKER)
        if lamp_gain > brightest:
            raise Refusal(BRIGHTER)
        self._steps_outside(seen, BELT_TRAITS)

    def _steps_outside(self, seen: Seen, traits: dict[str, Trait]) -> float:
        """Tell how far the oddest trait lies outside its range. Raise `Refusal` if too far."""
        most_steps = 0.0
        for name, trait in traits.items():
            usual = self.traits[name]
            steps = usual.beyond(trait.measure(seen)) / (usual.deviation + trait.least_step)
            reason = trait.if_higher if steps > 0 else trait.if_lower
            if not reason:
                continue
            if abs(steps) > MOST_EXCESS:
                raise Refusal(reason)
            most_steps = max(most_steps, abs(steps))
        return most_steps


def _least_bare_share(glances: Sequence[Glance]) -> float:
    shares = [glance.bare_share for glance in glances]
    least = COVERED_FACTOR * min(shares)
    if np.median(shares) > BELT_SHOWS_FROM:
        return max(least, LEAST_BARE_SHARE)
    return least


def _has_steady_belt(glances: Sequence[Glance]) -> bool:
    """Judge by the barest frames: in the others, the load may have been taken for the belt."""
    barest_first = sorted(glances, key=lambda glance: -glance.bare_share)
    barest = barest_first[: len(glances) // 3 + 2]
    return float(np.std([log_level(glance.belt_level) for glance in barest])) < STEADY_BELT
