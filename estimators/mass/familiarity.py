"""What a mass model's training images looked like, so that it can refuse unlike ones."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from estimators.arrays import Floats
from estimators.errors import Refusal
from estimators.features import Features
from estimators.screening import Health

LIGHT_FACTOR = 1.8
SIZE_FACTOR = 1.1
SOFTNESS_MARGIN = 0.9


class Familiar(Struct, frozen=True):
    darkest: tuple[float, float]
    median: tuple[float, float]
    side_px: tuple[float, float]
    side_mm: tuple[float, float]
    """Zeros if the scale was not known."""
    softest: float
    empty_cover: float
    """Up to this, what differs from the belt is its own marks."""

    @classmethod
    def fit(cls, frames: Sequence[Features], masses: Floats) -> Self:
        def span(block: str, index: int) -> tuple[float, float]:
            values = [float(frame[block][index]) for frame in frames]
            return min(values), max(values)

        covers = np.array([cover(frame) for frame in frames])
        least = covers[(masses != 0) & (covers > 1e-3)].min(initial=1)
        marks = covers[masses == 0].max(initial=0)
        return cls(
            darkest=span("health", 0),
            median=span("health", 1),
            side_px=span("side", 0),
            side_mm=span("side", 1),
            softest=span("health", 3)[1],
            empty_cover=float(min(max(1.5 * marks, min(0.1 * least, 0.002)), 0.8 * least)),
        )

    def check(self, frame: Features) -> None:
        health, (side_px, side_mm, _) = Health(*frame["health"]), frame["side"]
        if not _within(side_px, self.side_px, SIZE_FACTOR):
            raise Refusal("the image or region has another size than those the model learnt from")
        if side_mm and self.side_mm[0] and not _within(side_mm, self.side_mm, SIZE_FACTOR):
            raise Refusal("the image has another scale than those the model learnt from")
        # The median is the belt on an empty frame, which no training image may have been.
        usual = self.darkest[0] if self.is_empty(frame) else self.median[0], self.median[1]
        if not _within(health.median + 4, (usual[0] + 4, usual[1] + 4), LIGHT_FACTOR):
            raise Refusal("much darker or brighter than the images the model learnt from")
        if not self.is_empty(frame):
            health.check_focus(max(self.softest + SOFTNESS_MARGIN, 2.5))

    def is_empty(self, frame: Features) -> bool:
        return cover(frame) <= self.empty_cover


def cover(frame: Features) -> float:
    """The share of the region that is covered by anything thicker than grit."""
    return float(frame["pieces"][0, 0, 1])


def _within(value: float, span: Sequence[float], factor: float) -> bool:
    return span[0] / factor <= value <= span[1] * factor
