"""How the cabinet looked in the training photos, apart from the faces: lamp, card and black."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from estimators.copper.colour import UNEVEN_CARD
from estimators.copper.features import CopperFeatures
from estimators.errors import Refusal
from estimators.translation import gettext_noop
from estimators.values.arrays import Floats

USUALLY = 0.9
"""The bars are quantiles, so that one spoilt training photo does not set them."""
LEAST_GRAIN_KEPT = 0.25
UNEVENNESS_MARGIN = 0.04
VEIL_FROM = 0.04
"""Haze is suspected once black has risen by this share of the card's level."""
HAZE = gettext_noop(
    "haze or a dirty window has paled the image: clean the cabinet's window and lens"
)


class Conditions(Struct, frozen=True):
    dimmest_card: Floats
    brightest_card: Floats
    """Both are (3,) logarithms of red, green and blue."""
    most_unevenness: float | None
    most_black_share: float | None
    least_colour_grain: float | None
    """These three are None if the frames were measured by Beltlab 0.1."""

    @classmethod
    def of(cls, frames: Sequence[CopperFeatures]) -> Self:
        """Sum up frames that all have a card."""
        cards = np.log(np.array([frame.card_rgb for frame in frames]))
        return cls(
            dimmest_card=cards.min(axis=0),
            brightest_card=cards.max(axis=0),
            most_unevenness=_quantile([frame.card_unevenness for frame in frames], USUALLY),
            most_black_share=_quantile([_black_share(frame) for frame in frames], USUALLY),
            least_colour_grain=_quantile(
                [frame.card_colour_grain for frame in frames], 1 - USUALLY
            ),
        )

    def check_card(self, frame: CopperFeatures) -> None:
        if frame.card_unevenness is None or self.most_unevenness is None:
            return
        if frame.card_unevenness > 2 * self.most_unevenness + UNEVENNESS_MARGIN:
            raise Refusal(UNEVEN_CARD)

    def looks_veiled(self, frame: CopperFeatures) -> bool:
        """Tell whether black has risen. That alone is no proof: the background may have changed."""
        black_share = _black_share(frame)
        if black_share is None or self.most_black_share is None:
            return False
        return black_share > self.most_black_share + VEIL_FROM

    def has_coarser_colours(self, frame: CopperFeatures) -> bool:
        """Tell whether the card has lost its grain, without which a mean keeps JPEG's rounding."""
        if frame.card_colour_grain is None or self.least_colour_grain is None:
            return False
        return frame.card_colour_grain < LEAST_GRAIN_KEPT * self.least_colour_grain

    def lamp_change(self, frame: CopperFeatures) -> float:
        """Measure how far the log of the card's light lies outside what was seen, or give 0."""
        assert frame.card_rgb is not None
        card = np.log(frame.card_rgb)
        return float(np.abs(card - card.clip(self.dimmest_card, self.brightest_card)).max())


def _black_share(frame: CopperFeatures) -> float | None:
    if frame.black_level is None or frame.card_rgb is None:
        return None
    return frame.black_level / float(frame.card_rgb.mean())


def _quantile(values: Sequence[float | None], share: float) -> float | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    return float(np.quantile(known, share))
