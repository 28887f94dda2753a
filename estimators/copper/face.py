"""The colour of the sound metal in a cut face, leaving out scratches, speckles, glare, tarnish."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.imaging.camera import shrunk
from estimators.values.arrays import Floats, Image

WORKING_SIDE_PX = 160
"""The size of the paper's region. A larger one is shrunk to it."""
CELL_PX = 4
"""Stains and the shade of the metal are judged on cells of this many pixels a side."""
LEAST_MARK = 0.04
"""A scratch or speckle differs from the metal around it by at least this share of its light."""
LEAST_TARNISH = 0.012
"""Tarnish shifts the log of red over green, or of blue over green, by at least this."""
NOISE_FACTOR = 5
"""A defect also departs from the metal this many times as far as the median pixel or cell does."""
GLARE_ABOVE = 253.0


@dataclass(frozen=True)
class Face:
    rgb: Floats
    """(3,): the mean colour of the sound metal, from 0 to 255."""
    defects: Image
    """1 where the face was left out, at the working size."""


def at_working_size(region: Image) -> Image:
    return shrunk(region, WORKING_SIDE_PX**2)


def examine_face(region: Image, inside: Image | None = None) -> Face:
    """Find the defects in an RGB region, and the colour of what is left.

    `inside` is 1 where the picture counts, at the working size.
    """
    region = at_working_size(region)
    height, width = region.shape[:2]
    grid_size = (max(width // CELL_PX, 1), max(height // CELL_PX, 1))
    is_glare = cv2.inRange(region, np.zeros(3), np.full(3, GLARE_ABOVE)) == 0
    is_marked = _marks(cv2.cvtColor(region, cv2.COLOR_RGB2GRAY), grid_size) | is_glare
    defects = cv2.dilate(is_marked.view(np.uint8), np.ones((3, 3), np.uint8), iterations=2)
    if not defects.all():
        tarnish = _tarnish(region, 1 - defects, grid_size)
        tarnish = cv2.resize(tarnish, (width, height), interpolation=cv2.INTER_NEAREST)
        defects = np.maximum(defects, tarnish)
    sound = 1 - defects
    if inside is not None:
        sound = sound * inside
        defects = defects * inside
    # A face without any sound metal gives the colour of all of it.
    return Face(np.array(cv2.mean(region, sound if sound.any() else inside)[:3]), defects)


def _marks(grey: Image, grid_size: tuple[int, int]) -> Image:
    """Find the scratches, speckles and large blots, as booleans of the grey image's shape."""
    shade = cv2.resize(grey, grid_size, interpolation=cv2.INTER_AREA)
    shade = cv2.medianBlur(cv2.medianBlur(shade, 5), 5)
    face_level = quantile(shade.ravel(), 0.5)
    surroundings = cv2.resize(shade, grey.shape[::-1])
    departure = cv2.absdiff(grey, surroundings)
    usual_departure = quantile(departure[::5, ::5].ravel(), 0.5)
    # Saw marks cover the whole face, so they raise the threshold instead of counting as defects.
    threshold = max(NOISE_FACTOR * usual_departure, LEAST_MARK * face_level, 3)
    is_small_mark = departure > int(threshold)
    is_blot = (surroundings < int(0.7 * face_level)) | (surroundings > int(1.3 * face_level))
    return is_small_mark | is_blot


def _tarnish(region: Image, unmarked: Image, grid_size: tuple[int, int]) -> Image:
    """Give 1 for each cell whose unmarked pixels have another tint than the metal."""
    # The alpha channel comes to hold how much of each cell is unmarked.
    rgba = cv2.cvtColor(region, cv2.COLOR_RGB2RGBA)
    rgba = cv2.bitwise_and(rgba, rgba, mask=unmarked)
    cells = cv2.resize(rgba.astype(np.float32), grid_size, interpolation=cv2.INTER_AREA)
    red, green, blue, weight = cv2.split(cv2.blur(cells, (2, 2)) + 1e-3)
    light = green / weight
    is_known = weight > 0.25 * weight.max()
    # Tarnish darkens, so the brightest part shows the metal's tint even if most is tarnished.
    is_bright = is_known & (light >= quantile(light[is_known], 0.6))

    is_tarnished = np.zeros(light.shape, bool)
    ratios: list[Floats] = [red / green, blue / green]
    for ratio in ratios:
        tint = cv2.log(ratio)
        departure = np.abs(tint - quantile(tint[is_bright], 0.5))
        threshold = max(NOISE_FACTOR * quantile(departure[is_bright], 0.5), LEAST_TARNISH)
        is_tarnished |= is_known & (departure > threshold)
    # Single cells are noise, and what is left gets a margin.
    patches = cv2.erode(is_tarnished.view(np.uint8), np.ones((2, 2), np.uint8))
    return cv2.dilate(patches, np.ones((4, 4), np.uint8), anchor=(1, 1))


def quantile(values: Floats, share: float) -> float:
    """Find a quantile without np.quantile's overhead, which would be most of a face's time."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
