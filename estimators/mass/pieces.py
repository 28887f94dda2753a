"""Sums over the pieces that stand out from the belt. Twice the material gives twice each sum."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from estimators.imaging.camera import shrunk
from estimators.mass.belt import belt_colour
from estimators.mass.texture import texture_sums
from estimators.values.arrays import Floats, Image

WORKING_PIXELS = 250_000
CONTRASTS = (10, 20, 34, 55)
"""How far from the belt's colour, in 8-bit Lab, a pixel must be to count as material."""
BELT_GRID = 48
NEUTRAL = 128
"""Grey, on both colour axes of 8-bit Lab."""
THICK_DEPTH = 0.006
"""In sides of the region. No pixel of a thread or of grit lies this deep inside its piece."""
THICKER_DEPTH = 0.02
SHADE_BINS = (8, 5, 2)
"""Of light, creases and colourfulness, each on a scale to 256."""

THICK_AREA = 1
VOLUME = 3
"""Where these two stand among the eight `_material_sums`."""


class PieceSums(NamedTuple):
    """The fields of `MassFeatures` that have these names."""

    pieces: Floats
    shades: Floats
    texture: Floats


class _Contrasts(NamedTuple):
    """The planes of a region's working copy."""

    crisp_lab: Image
    light: Floats
    creases: Floats
    colourfulness: Floats
    any_contrast: Floats
    """To the belt. Dark pieces need this one."""
    light_contrast: Floats
    """The same, rid of shadows."""


def _contrasts(region: Image) -> _Contrasts:
    crisp_lab = cv2.cvtColor(shrunk(region, WORKING_PIXELS), cv2.COLOR_RGB2Lab)
    smooth_lab = cv2.GaussianBlur(crisp_lab, (3, 3), 0).astype(np.float32)
    light, red, yellow = cv2.split(smooth_lab)
    creases = cv2.magnitude(cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1))
    colourfulness = cv2.magnitude(red - NEUTRAL, yellow - NEUTRAL)

    belt_light, belt_red, belt_yellow = belt_colour(smooth_lab, creases, BELT_GRID)
    lighter = light - belt_light
    tinted = cv2.magnitude(red - belt_red, yellow - belt_yellow)
    any_contrast = cv2.magnitude(lighter, tinted)
    light_contrast = cv2.magnitude(np.maximum(lighter, 0), tinted)
    return _Contrasts(crisp_lab, light, creases, colourfulness, any_contrast, light_contrast)


def material_in(region: Image) -> Image:
    """Give 1 where the working copy plainly stands out from the belt."""
    return (_contrasts(region).any_contrast > CONTRASTS[1]).view(np.uint8)


def piece_sums(region: Image) -> PieceSums:
    """Sum over the pieces of an RGB region, in units of its area and of its mean side."""
    crisp_lab, light, creases, colourfulness, any_contrast, light_contrast = _contrasts(region)
    sums = []
    for contrast in (any_contrast, light_contrast):
        sums.append([_material_sums(contrast > least, contrast, creases) for least in CONTRASTS])
    material = (any_contrast > CONTRASTS[0]).view(np.uint8)
    crisp_light = crisp_lab[..., 0].astype(np.float32)
    return PieceSums(
        pieces=np.array(sums, np.float32),
        shades=_shades(light, creases, colourfulness),
        texture=texture_sums(material, crisp_light, colourfulness),
    )


def _material_sums(is_material: Image, contrast: Floats, creases: Floats) -> list[float]:
    """Give the seven `_pixel_sums` and the pieces' areas to the power of 1.5, per pixel.

    The arguments are (height, width).
    """
    pixels = is_material.size
    box = box_around(is_material.view(np.uint8))
    mask = is_material.view(np.uint8)[box]
    totals = _pixel_sums(mask, contrast[box], creases[box], float(np.sqrt(pixels)))
    sums = [total / pixels for total in totals]
    sums.append(float(((_piece_areas_px(mask) / pixels) ** 1.5).sum()))
    return sums


def box_around(mask: Image) -> tuple[slice, slice]:
    """Find the part that holds all the material, and the line of belt around it."""
    left, top, width, height = cv2.boundingRect(mask)
    return slice(max(top - 1, 0), top + height + 1), slice(max(left - 1, 0), left + width + 1)


def _piece_areas_px(mask: Image) -> Floats:
    """Give each piece's `cv2.contourArea`, for all at once, since there may be thousands."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return np.zeros(0)
    corner_counts = np.fromiter(map(len, contours), np.intp)
    ends = corner_counts.cumsum()
    starts = ends - corner_counts
    x, y = np.concatenate(contours).reshape(-1, 2).T.astype(np.int64)
    following = np.arange(1, len(x) + 1)
    following[ends - 1] = starts
    # The shoelace formula.
    crosses = x * y.take(following) - y * x.take(following)
    return np.abs(np.add.reduceat(crosses, starts)) / 2


def _pixel_sums(
    inside: Image, contrasts: Floats, creases: Floats, side_px: float
) -> tuple[float, ...]:
    """Sum over the material's pixels, which are 1 in `inside`."""
    # How far inside its piece each pixel lies.
    depths_px = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
    cv2.threshold(depths_px, side_px, 0, cv2.THRESH_TRUNC, dst=depths_px)
    area = float(np.count_nonzero(inside))
    thick_area = float(np.count_nonzero(depths_px > THICK_DEPTH * side_px))
    thicker_area = float(np.count_nonzero(depths_px > THICKER_DEPTH * side_px))
    volume = cv2.sumElems(depths_px)[0] / side_px  # if pieces are as thick as they are wide
    bulk = cv2.norm(depths_px, cv2.NORM_L2SQR) / side_px**2
    contrast = cv2.sumElems(contrasts * inside)[0]
    relief = cv2.sumElems(creases * inside)[0]
    return area, thick_area, thicker_area, volume, bulk, contrast / 255, relief / 255


def _shades(light: Floats, creases: Floats, colourfulness: Floats) -> Floats:
    """Give the (79,) shares of pixels that are at least so light, so creased and so colourful.

    No pixel is called belt here: a regression on these learns from the masses which ones are.
    """
    planes = (light, 12 * cv2.sqrt(creases), 5 * colourfulness)
    # One number for a pixel's three bins, since bytes are counted several times as fast.
    cells = np.zeros(light.shape, np.uint8)
    for plane, bins in zip(planes, SHADE_BINS, strict=True):
        cells *= bins
        for number in range(1, bins):
            cells += (plane >= 256 * number / bins).view(np.uint8)
    cell_count = math.prod(SHADE_BINS)
    counts = cv2.calcHist([cells], [0], None, [cell_count], [0, cell_count]).reshape(SHADE_BINS)
    at_least = counts[::-1, ::-1, ::-1].cumsum(0).cumsum(1).cumsum(2)
    # The last count is of all the pixels, which says nothing.
    return at_least.ravel()[:-1] / light.size
