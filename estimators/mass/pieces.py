"""Sums over the pieces that stand out from the belt. Twice the material gives twice each sum."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from estimators.imaging.camera import shrunk
from estimators.values.arrays import Floats, Image

WORKING_PIXELS = 250_000
CONTRASTS = (10, 20, 34, 55)
"""How far from the belt's colour, in 8-bit Lab, a pixel must be to count as material."""
GRID = 48
TEXTURE_WAVES = 64


class PieceSums(NamedTuple):
    """The fields of `MassFeatures` that have these names."""

    pieces: Floats
    shades: Floats
    texture: Floats


def piece_sums(region: Image) -> PieceSums:
    """Sum over the pieces, in units of the region's area, and of its mean side."""
    crisp = cv2.cvtColor(shrunk(region, WORKING_PIXELS), cv2.COLOR_RGB2Lab)
    light, red, yellow = (
        c.astype(np.float32) for c in cv2.split(cv2.GaussianBlur(crisp, (3, 3), 0))
    )
    creases = cv2.magnitude(cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1))
    colourful = cv2.magnitude(red - 128, yellow - 128)
    belt_light, belt_red, belt_yellow = _belt(cv2.merge([light, red, yellow]), creases)
    lighter, tinted = light - belt_light, cv2.magnitude(red - belt_red, yellow - belt_yellow)
    # Dark pieces need the first of these, and the second is rid of shadows.
    departures = cv2.magnitude(lighter, tinted), cv2.magnitude(np.maximum(lighter, 0), tinted)
    sums = [[_sums(away > bar, away, creases) for bar in CONTRASTS] for away in departures]
    material = (departures[0] > CONTRASTS[0]).view(np.uint8)
    return PieceSums(
        pieces=np.array(sums, np.float32),
        shades=_shades(light, creases, colourful),
        texture=_texture(material, crisp[..., 0].astype(np.float32), colourful),
    )


def _belt(lab: Floats, creases: Floats) -> list[Floats]:
    """The belt under its uneven light: a quadratic surface through the commonest smooth colour."""
    colours = cv2.resize(lab, (GRID, GRID), interpolation=cv2.INTER_NEAREST).reshape(-1, 3)
    busy = cv2.resize(creases, (GRID, GRID), interpolation=cv2.INTER_AREA).ravel()
    calm = colours[busy <= np.median(busy)]
    seeds = calm[:: max(len(calm) // 60, 1)]
    fitted = seeds[(np.linalg.norm(seeds[:, None] - calm[::2], axis=2) < 8).sum(axis=1).argmax()]
    y, x = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, GRID)] * 2, indexing="ij"))
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    damping = np.diag([1e-6, 1, 1, 1, 1, 1])
    for _ in range(5):
        on_belt = np.linalg.norm(colours - fitted, axis=1) < 12
        if on_belt.any():
            known = terms[on_belt]
            fitted = terms @ np.linalg.solve(known.T @ known + damping, known.T @ colours[on_belt])
    surface = np.broadcast_to(fitted, colours.shape).reshape(GRID, GRID, 3).astype(np.float32)
    return [cv2.resize(surface[..., channel], lab.shape[1::-1]) for channel in range(3)]


def _sums(material: Image, away: Floats, creases: Floats) -> list[float]:
    mask, side = material.view(np.uint8), float(np.sqrt(material.size))
    by_pixel = _pixel_sums(cv2.distanceTransform(mask, cv2.DIST_L2, 3), away, creases, side)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(contour) for contour in contours]) / material.size
    return [*(total / material.size for total in by_pixel), float((areas**1.5).sum())]


@njit(cache=True, nogil=True, fastmath=True)
def _pixel_sums(depths: Floats, away: Floats, creases: Floats, side: float) -> tuple[float, ...]:
    area = thick = thicker = volume = bulk = contrast = relief = 0.0
    for y in range(depths.shape[0]):
        for x in range(depths.shape[1]):
            depth = min(depths[y, x] / side, 1.0)
            inside = 1.0 if depth > 0 else 0.0
            area += inside
            thick += depth > 0.006  # without threads and grit
            thicker += depth > 0.02
            volume += depth  # if pieces are as thick as they are wide
            bulk += depth * depth
            contrast += inside * away[y, x]
            relief += inside * creases[y, x]
    return area, thick, thicker, volume, bulk, contrast / 255, relief / 255


def _shades(light: Floats, creases: Floats, colourful: Floats) -> Floats:
    """The shares of pixels that are at least so light, so creased and so colourful.

    No pixel is called belt here: a regression on these learns from the masses which ones are.
    """
    planes = [light, np.minimum(12 * np.sqrt(creases), 255), np.minimum(5 * colourful, 255)]
    counts = cv2.calcHist(planes, [0, 1, 2], None, [8, 5, 2], [0, 256] * 3).reshape(8, 5, 2)
    return counts[::-1, ::-1, ::-1].cumsum(0).cumsum(1).cumsum(2).ravel()[:-1] / light.size


def _texture(material: Image, light: Floats, colourful: Floats) -> Floats:
    """Each spot of each piece is described by its shade, its colour and its relief at three sizes.

    The sums of many smooth functions of that let a linear model give every kind of spot its own
    mass (a mean embedding in random Fourier features). The first sum is the area.
    """
    material = cv2.morphologyEx(material, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    inner = cv2.erode(material, np.ones((5, 5), np.uint8)).astype(np.float32)
    window = (int(np.sqrt(light.size) / 16) | 1,) * 2
    weight = cv2.blur(inner, window)[::3, ::3]
    spots = (material[::3, ::3] > 0) & (weight > 0.02)

    def nearby(plane: Floats) -> Floats:
        return cv2.blur(plane * inner, window)[::3, ::3][spots] / weight[spots]

    softer = [
        cv2.GaussianBlur(light * inner, (0, 0), s) / (cv2.GaussianBlur(inner, (0, 0), s) + 1e-6)
        for s in (1, 2, 4)
    ]
    shade = nearby(light) + 8
    relief = [nearby(cv2.absdiff(a, b)) / shade for a, b in pairwise([light, *softer])]
    logs = (np.log([shade, *np.add(relief, 0.003)]).T + np.array([-4.7, 4, 4, 4])) / 0.6
    spot = np.column_stack([logs, nearby(colourful) / 20 - 0.7])
    # RandomState, whose stream numpy never changes: stored features must keep their meaning.
    fixed = np.random.RandomState(0)
    turns, phases = fixed.normal(0, 0.5, (5, TEXTURE_WAVES)), fixed.uniform(0, 6.28, TEXTURE_WAVES)
    waves = np.cos((spot @ turns + phases).astype(np.float32)).sum(axis=0)
    sums = [len(spot), *spot.sum(axis=0), *(spot.T @ spot)[np.triu_indices(5)], *waves]
    return np.array(sums, np.float32) / spots.size
