"""What the sketches of a model's training images showed. An unlike frame is doubted, or refused."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct

from estimators.errors import Refusal
from estimators.mass import sketch as ladder
from estimators.mass.familiarity import VISIBLE_COVER, empty_cover
from estimators.mass.sketch import Sketch
from estimators.mass.usual_light import BRIGHTER, DARKER, Light, UsualLight, log_level
from estimators.mass.usual_range import UsualRange
from estimators.translation import gettext_noop
from estimators.values.arrays import Floats

MATERIAL_RUNG = 1
CLEAR_RUNG = 3
"""Among the rungs that are read: from 10 grey levels a pixel is material, from 33 clearly so."""
MOST_EXCESS = 3.0
"""A frame is refused if a trait lies this many steps outside its usual range."""
WIDENING_A_STEP = 0.7
UNUSUAL_LIGHT_WIDENING = 1.3
"""Undoing a gain brings back neither what was clipped nor what sank into the noise."""
COVERED_FACTOR = 0.7
"""The belt is covered if less of it shows than this much of the least that the model saw."""
ALWAYS_COVERED = 0.01
NEVER_COVERED = 0.15
"""Bare shares. The first holds even for loads that were learnt, as all deeper ones look alike."""
BELT_SHOWS_FROM = 0.05
"""A camera that never saw a larger bare share looks at the material alone."""
NOISE_SOFTNESS = 1.4
"""Below this, neighbouring pixels differ nearly as much as distant ones."""
NOISE_GRAIN = 1.5
"""In grey levels. This much more grain than usual, and no edges, is no bare belt."""
LEAST_CLEAR_SHARE = 0.003
"""Less material than this is too little to be judged by its look, and may be a stain."""
STEADY_BELT = 0.2
"""The deviation of the belt's level, in logarithms, up to which an empty belt can be recognised."""
EMPTY_LAMP_RANGE = (0.45, 1.4)
"""Under a brighter belt there may be a veil, which would hide a load."""
FLAT_CONTRAST = 2
GRAIN_FACTOR = 1.04

COVERED = gettext_noop("the belt is covered, so the camera cannot tell how deep the load is")
NOISY = gettext_noop(
    "far noisier than the images that the model learnt from: check the camera and its gain"
)
NO_BELT = gettext_noop("the image shows neither material nor the belt that the model learnt from")
UNLIKE = gettext_noop(
    "the material is unlike any that the model learnt from: weigh some, and train again"
)
LARGER = gettext_noop(
    "larger pieces than the model learnt from: check that lens and camera have not moved"
)
FOREIGN = gettext_noop("the image shows another scene than those that the model learnt from")
BLURRED = gettext_noop("out of focus or smeared, beside the images that the model learnt from")
CLIPPED = gettext_noop(
    "overexposed, beside the images that the model learnt from: shorten the exposure"
)
UNEVEN = gettext_noop(
    "the light is more uneven than the model learnt: check the lamps and the window"
)
BANDED = gettext_noop(
    "the light lies in bands: shut out daylight, and use a lamp that does not flicker"
)
TINTED = gettext_noop("the lamp or the belt has another colour than the model learnt")
PATCHY = gettext_noop(
    "the belt is patchier than the model learnt: check the window, daylight and the belt"
)


class Seen(NamedTuple):
    """A sketch, and what it would show at a gain of 1."""

    sketch: Sketch
    gain: float
    sums: Floats

    @classmethod
    def of(cls, sketch: Sketch, gain: float = 1.0) -> "Seen":
        return cls(sketch, gain, sketch.sums_without(gain))

    @property
    def cover(self) -> float:
        """The share of the region that is covered by anything thicker than grit."""
        return float(self.sums[ladder.ANY_CONTRAST, MATERIAL_RUNG, ladder.THICK_AREA])

    @property
    def clear_share(self) -> float:
        return float(self.sums[ladder.ANY_CONTRAST, CLEAR_RUNG, ladder.INSIDE])

    def piece_size(self) -> float:
        """Give the logarithm of how deep inside its piece the mean pixel of material lies."""
        on_rung = self.sums[ladder.ANY_CONTRAST, CLEAR_RUNG]
        return math.log((on_rung[ladder.VOLUME] + 1e-6) / (on_rung[ladder.AREA] + 1e-3))

    def of_belt(self, value: float) -> float:
        """Give a value as a share of the belt's level."""
        return value / (abs(self.sketch.belt_level) + 20)

    def material_mean(self, which: int) -> float:
        """Give the logarithm of the mean that one of the sums has inside the pieces."""
        on_rung = self.sums[ladder.ANY_CONTRAST, MATERIAL_RUNG]
        return math.log(on_rung[which] / (on_rung[ladder.INSIDE] + 1e-6) + 0.02)

    def faint_share(self) -> float:
        """Give the share of the region that differs from the belt widely, but not clearly."""
        areas = self.sums[ladder.ANY_CONTRAST, :, ladder.THICKER_AREA]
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


FRAME_TRAITS = {
    "clipped": Trait(lambda seen: seen.sketch.clipped_share, 0.015, CLIPPED),
    "grain": Trait(lambda seen: seen.sketch.belt_grain / seen.gain, 1.0, NOISY),
    "bands": Trait(lambda seen: seen.sketch.banding, 0.015, BANDED),
    "slope": Trait(lambda seen: seen.of_belt(seen.sketch.belt_slope), 0.015, UNEVEN),
    "faint": Trait(Seen.faint_share, 0.02, PATCHY),
}
BELT_TRAITS = {
    "red": Trait(lambda seen: seen.of_belt(seen.sketch.belt_red), 0.015, TINTED, TINTED),
    "yellow": Trait(lambda seen: seen.of_belt(seen.sketch.belt_yellow), 0.015, TINTED, TINTED),
}
MATERIAL_TRAITS = {
    "softness": Trait(lambda seen: seen.sketch.softness, 0.06, BLURRED),
    "contrast": _material_trait(ladder.CONTRAST),
    "tint": Trait(lambda seen: math.exp(seen.material_mean(ladder.TINT)), 0.04, UNLIKE),
    "coarse relief": _material_trait(ladder.COARSE_RELIEF),
    "piece size": Trait(Seen.piece_size, 0.01, LARGER),
}
LAYOUT_TRAITS = {
    "bare": Trait(lambda seen: seen.sketch.bare_share, 0.01, FOREIGN),
}
"""Where no belt is known, the scene is known by how it is filled. Model files store the names."""


class Judgement(NamedTuple):
    light: Light
    is_empty: bool = False
    has_usual_grain: bool = True
    """If not, noise, blur or compression has changed the fine relief."""
    widening: float = 1.0
    """A factor on the interval's half-width."""


class UsualScene(Struct, frozen=True):
    light: UsualLight
    traits: dict[str, UsualRange]
    empty_cover: float
    """Up to this cover, what differs from the belt is its own marks."""
    least_bare_share: float
    finest_grain: float
    knows_belt: bool
    """Whether the belt looked steady enough for an image of nothing else to be known for it."""

    @classmethod
    def fit(cls, sketches: Sequence[Sketch], masses: Floats) -> Self:
        """Take the ranges of the sketches, which show the (sketches,) masses."""
        every = [Seen.of(sketch) for sketch in sketches]
        most_marks = empty_cover(np.array([seen.cover for seen in every]), masses)
        loaded = [seen for seen in every if seen.cover > max(most_marks, VISIBLE_COVER)] or every
        traits = {}
        of_any_frame = FRAME_TRAITS | BELT_TRAITS | LAYOUT_TRAITS
        for group, frames in ((of_any_frame, every), (MATERIAL_TRAITS, loaded)):
            for name, trait in group.items():
                traits[name] = UsualRange.of([trait.measure(seen) for seen in frames])
        return cls(
            light=UsualLight.fit(sketches, [seen.sketch for seen in loaded]),
            traits=traits,
            empty_cover=most_marks,
            least_bare_share=_least_bare_share(sketches),
            finest_grain=min(sketch.belt_grain for sketch in sketches),
            knows_belt=bool(0 in masses) or _has_steady_belt(sketches),
        )

    def judge(self, sketch: Sketch) -> Judgement:
        """Compare a frame with the training images. Raise `Refusal` if it is too unlike them."""
        self._check_belt_shows(sketch)
        lamp_gain = 1.0 if self.light.has_usual_belt(sketch) else self.light.lamp_gain(sketch)
        # The dimmer the lamp, the fainter is what counts as material.
        dimmed = Seen.of(sketch, min(lamp_gain, 1))
        if dimmed.cover <= self.empty_cover:
            self._check_empty(dimmed, lamp_gain)
            return Judgement(Light([1.0]), is_empty=True)

        light = self.light.of(sketch)
        seen = Seen.of(sketch, light.gains[0])
        traits = FRAME_TRAITS | (BELT_TRAITS if self.knows_belt else LAYOUT_TRAITS)
        if seen.clear_share > LEAST_CLEAR_SHARE:
            traits = traits | MATERIAL_TRAITS
        widening = 1 + WIDENING_A_STEP * self._steps_outside(seen, traits)
        if not light.is_usual:
            widening *= UNUSUAL_LIGHT_WIDENING
        return Judgement(light, has_usual_grain=self._has_usual_grain(seen), widening=widening)

    def _has_usual_grain(self, seen: Seen) -> bool:
        usual = self.traits["grain"]
        grain = seen.sketch.belt_grain / seen.gain
        if not self.finest_grain / GRAIN_FACTOR <= grain <= usual.high * GRAIN_FACTOR:
            return False
        return self.traits["softness"].beyond(seen.sketch.softness) <= 0

    def _check_belt_shows(self, sketch: Sketch) -> None:
        """Raise `Refusal` if too little of the belt is bare, and tell what hides it."""
        is_covered = sketch.bare_share < self.least_bare_share
        is_grainy = self.traits["grain"].beyond(sketch.belt_grain) > NOISE_GRAIN
        if sketch.softness < NOISE_SOFTNESS and (is_covered or is_grainy):
            raise Refusal(NOISY)
        if not is_covered:
            return
        self._steps_outside(Seen.of(sketch), {"clipped": FRAME_TRAITS["clipped"]})
        raise Refusal(COVERED)

    def _check_empty(self, seen: Seen, lamp_gain: float) -> None:
        """Raise `Refusal` unless a frame without material really shows the belt."""
        is_flat = seen.sketch.belt_grain < 0.1 * self.traits["grain"].median
        if not self.knows_belt or (is_flat and seen.sketch.top_contrast < FLAT_CONTRAST):
            raise Refusal(NO_BELT)
        dimmest, brightest = EMPTY_LAMP_RANGE
        if lamp_gain < dimmest:
            raise Refusal(DARKER)
        if lamp_gain > brightest:
            raise Refusal(BRIGHTER)
        self._steps_outside(seen, FRAME_TRAITS | BELT_TRAITS)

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


def _least_bare_share(sketches: Sequence[Sketch]) -> float:
    shares = [sketch.bare_share for sketch in sketches]
    least = min(COVERED_FACTOR * min(shares), NEVER_COVERED)
    if max(shares) > BELT_SHOWS_FROM:
        return max(least, ALWAYS_COVERED)
    return least


def _has_steady_belt(sketches: Sequence[Sketch]) -> bool:
    """Judge by the barest frames: in the others, the load may have been taken for the belt."""
    barest_first = sorted(sketches, key=lambda sketch: -sketch.bare_share)
    barest = barest_first[: len(sketches) // 3 + 2]
    return float(np.std([log_level(sketch.belt_level) for sketch in barest])) < STEADY_BELT
