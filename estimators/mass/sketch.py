"""A quick look at a small copy of the frame, in which everything is measured against the belt.

Taking the belt's colour away also takes away any veil. What is left of a dimmer lamp or a dirty
window is one gain on all contrasts. The sums are kept for a ladder of contrasts, so a model can
undo that gain, long after the image is gone.
"""

import math
from itertools import pairwise

import cv2
import numpy as np

from estimators.imaging.camera import shrunk
from estimators.mass.belt import BELT_COLOUR, belt_colour
from estimators.mass.pieces import box_around
from estimators.values.arrays import Floats, Image
from estimators.values.features import Features

WORKING_PIXELS = 50_000
BELT_GRID = 24
TO_OPPONENT = np.array([[0.299, 0.587, 0.114], [0.45, -0.45, 0], [0.22, 0.22, -0.44]], np.float32)
"""From RGB to light, red and yellow, on about the scale of 8-bit Lab. Unlike Lab, it is linear."""
USUAL_SPAN = 180
LEAST_SPAN = 80
"""Grey levels from the darkest to the brightest. The belt is sought as if they were usual."""

RUNGS = 15
RUNG_RATIO = 1.35
LADDER = 2.2 * RUNG_RATIO ** np.arange(RUNGS)
"""Contrasts to the belt, in grey levels. Each rung sums over the pixels that exceed it."""
RUNGS_EXCEEDED = np.searchsorted(LADDER, np.arange(0, 256, 0.25)).astype(np.uint8)
"""For each contrast, in quarters of a grey level."""
READ_RUNGS = slice(3, None, 2)
"""Those that a model reads. The others are for frames with another gain."""
RELIEF_AS_CONTRAST = 16
"""Fine relief is far weaker than contrast, and climbs the same ladder if multiplied by this."""
DEPTHS_PX = (0, 1, 2, 4, 7, 11, 17, 26)
"""The area is counted that lies deeper than each of these inside its piece."""
INSIDE_DEPTH_PX = 2
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
SQUARE = cv2.getStructuringElement(cv2.MORPH_RECT, (3, 3))

ANY_CONTRAST, DARKNESS, CREASES = range(3)
"""What the three ladders climb by."""
AREA, THICK_AREA, THICKER_AREA, VOLUME, BULK = range(5)
INSIDE, CONTRAST, TINT, FINE_RELIEF, COARSE_RELIEF, ROUGHNESS, COLOURED, STRENGTH = range(5, 13)
GAIN_POWERS = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 2])
"""The sums on a rung, and the power of the gain with which each of them grows."""

BARE_SIDE_PX = 7
"""Bare belt shows in patches at least this wide."""
CLIPPED_ABOVE = 244
BAND_LINES = 48
BAND_STEP_LINES = 3
BLACK_OFFSET = 10
"""In grey levels. It keeps the noise of black from counting as a change of light."""


class Sketch(Features, frozen=True, kw_only=True):
    """Levels and contrasts are in grey levels, and shares are of the region."""

    SHAPES = {"sums": (3, RUNGS, len(GAIN_POWERS))}

    sums: Floats
    """(ladders, rungs, sums), for each thousand pixels."""
    belt_level: float
    belt_red: float
    belt_yellow: float
    belt_slope: float
    """How much the belt's level varies over the region, as a deviation."""
    belt_grain: float
    """The fine relief of the bare belt: its marks, and the sensor's noise."""
    bare_share: float
    darkest: float
    top_contrast: float
    """That of what stands out most from the belt."""
    clipped_share: float
    softness: float
    """How much more strong edges rise over 4 pixels than over 1, in the worst direction."""
    banding: float
    """How much the light changes in bands across the whole region, in logarithms."""

    def sums_without(self, gain: float) -> Floats:
        """Give the (ladders, read rungs, sums) a pixel that the frame would have at a gain of 1."""
        rungs = np.arange(RUNGS)
        moved = np.clip(rungs[READ_RUNGS] + math.log(gain, RUNG_RATIO), 0, RUNGS - 1)
        weights = np.maximum(1 - np.abs(moved[:, None] - rungs), 0)
        return weights @ self.sums.astype(float) / (1000 * gain**GAIN_POWERS)


def sketch_of(region: Image) -> Sketch:
    """Measure an RGB region."""
    crisp = cv2.transform(_small_copy(region).astype(np.float32), TO_OPPONENT)
    smooth = cv2.GaussianBlur(crisp, (3, 3), 0)
    crisp_light = cv2.extractChannel(crisp, 0)
    light, red, yellow = cv2.split(smooth)
    fine_relief = cv2.absdiff(crisp_light, light)
    coarse_relief = cv2.absdiff(light, cv2.GaussianBlur(light, (7, 7), 1.5))

    darkest, brightest = _extremes(light)
    stretch = USUAL_SPAN / max(brightest - darkest, LEAST_SPAN)
    belt = belt_colour(smooth * stretch, cv2.blur(coarse_relief, (3, 3)), BELT_GRID)
    belt_light, belt_red, belt_yellow = (plane / stretch for plane in belt)
    lighter = light - belt_light
    tint = cv2.magnitude(red - belt_red, yellow - belt_yellow)
    any_contrast = cv2.magnitude(lighter, tint)
    is_bare = _bare_belt(any_contrast * stretch)
    belt_grain = cv2.mean(fine_relief, is_bare)[0]
    fine_relief = _without_noise(cv2.blur(fine_relief, (5, 5)), belt_grain)
    coarse_relief = _without_noise(coarse_relief, cv2.mean(coarse_relief, is_bare)[0])

    sums = []
    for contrast in (any_contrast, np.maximum(-lighter, 0), RELIEF_AS_CONTRAST * fine_relief):
        sums.append(_ladder_sums(contrast, tint, fine_relief, coarse_relief))
    belt_level, belt_slope = cv2.meanStdDev(belt_light)
    return Sketch(
        sums=(1000 * np.array(sums)).astype(np.float16),
        belt_level=belt_level.item(),
        belt_red=float(belt_red.mean()),
        belt_yellow=float(belt_yellow.mean()),
        belt_slope=belt_slope.item(),
        belt_grain=belt_grain,
        bare_share=np.count_nonzero(is_bare) / is_bare.size,
        darkest=darkest,
        top_contrast=_extremes(any_contrast)[1],
        clipped_share=int(np.count_nonzero(crisp_light > CLIPPED_ABOVE)) / light.size,
        softness=_softness(crisp_light),
        banding=_banding(crisp_light),
    )


def _small_copy(region: Image) -> Image:
    # OpenCV halves an image some fifteen times as fast as it shrinks it by another factor.
    while region.size >= 4 * 3 * WORKING_PIXELS and min(region.shape[:2]) >= 16:
        height, width = region.shape[0] // 2, region.shape[1] // 2
        even = region[: 2 * height, : 2 * width]
        region = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return shrunk(region, WORKING_PIXELS)


def _extremes(plane: Floats) -> tuple[float, float]:
    """Give the least and the most, but for the outermost five in a thousand."""
    values = np.sort(plane[::2, ::2], axis=None)
    outliers = len(values) // 200
    return float(values[outliers]), float(values[-1 - outliers])


def _without_noise(relief: Floats, of_belt: float) -> Floats:
    """Take away the relief that the bare belt has too. Independent variations add as squares."""
    return cv2.sqrt(np.maximum(relief * relief - of_belt**2, 0))


def _bare_belt(contrast: Floats) -> Image:
    """Mark with 1 the pixels around which everything has the belt's colour."""
    has_belt_colour = (contrast < BELT_COLOUR).view(np.uint8)
    return cv2.erode(has_belt_colour, np.ones((BARE_SIDE_PX, BARE_SIDE_PX), np.uint8))


def _softness(light: Floats) -> float:
    """Measure `Sketch.softness`. It is 1 for a region that is too small to tell."""
    if min(light.shape) <= 8:
        return 1.0
    height, width = light.shape
    start = light[:-4, 4:-4]

    def rise(down: int, right: int) -> float:
        end = light[down : height - 4 + down, 4 + right : width - 4 + right]
        steps = cv2.absdiff(start, end)
        # Fourth powers let the strong edges outweigh the noise.
        return math.sqrt(cv2.norm(cv2.multiply(steps, steps))) + 1

    directions = ((0, 1), (1, 0), (1, 1), (1, -1))
    return max(rise(4 * down, 4 * right) / rise(down, right) for down, right in directions)


def _banding(light: Floats) -> float:
    """Measure `Sketch.banding`, along the rows or the columns."""
    lattice = cv2.resize(light, (BAND_LINES, BAND_LINES), interpolation=cv2.INTER_AREA)
    logs = np.log(lattice + BLACK_OFFSET)
    return max(_shared_steps(logs), _shared_steps(logs.T))


def _shared_steps(logs: Floats) -> float:
    """Give the deviation of the steps that three quarters of a row take together.

    A piece makes a step in only a part of a row, and an even slope makes the same in every row.
    """
    steps = np.sort(logs[BAND_STEP_LINES:] - logs[:-BAND_STEP_LINES], axis=1)
    quarter = BAND_LINES // 4
    rises = np.maximum(steps[:, quarter], 0)
    falls = np.minimum(steps[:, -1 - quarter], 0)
    return float(np.std(rises + falls))


def _ladder_sums(
    contrast: Floats, tint: Floats, fine_relief: Floats, coarse_relief: Floats
) -> Floats:
    """Give the (rungs, sums), per pixel. The arguments are (height, width)."""
    rungs = RUNGS_EXCEEDED.take((4 * contrast).astype(np.intp), mode="clip")
    # Only the inside of a piece counts, so that its edge against the belt is no relief.
    inside = _eroded(rungs, 0, INSIDE_DEPTH_PX)
    surface = _surface_sums(inside, contrast, tint, fine_relief, coarse_relief)

    areas = np.ascontiguousarray(_above_each_rung(_counts_by_depth(rungs)).T)
    depths = np.array(DEPTHS_PX) / math.sqrt(contrast.size)
    volume = np.trapezoid(areas, depths, axis=0)  # if pieces are as thick as they are wide
    bulk = np.trapezoid(2 * depths[:, None] * areas, depths, axis=0)
    shape_sums = [areas[0], areas[1], areas[3], volume, bulk]
    return np.column_stack([*shape_sums, _above_each_rung(surface)]) / contrast.size


def _eroded(rungs: Image, from_px: int, to_px: int) -> Image:
    """Erode the pieces of every rung at once, from one depth to the next.

    Odd depths take a cross and even ones a square, in any order. That makes a nearly round octagon.
    """
    squares = to_px // 2 - from_px // 2
    crosses = to_px - from_px - squares
    if crosses:
        rungs = cv2.erode(rungs, CROSS, iterations=crosses)
    if squares:
        rungs = cv2.erode(rungs, SQUARE, iterations=squares)
    return rungs


def _counts_by_depth(rungs: Image) -> Floats:
    """Count the pixels that exceed any rung, as (rungs exceeded, `DEPTHS_PX`)."""
    counts = np.zeros((RUNGS + 1, len(DEPTHS_PX)), np.float32)
    for column, (from_px, to_px) in enumerate(pairwise((0, *DEPTHS_PX))):
        rungs = _eroded(rungs, from_px, to_px)
        if not cv2.hasNonZero(rungs):
            break
        rungs = rungs[box_around(rungs)]
        counts[:, column] = cv2.calcHist([rungs], [0], rungs, [RUNGS + 1], [0, RUNGS + 1]).ravel()
    return counts


def _above_each_rung(by_rungs_exceeded: Floats) -> Floats:
    return by_rungs_exceeded[::-1].cumsum(axis=0)[::-1][1:]


def _surface_sums(
    rungs: Image, contrasts: Floats, tints: Floats, fine_reliefs: Floats, coarse_reliefs: Floats
) -> Floats:
    """Sum `INSIDE` to `STRENGTH` over the pixels, by how many rungs each exceeds."""
    # Sorted, each rung's pixels add up several times as fast as `np.bincount` adds them.
    counting = np.flatnonzero(rungs > 0)
    counting = counting.take(rungs.take(counting).argsort(kind="stable"))
    bounds = rungs.take(counting).searchsorted(np.arange(RUNGS + 2, dtype=np.uint8))
    counts = bounds[1:] - bounds[:-1]
    occurs = counts > 0
    starts = bounds[:-1][occurs]
    contrast, tint, fine_relief, coarse_relief = (
        plane.take(counting).astype(float)
        for plane in (contrasts, tints, fine_reliefs, coarse_reliefs)
    )

    def summed(values: Floats) -> Floats:
        return np.add.reduceat(values, starts)

    sums = np.zeros((RUNGS + 1, STRENGTH + 1 - INSIDE))
    sums[occurs] = np.transpose(
        [
            counts[occurs],
            summed(contrast) / 100,
            summed(tint) / 100,
            summed(fine_relief) / 10,
            summed(coarse_relief) / 10,
            summed(np.sqrt(coarse_relief / contrast)),
            summed(tint / contrast),
            summed(contrast * contrast) / 100**2,
        ]
    )
    return sums
