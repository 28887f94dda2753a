"""A tiny grey copy of a frame, which is kept with its features to see the belt move."""

import cv2
import numpy as np
from msgspec import Struct

from estimators.values.arrays import Floats, Image

CELLS = 1600
LEAST_SIDE_CELLS = 16
PIXELS_A_CELL_SIDE = 12
"""Of a large region, only about so many rows and columns are averaged into each cell."""


class Thumbnail(Struct, frozen=True):
    region_width_px: int
    region_height_px: int
    columns: int
    grey: bytes
    """A level for each cell, row by row."""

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

    @property
    def levels(self) -> Floats:
        """The grey levels, of shape (rows, columns)."""
        return np.frombuffer(self.grey, np.uint8).reshape(-1, self.columns).astype(np.float32)

    def is_sound(self) -> bool:
        if not LEAST_SIDE_CELLS <= self.columns <= CELLS // LEAST_SIDE_CELLS:
            return False
        has_all_cells = len(self.grey) == CELLS // self.columns * self.columns
        return has_all_cells and min(self.region_width_px, self.region_height_px) > 0
