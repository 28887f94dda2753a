"""Mapping what covers each block of a view: outlined stone, fines, belt, or the unexplained."""

import cv2
import numpy as np
from numba import njit

from estimators.psd.cells import Cover
from estimators.psd.outlining.fields import BODY, DIAMETERS_PX, Ground
from estimators.values.arrays import Image, Integers, Labels

GRIT_BELOW_PX = 12
"""Stones that cannot be told apart are fines if they seem smaller than this in the finest view."""
LEAST_OUTLINED_CELLS = 2
"""A block is outlined if this many of its four cells are."""

_COVER_OF_GROUND = {
    Ground.FINES: Cover.FINES,
    Ground.BELT: Cover.BELT,
    Ground.SHADOW: Cover.SHADOW,
    Ground.FOREIGN: Cover.FOREIGN,
}


def map_cover(labels: Labels, fields: Image, ground: Image, size: Image) -> Image:
    """Give the `Cover` of each block, as (blocks down, blocks across).

    The arrays are those of a `ViewOutput`, but with its fields in signed steps.
    """
    is_grit = DIAMETERS_PX < GRIT_BELOW_PX
    cover_by_size = np.where(is_grit, Cover.FINES, Cover.UNOUTLINED).astype(np.uint8)
    cover_by_ground = np.array([_COVER_OF_GROUND[kind] for kind in sorted(_COVER_OF_GROUND)])
    cover = _cover_of_blocks(labels, fields, ground, size, cover_by_ground, cover_by_size)
    _turn_cracks_to_shadow(cover)
    return cover


def _turn_cracks_to_shadow(cover: Image) -> None:
    """Make shadow of the fines that are only one block wide, in place.

    Real fines fill more than the crack between two stones, or the line along one.
    """
    fines = (cover == np.uint8(Cover.FINES)).view(np.uint8)
    square = np.ones((2, 2), np.uint8)
    eroded = cv2.erode(fines, square, anchor=(0, 0))
    wide_fines = cv2.dilate(eroded, square, anchor=(1, 1))
    cover[fines > wide_fines] = Cover.SHADOW


@njit(cache=True, nogil=True)
def _cover_of_blocks(
    labels: Labels,
    fields: Image,
    ground: Image,
    size: Image,
    cover_by_ground: Integers,
    cover_by_size: Image,
) -> Image:
    """Choose the `Cover` of each block of 2 x 2 cells."""
    cover = np.empty(size.shape, np.uint8)
    for row in range(size.shape[0]):
        for column in range(size.shape[1]):
            outlined_cells = 0
            body = 0
            for y in (2 * row, 2 * row + 1):
                for x in (2 * column, 2 * column + 1):
                    if labels[y, x] > 0:
                        outlined_cells += 1
                    body += fields[y, x, BODY]
            likeliest = 0
            for kind in range(1, ground.shape[2]):
                if ground[row, column, kind] > ground[row, column, likeliest]:
                    likeliest = kind
            if outlined_cells >= LEAST_OUTLINED_CELLS:
                cover[row, column] = Cover.OUTLINED.value
            elif body > 0 and likeliest != Ground.BELT.value:
                # It looks like stone, but has no outline.
                cover[row, column] = cover_by_size[size[row, column]]
            else:
                cover[row, column] = cover_by_ground[likeliest]
    return cover
