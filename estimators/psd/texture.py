"""How light and how rough a frame is, between the stones and overall. A calibration reads it."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.psd.cells import Cells
from estimators.values.arrays import Floats, Image, Integers

SCALES_PX = (1, 2, 4, 8)
"""Roughness is what each of these blurs takes away, beyond the one before it."""
PATCHES_A_SIDE = 4
PATCH_PX = 256
"""Of a large frame, only a lattice of patches is measured."""
TEXTURE_MEASURES = 3 + 2 * len(SCALES_PX)
GAP_GREY = 0
GAP_SHARE = 2
"""These two are places among the measures."""


@dataclass(frozen=True)
class Greys:
    """A region in grey, or patches of a large one side by side."""

    pixels: Floats
    gaps: Image
    """1 between the stones, and 0 on them."""
    stone_grey: float
    inside: Image | None = None
    """1 on the region, if that is no plain box."""


def greys_of(region: Image, cells: Cells, is_resolved: Floats) -> Greys:
    """Sample a region. `is_resolved` says which stones are no part of the gaps."""
    rows = _sampled_pixels(region.shape[0])
    columns = _sampled_pixels(region.shape[1])
    colours = region.take(rows, 0).take(columns, 1)
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY).astype(np.float32)
    cell_width_px, cell_height_px = cells.cell_px
    cell_rows = (rows / cell_height_px).astype(int)
    cell_columns = (columns / cell_width_px).astype(int)
    labels = cells.labels.take(cell_rows, 0).take(cell_columns, 1)

    is_stone_by_label = np.append(False, is_resolved)
    stones = is_stone_by_label[labels].view(np.uint8)
    gaps = 1 - cv2.dilate(stones, np.ones((3, 3), np.uint8))
    inside = None
    if cells.is_outside is not None:
        inside = (~cells.is_outside.take(cell_rows, 0).take(cell_columns, 1)).view(np.uint8)
        gaps = gaps * inside
    stones_or_all = stones if stones.any() else inside
    return Greys(grey, gaps, stone_grey=cv2.mean(grey, stones_or_all)[0] + 1, inside=inside)


def texture_of(greys: Greys) -> Floats:
    """Measure the texture. Fines are too small to outline, but they lighten and roughen the gaps.

    The (TEXTURE_MEASURES,) result holds the gaps' mean grey, its deviation and their share of the
    area, and then for each scale the roughness of the gaps and of everything. Greys count in units
    of the stones' own, so that the lamp's brightness cancels out.
    """
    grey = greys.pixels
    gaps = greys.gaps
    stone_grey = greys.stone_grey
    gap_mean, gap_deviation = cv2.meanStdDev(grey, mask=gaps)
    measures = [
        float(gap_mean[0, 0]) / stone_grey,
        float(gap_deviation[0, 0]) / stone_grey,
        cv2.mean(gaps, greys.inside)[0],
    ]

    sharper: Floats = grey
    for sigma_px in SCALES_PX:
        softer = cv2.GaussianBlur(grey, (0, 0), sigma_px)
        detail = cv2.absdiff(sharper, softer)
        measures.append(cv2.mean(detail, gaps)[0] / stone_grey)
        measures.append(cv2.mean(detail, greys.inside)[0] / stone_grey)
        sharper = softer
    return np.array(measures, np.float32)


def without_veil(texture: Floats, veil: float) -> Floats:
    """Take out of a texture an even haze, which makes up that share of the stones' grey."""
    clear = texture / (1 - veil)
    clear[GAP_GREY] = max(texture[GAP_GREY] - veil, 0) / (1 - veil)
    clear[GAP_SHARE] = texture[GAP_SHARE]
    return clear


def _sampled_pixels(side_px: int) -> Integers:
    """List the rows or columns to measure: all of a short side, or evenly spread patches."""
    if side_px <= PATCHES_A_SIDE * PATCH_PX:
        return np.arange(side_px)
    centres = (np.arange(PATCHES_A_SIDE) + 0.5) * side_px / PATCHES_A_SIDE
    starts = (centres - PATCH_PX / 2).astype(int)
    return (starts[:, None] + np.arange(PATCH_PX)).ravel()
