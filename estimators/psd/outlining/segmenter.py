"""From a region of any size to its outlines and cover: views, networks, blending, tracing."""

from functools import lru_cache

import cv2
import numpy as np
from numba import njit

from estimators.files.disk import Blob
from estimators.psd.cells import Cells, Cover
from estimators.psd.outlining.fields import BODY, DIAMETERS_PX, ZERO, Ground
from estimators.psd.outlining.pyramid import ViewOutput, blend_into, resized, views_of
from estimators.psd.outlining.running import Runner
from estimators.psd.outlining.tracing import trace
from estimators.psd.outlining.weights import networks_from
from estimators.values.arrays import Image, Labels

GRIT_BELOW_PX = 12
"""Stones that cannot be told apart are fines if they seem smaller than this in the finest view."""

_COVER_OF_GROUND = {
    Ground.FINES: Cover.FINES,
    Ground.BELT: Cover.BELT,
    Ground.SHADOW: Cover.SHADOW,
    Ground.FOREIGN: Cover.FOREIGN,
}


class Segmenter:
    def __init__(self, weights: Blob | None = None) -> None:
        networks = networks_from(weights)
        self._thorough = Runner(networks.thorough)
        self._quick = Runner(networks.quick)

    def __call__(self, image: Image) -> Cells:
        return cells_from(self.read(image), image.shape[1], image.shape[0])

    def read(self, image: Image) -> list[ViewOutput]:
        """What the networks say of each view, from the finest to the coarsest."""
        readings = []
        for view in views_of(image.shape[1], image.shape[0]):
            pixels = resized(image, view.size)
            runner = self._thorough if view.thorough else self._quick
            readings.append(ViewOutput.of(view, runner(pixels)))
            if view.zoom < 1:
                image = pixels  # The next view is made sooner from this one.
        return readings


def cells_from(readings: list[ViewOutput], width: int, height: int) -> Cells:
    """Blend the readings, which uses them up, and trace the stones."""
    blended = readings.pop()
    while readings:
        finer = readings.pop()
        blend_into(finer, blended)
        blended = finer
    fields = np.bitwise_xor(blended.fields, ZERO, out=blended.fields).view(np.int8)
    labels = trace(fields, blended.size)
    is_grit = DIAMETERS_PX < GRIT_BELOW_PX
    cover_by_size = np.where(is_grit, Cover.FINES, Cover.UNOUTLINED).astype(np.uint8)
    cover_by_ground = np.array([_COVER_OF_GROUND[kind] for kind in sorted(_COVER_OF_GROUND)])
    cover = _cover(labels, fields, blended.ground, blended.size, cover_by_ground, cover_by_size)
    _turn_cracks_to_shadow(cover)
    unoutlined = blended.size[cover == np.uint8(Cover.UNOUTLINED)]
    unoutlined_px = DIAMETERS_PX[unoutlined] / blended.view.zoom
    rows, columns = labels.shape
    return Cells(labels, (width / columns, height / rows), cover, unoutlined_px)


def _turn_cracks_to_shadow(cover: Image) -> None:
    """Fines fill more than the crack between two stones, or the line along one."""
    fines = (cover == np.uint8(Cover.FINES)).view(np.uint8)
    square = np.ones((2, 2), np.uint8)
    wide = cv2.dilate(cv2.erode(fines, square, anchor=(0, 0)), square, anchor=(1, 1))
    cover[fines > wide] = Cover.SHADOW


@njit(cache=True, nogil=True)
def _cover(
    labels: Labels,
    fields: Image,
    ground: Image,
    size: Image,
    cover_by_ground: Labels,
    cover_by_size: Image,
) -> Image:
    """The `Cover` of each block of 2 x 2 cells."""
    cover = np.empty(size.shape, np.uint8)
    for row in range(size.shape[0]):
        for column in range(size.shape[1]):
            outlined = 0
            body = 0
            for y in (2 * row, 2 * row + 1):
                for x in (2 * column, 2 * column + 1):
                    outlined += labels[y, x] > 0
                    body += fields[y, x, BODY]
            likeliest = 0
            for kind in range(1, ground.shape[2]):
                if ground[row, column, kind] > ground[row, column, likeliest]:
                    likeliest = kind
            if outlined >= 2:
                cover[row, column] = Cover.OUTLINED.value
            elif body > 0 and likeliest != Ground.BELT.value:
                cover[row, column] = cover_by_size[size[row, column]]
            else:
                cover[row, column] = cover_by_ground[likeliest]
    return cover


@lru_cache(maxsize=8)
def segmenter_with(weights: Blob | None) -> Segmenter:
    return Segmenter(weights)
