"""How a calibration's samples were photographed, and what follows for a frame that differs.

Outlines withstand haze and a change of light, but the texture that a calibration reads does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec import Struct

from estimators.errors import Refusal
from estimators.imaging.gate import NOISY, SMEARED
from estimators.psd.picture import Picture
from estimators.psd.surface import Surface

DEVIATIONS = 3
DEVIATION_BY_MEDIAN = 1.48
"""A normal deviation over the median distance from the median, which a few bad frames leave be."""
LEAST_WIDTH_MARGIN = 0.06
"""As a share of the width."""
LEAST_SMEAR_MARGIN = 0.3
LEAST_BLACK_MARGIN = 0.04
MOST_WIDTH_FACTOR = 1.7
"""A frame whose edges are wider or narrower by more is refused."""
MOST_VEIL = 0.9


class UsualRange(Struct, frozen=True):
    middle: float
    margin: float

    @classmethod
    def of(cls, values: Sequence[float], least_margin: float) -> Self:
        middle = float(np.median(values))
        deviation = DEVIATION_BY_MEDIAN * float(np.median(np.abs(np.subtract(values, middle))))
        return cls(middle, max(DEVIATIONS * deviation, least_margin))

    def is_exceeded_by(self, value: float) -> bool:
        return value > self.middle + self.margin

    def holds(self, value: float) -> bool:
        return abs(value - self.middle) <= self.margin


@dataclass(frozen=True)
class Doubt:
    """What an unusual picture does to an interval."""

    widening: float = 1.0
    magnification: float = 1.0
    """The stones may look this much larger than they are."""


class UsualPicture(Struct, frozen=True):
    edge_width: UsualRange
    smear: UsualRange
    black_share: UsualRange

    @classmethod
    def of(cls, surfaces: Sequence[Surface]) -> Self | None:
        """Learn it from the samples' frames. Gives None if none of them has a `Picture`."""
        frames = [frame for surface in surfaces for frame in surface.frames]
        pictures = [frame.picture for frame in frames if frame.picture]
        if not pictures:
            return None
        widths = [picture.edge_width for picture in pictures]
        return cls(
            UsualRange.of(widths, LEAST_WIDTH_MARGIN * float(np.median(widths))),
            UsualRange.of([picture.smear for picture in pictures], LEAST_SMEAR_MARGIN),
            UsualRange.of([picture.black_share for picture in pictures], LEAST_BLACK_MARGIN),
        )

    def without_haze(self, surface: Surface) -> Surface:
        """Give the surface with the texture that it would have had on the samples' days."""
        return surface.without_veils([self._veil(frame.picture) for frame in surface.frames])

    def doubt_about(self, picture: Picture | None) -> Doubt:
        """Say how far to widen an interval, or raise `Refusal` if that would not be enough."""
        if picture is None:
            return Doubt()
        if self.smear.is_exceeded_by(picture.smear):
            raise Refusal(SMEARED.reason)
        # Haze also costs the outlines some of the smallest stones.
        widening = 1 + self._veil(picture) / 2
        if self.edge_width.holds(picture.edge_width):
            return Doubt(widening)

        factor = picture.edge_width / self.edge_width.middle
        if factor > MOST_WIDTH_FACTOR:
            raise Refusal(
                "out of focus or magnified: the edges are far softer than the model learnt them. "
                "Check the lens"
            )
        if factor < 1 / MOST_WIDTH_FACTOR:
            raise Refusal(NOISY.reason)
        if factor < 1:
            return Doubt(widening / factor**2)
        # One frame cannot tell a slight blur from a magnification, so the interval holds both.
        return Doubt(widening * factor, magnification=factor)

    def _veil(self, picture: Picture | None) -> float:
        """Give the share of the stones' grey that is haze, beyond what the samples had."""
        if picture is None or not self.black_share.is_exceeded_by(picture.black_share):
            return 0.0
        usual = self.black_share.middle
        return min((picture.black_share - usual) / max(1 - usual, 1e-3), MOST_VEIL)
