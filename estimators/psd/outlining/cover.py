"""Mapping what covers each block of a view: outlined stone, fines, belt, or the unexplained."""

import cv2
import numpy as np

from estimators.psd.cells import Cover
from estimators.psd.outlining.fields import BODY, DIAMETERS_PX, Ground, in_blocks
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


def _cover_of_blocks(
    labels: Labels,
    fields: Image,
    ground: Image,
    size: Image,
    cover_by_ground: Integers,
    cover_by_size: Image,
) -> Image:
    """Choose the `Cover` of each block of 2 x 2 cells."""
    likeliest = _likeliest_kinds(ground)
    cover = cover_by_ground.astype(np.uint8).take(likeliest)
    body = in_blocks(cv2.extractChannel(fields, BODY).astype(np.int16))
    looks_like_stone = (body > 0) & (likeliest != np.uint8(Ground.BELT))
    cv2.copyTo(cv2.LUT(size, cover_by_size), looks_like_stone.view(np.uint8), cover)
    is_outlined = in_blocks((labels > 0).view(np.uint8)) >= LEAST_OUTLINED_CELLS
    cv2.copyTo(np.full_like(cover, Cover.OUTLINED), is_outlined.view(np.uint8), cover)
    return cover


def _likeliest_kinds(ground: Image) -> Image:
    """Do `ground.argmax(axis=2)`, which is slow along so short an axis."""
    highest, *others = cv2.split(ground)
    likeliest = np.zeros_like(highest)
    for kind, logits in enumerate(others, 1):
        likeliest = np.maximum(likeliest, (logits > highest) * np.uint8(kind))
        highest = np.maximum(highest, logits)
    return likeliest
