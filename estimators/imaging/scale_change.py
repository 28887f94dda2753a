"""A correction of the scale, for features whose image cannot be measured again."""

from dataclasses import dataclass

PixelMm = tuple[float, float]
"""A pixel's width and height."""


@dataclass(frozen=True)
class ScaleChange:
    before: PixelMm | None
    after: PixelMm | None
    """Either is None without a scale."""
    region_height_px: int | None = None
    """Known only where the set-up has a region."""
