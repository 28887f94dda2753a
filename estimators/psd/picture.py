"""How a frame of stones was photographed, whatever the size of the stones."""

import math

import cv2
import numpy as np
from msgspec import Struct

from estimators.imaging.edges import Sharpness
from estimators.values.arrays import Floats

BLUR_PX = 1.5
WIDTH_POWER = 0.85
"""With this power, `edge_width` grows in proportion when a photo of stones is enlarged."""
BLACK_QUANTILE = 0.01
MOST_ROWS = 512


class Picture(Struct, frozen=True):
    edge_width: float
    """About 1.6 for crisp edges. Blur and magnification raise it; noise and glare lower it."""
    smear: float
    """How much softer the edges are in the worst direction than in the best."""
    black_share: float
    """The darkest shadows' grey over the stones'. Haze raises it, and a lamp does not."""


def picture_of(grey: Floats, stone_grey: float, sharpness: Sharpness) -> Picture:
    """Describe a region from its (rows, columns) greys, or from those of some patches of it."""
    top = max(len(grey) - MOST_ROWS, 0) // 2
    middle = grey[top : top + MOST_ROWS]
    # A blur takes much of a crisp edge's steepness, and little of a wide one's.
    loss = math.log(_steepness(middle) / _steepness(cv2.GaussianBlur(middle, (0, 0), BLUR_PX)))
    return Picture(
        edge_width=max(loss, 0.01) ** -WIDTH_POWER,
        smear=sharpness.softest - sharpness.crispest,
        black_share=float(np.quantile(grey[::4, ::4], BLACK_QUANTILE)) / stone_grey,
    )


def _steepness(grey: Floats) -> float:
    """Give the fourth-power mean of the steps between neighbours, which the edges dominate."""
    across = np.square(np.diff(grey[::2], axis=1))
    down = np.square(grey[1::2] - grey[:-1:2])
    return float(np.mean(across * across) + np.mean(down * down) + 1e-6) ** 0.25
