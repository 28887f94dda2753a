"""Telling the mask of one stone from that of several, where the file does not say."""

import cv2
import numpy as np
from scipy import ndimage

from estimators.files.exports.shapes import Patch
from estimators.values.arrays import Image

LEAST_HULL_SHARE = 0.6
"""One stone fills this much of its convex hull, even where others lie across it."""
LEAST_THICKNESS = 0.6
"""The widest circle in one stone has this share of its width. Gaps and necks narrow a crowd's."""
MOST_PIECES = 2
MOST_HOLES = 2
SPECK_BELOW = 0.05
"""Smaller pieces, as a share of the largest, are slips of the brush."""
MOST_DRAWN_PIECES = 4
"""Even a mask that its file calls one stone has no more pieces."""


def is_scattered(patch: Patch) -> bool:
    """Tell whether a mask has too many pieces for one stone, as the mask of a whole class has."""
    if not patch.area_px:
        return False
    _, pieces = cv2.connectedComponents(patch.is_inside.astype(np.uint8))
    areas_px = np.sort(np.bincount(pieces[patch.is_inside]))
    return bool(areas_px[:-MOST_DRAWN_PIECES].sum() > SPECK_BELOW * patch.area_px)


def is_one_stone(patch: Patch) -> bool:
    """Tell by its shape whether a mask can be a single stone."""
    if not patch.area_px:
        return True
    pixels = np.pad(patch.is_inside, 1).astype(np.uint8)
    _, pieces = cv2.connectedComponents(pixels)
    areas_px = np.bincount(pieces.ravel())
    areas_px[0] = 0
    is_piece = areas_px >= SPECK_BELOW * areas_px.max()
    if np.count_nonzero(is_piece) > MOST_PIECES:
        return False
    hull = cv2.convexHull(cv2.findNonZero(is_piece[pieces].view(np.uint8)))
    if areas_px[is_piece].sum() < LEAST_HULL_SHARE * cv2.contourArea(hull):
        return False
    return _is_thick(pieces == areas_px.argmax())


def _is_thick(piece: Image) -> bool:
    """Compare the widest circle in a piece with the ellipse of its second moments."""
    filled = ndimage.binary_fill_holes(piece)
    _, holes = ndimage.label(filled & ~piece)
    if holes <= MOST_HOLES:
        piece = filled
    radius_px = cv2.distanceTransform(piece.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5).max()
    variances = np.linalg.eigvalsh(np.cov(np.nonzero(piece), bias=True))
    half_width_px = 2 * np.sqrt(max(variances[0], 0))
    return bool(radius_px >= LEAST_THICKNESS * half_width_px)
