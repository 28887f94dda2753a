"""Views of a frame at several zooms. `blending.py` joins what the networks say of them.

A network knows stones of about 8 to 200 pixels. So each stone is taken from the views in which it
has such a size, and one photo gives the same large stones at any resolution.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from estimators.psd.outlining.fields import BLOCK_PX
from estimators.values.arrays import Image

SIDE_STEP_PX = 64
"""The sides of a network's input are multiples of this."""
MID_GREY = 128

THOROUGH_PIXELS = 1024**2
"""The largest view that the thorough network takes is of about this size."""
CLOSE_ENOUGH = 1.25
"""A zoom that is nearer to 1 than this factor is not worth the resampling."""
ENLARGED_PIXELS = 1536**2
MOST_ENLARGED = 2.0
"""A smaller frame is enlarged for the quick network, which then finds stones of 5 pixels."""
SMALLEST_SIDE_PX = 96
"""No view is narrower. In the last one, a stone of half the frame is an ordinary stone."""
QUICK_ZOOM_STEP = 4
THOROUGH_ZOOM_STEP = 2
"""The factor between one view of a network and the next."""


@dataclass(frozen=True)
class ZoomedView:
    size: tuple[int, int]
    """Width and height, in whole blocks."""
    zoom: float
    thorough: bool
    """Whether it is for the thorough network, or for the quick one."""

    @classmethod
    def of(cls, width: int, height: int, zoom: float, thorough: bool) -> "ZoomedView":
        """Make the view of a frame of that many pixels."""
        blocks_across = max(round(width * zoom / BLOCK_PX), 1)
        blocks_down = max(round(height * zoom / BLOCK_PX), 1)
        return cls((blocks_across * BLOCK_PX, blocks_down * BLOCK_PX), zoom, thorough)


def views_of(width: int, height: int) -> list[ZoomedView]:
    """List the views of a frame of that many pixels, from the finest to the coarsest."""
    pixels = width * height
    quick_zoom = _zoom_towards(ENLARGED_PIXELS / pixels, least=1, most=MOST_ENLARGED)
    thorough_zoom = _zoom_towards(THOROUGH_PIXELS / pixels, least=0, most=1)

    views = []
    while quick_zoom >= CLOSE_ENOUGH * thorough_zoom:
        views.append(ZoomedView.of(width, height, quick_zoom, thorough=False))
        quick_zoom /= QUICK_ZOOM_STEP
    views.append(ZoomedView.of(width, height, thorough_zoom, thorough=True))
    while min(width, height) * thorough_zoom / THOROUGH_ZOOM_STEP >= SMALLEST_SIDE_PX:
        thorough_zoom /= THOROUGH_ZOOM_STEP
        views.append(ZoomedView.of(width, height, thorough_zoom, thorough=True))
    return views


def _zoom_towards(area_factor: float, least: float, most: float) -> float:
    """Choose the zoom within the bounds that comes closest to scaling the area by that factor."""
    zoom = min(max(math.sqrt(area_factor), least), most)
    if 1 / CLOSE_ENOUGH < zoom < CLOSE_ENOUGH:
        return 1.0
    return zoom


def resized(image: Image, size: tuple[int, int]) -> Image:
    """Resample an image to (width, height), in the way that suits the change of size."""
    height, width = image.shape[:2]
    if size == (width, height):
        return image
    new_width, _ = size
    if new_width > CLOSE_ENOUGH * width:
        return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
    if new_width * CLOSE_ENOUGH > width:
        return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def padded(image: Image) -> Image:
    """Pad an image with grey to whole steps. The result is contiguous and writable, for torch."""
    below = -image.shape[0] % SIDE_STEP_PX
    beside = -image.shape[1] % SIDE_STEP_PX
    if below or beside:
        grey = (MID_GREY,) * 3
        return cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=grey)
    return np.require(image, requirements=["C", "W"])
