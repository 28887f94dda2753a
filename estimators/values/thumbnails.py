"""A tiny grey copy of a frame, which is kept with its features to see the belt move."""

import cv2
import numpy as np
from msgspec import Struct

from estimators.values.arrays import Floats, Image

CELLS = 1600
LEAST_SIDE_CELLS = 16
MOST_SHOWN = 100_000
PIXELS_A_CELL_SIDE = 12
"""Of a large region, only about so many rows and columns are averaged into each cell."""


class Thumbnail(Struct, frozen=True, omit_defaults=True):
    region_width_px: int
    region_height_px: int
    columns: int
    grey: bytes
    """A level for each cell, row by row."""
    shown: tuple[float, float] = (1.0, 1.0)
    """The shares of the region's width and height that it shows."""

    @classmethod
    def of(cls, region: Image) -> "Thumbnail":
        height, width = region.shape[:2]
        columns = round((CELLS * width / height) ** 0.5)
        columns = min(max(columns, LEAST_SIDE_CELLS), CELLS // LEAST_SIDE_CELLS)
        rows = CELLS // columns
        # Two quick steps, of which the second averages whole blocks.
        samples = min(max(width // columns, 1), PIXELS_A_CELL_SIDE)
        sampled = cv2.resize(region, (columns * samples, rows * samples))
        grey = cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
        return cls(width, height, columns, small.tobytes())

    def as_part_of(self, width_px: int, height_px: int) -> "Thumbnail":
        """Make it stand for a region of that size, of which it shows only a part."""
        shown = (self.region_width_px / width_px, self.region_height_px / height_px)
        return Thumbnail(width_px, height_px, self.columns, self.grey, shown)

    @property
    def levels(self) -> Floats:
        """The grey levels, of shape (rows, columns)."""
        return np.frombuffer(self.grey, np.uint8).reshape(-1, self.columns).astype(np.float32)

    def is_sound(self) -> bool:
        if not LEAST_SIDE_CELLS <= self.columns <= CELLS // LEAST_SIDE_CELLS:
            return False
        if not all(0 < share < MOST_SHOWN for share in self.shown):
            return False
        has_all_cells = len(self.grey) == CELLS // self.columns * self.columns
        return has_all_cells and min(self.region_width_px, self.region_height_px) > 0
