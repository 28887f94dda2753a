"""The colour of the sound metal in a cut face, leaving out scratches, speckles, glare, tarnish."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.imaging.camera import shrunk
from estimators.values.arrays import Floats, Image

WORKING_SIDE_PX = 160
"""The size of the paper's region. A larger one is shrunk to it."""
COARSE = 4
"""Stains and the shade of the metal are judged on cells of this many pixels a side."""
LEAST_MARK = 0.04
"""A scratch or speckle differs from the metal around it by at least this share of its light."""
LEAST_TARNISH = 0.012
"""Tarnish shifts the log of red over green, or of blue over green, by at least this."""
_BESIDE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Face:
    rgb: Floats
    defects: Image
    """1 where the face was left out, at the working size."""


def at_working_size(region: Image) -> Image:
    return shrunk(region, WORKING_SIDE_PX**2)


def examine_face(region: Image) -> Face:
    region = at_working_size(region)
    size = region.shape[1::-1]
    cells = [max(side // COARSE, 1) for side in size]
    glare = cv2.inRange(region, np.zeros(3), np.full(3, 253.0)) == 0
    marks = _marks(cv2.cvtColor(region, cv2.COLOR_RGB2GRAY), cells) | glare
    defects = cv2.dilate(marks.view(np.uint8), _BESIDE, iterations=2)
    if not defects.all():
        tarnish = _tarnish(region, 1 - defects, cells)
        defects = np.maximum(defects, cv2.resize(tarnish, size, interpolation=cv2.INTER_NEAREST))
    return Face(np.array(cv2.mean(region, None if defects.all() else 1 - defects)[:3]), defects)


def _marks(grey: Image, cells: list[int]) -> Image:
    shade = cv2.medianBlur(cv2.resize(grey, cells, interpolation=cv2.INTER_AREA), 5)
    shade = cv2.medianBlur(shade, 5)
    around, level = cv2.resize(shade, grey.shape[::-1]), float(_middle(shade.ravel()))
    departure = cv2.absdiff(grey, around)
    # Saw marks cover the whole face, so they raise the bar instead of counting as defects.
    bar = max(5 * float(_middle(departure[::5, ::5].ravel())), LEAST_MARK * level, 3)
    return (departure > int(bar)) | (around < int(0.7 * level)) | (around > int(1.3 * level))


def _tarnish(region: Image, unmarked: Image, cells: list[int]) -> Image:
    kept = cv2.bitwise_and(cv2.cvtColor(region, cv2.COLOR_RGB2RGBA), (255,) * 4, mask=unmarked)  # type: ignore[call-overload]
    sums = cv2.blur(
        cv2.resize(kept.astype(np.float32), cells, interpolation=cv2.INTER_AREA), (2, 2)
    )
    red, green, blue, weight = cv2.split(sums + 1e-3)
    light, known = green / weight, weight > 0.25 * weight.max()
    # Tarnish darkens, so the brightest part shows the metal's tint even if most is tarnished.
    bright = known & (light >= _middle(light[known], 0.6))
    tarnished = np.zeros(light.shape, bool)
    for tint in (cv2.log(red / green), cv2.log(blue / green)):
        away = np.abs(tint - _middle(tint[bright]))
        tarnished |= known & (away > max(5 * _middle(away[bright]), LEAST_TARNISH))
    spots = cv2.erode(tarnished.view(np.uint8), np.ones((2, 2), np.uint8))
    return cv2.dilate(spots, np.ones((4, 4), np.uint8), anchor=(1, 1))


def _middle(values: Floats, share: float = 0.5) -> float:
    """A quantile without np.quantile's overhead, which would be most of a face's time."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
