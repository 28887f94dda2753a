"""Stones that are blurred in only a part of the picture, as behind a smudge on the window.

Their outlines run together into large ones, while the picture's best edges stay crisp.
"""

import cv2
import numpy as np

from estimators.imaging.edges import TILE_PX
from estimators.psd.cells import Cells, Cover
from estimators.values.arrays import Floats, Image

MOST_TILES_A_SIDE = 8
SHORT_STEP_PX = 2
LONG_STEP_PX = 8
LEAST_RISE = 8
"""In grey levels. A tile with less has no edge to judge by."""
BLURRED_FROM = 3.2
"""The rise over the long step, over that over the short one: a Gaussian blur of about 4 pixels."""
LEAST_TILES = 3
LEAST_SHARE = 0.1
"""Of all tiles. Sound photos have up to half of this, in shadows and on smooth stones."""


def has_blurred_part(region: Image, cells: Cells) -> bool:
    """Tell whether much of an RGB region is both material and blurred. A stain may be soft."""
    height, width = region.shape[:2]
    if cells.cover is None or min(height, width) < TILE_PX:
        return False
    is_belt = (cells.cover == Cover.BELT).view(np.uint8)
    rows_per_px = len(is_belt) / height
    columns_per_px = is_belt.shape[1] / width
    corners = [(top, left) for top in _starts(height) for left in _starts(width)]
    if cells.placement:
        is_outside = cells.placement.is_outside
        corners = [(y, x) for y, x in corners if not is_outside[y:, x:][:TILE_PX, :TILE_PX].any()]
    blurred = 0
    for top, left in corners:
        rows = _on_map(top, rows_per_px)
        columns = _on_map(left, columns_per_px)
        is_material = is_belt[rows, columns].mean() < 0.5
        if is_material and _is_blurred(region[top : top + TILE_PX, left : left + TILE_PX]):
            blurred += 1
    return blurred >= max(LEAST_TILES, LEAST_SHARE * len(corners))


def _starts(side_px: int) -> list[int]:
    tiles = min(side_px // TILE_PX, MOST_TILES_A_SIDE)
    return [int(start) for start in np.linspace(0, side_px - TILE_PX, tiles)]


def _on_map(start_px: int, places_per_px: float) -> slice:
    first = int(start_px * places_per_px)
    return slice(first, first + max(int(TILE_PX * places_per_px), 1))


def _is_blurred(tile: Image) -> bool:
    # Noise would pass for crisp edges.
    grey = cv2.blur(cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY), (3, 3)).astype(np.float32)
    rise = _rise(grey, LONG_STEP_PX)
    return rise > LEAST_RISE and rise > BLURRED_FROM * _rise(grey, SHORT_STEP_PX)


def _rise(grey: Floats, step_px: int) -> float:
    """Give the fourth-power mean of the changes over one step, which the edges dominate."""
    down = np.square(grey[step_px:] - grey[:-step_px])
    across = np.square(grey[:, step_px:] - grey[:, :-step_px])
    return float(float(np.mean(down * down) + np.mean(across * across)) ** 0.25)
