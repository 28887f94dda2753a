"""What a mass model's training images looked like, so that it can refuse unlike ones."""

from collections.abc import Sequence
from typing import Self

from msgspec import Struct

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
    least_cover: float
    """Of the images that showed material."""

    @classmethod
    def fit(cls, frames: Sequence[Features]) -> Self:
        def span(block: str, index: int) -> tuple[float, float]:
            values = [float(frame[block][index]) for frame in frames]
            return min(values), max(values)

        return cls(
            darkest=span("health", 0),
            median=span("health", 1),
            side_px=span("side", 0),
            side_mm=span("side", 1),
            softest=span("health", 3)[1],
            least_cover=min((c for f in frames if (c := cover(f)) > 1e-3), default=0.0),
        )

    def check(self, frame: Features) -> None:
        health, (side_px, side_mm) = Health(*frame["health"]), frame["side"]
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
        return cover(frame) <= min(0.1 * self.least_cover, 0.002)


def cover(frame: Features) -> float:
    """The share of the region that is covered by anything thicker than grit."""
    return float(frame["pieces"][0, 0, 1])


def _within(value: float, span: Sequence[float], factor: float) -> bool:
    return span[0] / factor <= value <= span[1] * factor
