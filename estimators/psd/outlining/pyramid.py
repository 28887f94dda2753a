"""Views of a frame at several zooms, and how what the networks say of each is blended.

A network knows stones of about 8 to 200 pixels. So each stone is taken from the views in which it
has such a size, and one photo gives the same large stones at any resolution.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from estimators.psd.outlining.fields import (
    BLOCK_PX,
    BODY,
    CELL_PX,
    DIAMETERS_PX,
    FIELDS,
    GROUND_CHANNEL,
    LOGIT_STEP,
    SIZE_CHANNEL,
    SIZE_STEP,
    ZERO,
)
from estimators.values.arrays import Floats, Image

THOROUGH_PIXELS = 1024**2
"""The largest view that the thorough network takes is of about this size."""
CLOSE_ENOUGH = 1.25
"""A zoom that is nearer to 1 than this factor is not worth the resampling."""
ENLARGED_PIXELS = 1536**2
MOST_ENLARGED = 2.0
"""A smaller frame is enlarged for the quick network, which then finds stones of 5 pixels."""
SMALLEST_SIDE_PX = 96
"""No view is narrower. In the last one, a stone of half the frame is an ordinary stone."""

HANDOVER_PX = (16, 160)
"""A stone's size in the coarser of two views, from where that has a say to where it decides."""
HANDOVER_TO_QUICK_PX = (2.3, 7)
"""The same where the finer view is the quick network's, times the ratio of the zooms."""
GROUND_SHARE = 0.5
"""The coarser views' share in deciding what the ground is."""


@dataclass(frozen=True)
class ZoomedView:
    size: tuple[int, int]
    """Width and height, in whole blocks."""
    zoom: float
    thorough: bool


def views_of(width: int, height: int) -> list[ZoomedView]:
    """From the finest to the coarsest."""
    quick_zoom = _zoom_towards(ENLARGED_PIXELS / (width * height), least=1, most=MOST_ENLARGED)
    zoom = _zoom_towards(THOROUGH_PIXELS / (width * height), least=0, most=1)

    def view(zoom: float, thorough: bool) -> ZoomedView:
        across, down = (max(round(side * zoom / BLOCK_PX), 1) for side in (width, height))
        return ZoomedView((across * BLOCK_PX, down * BLOCK_PX), zoom, thorough)

    views = []
    while quick_zoom >= CLOSE_ENOUGH * zoom:
        views.append(view(quick_zoom, thorough=False))
        quick_zoom /= 4
    views.append(view(zoom, thorough=True))
    while min(width, height) * zoom / 2 >= SMALLEST_SIDE_PX:
        zoom /= 2
        views.append(view(zoom, thorough=True))
    return views


def _zoom_towards(area_factor: float, least: float, most: float) -> float:
    zoom = min(max(math.sqrt(area_factor), least), most)
    if 1 / CLOSE_ENOUGH < zoom < CLOSE_ENOUGH:
        return 1.0
    return zoom


def resized(image: Image, size: tuple[int, int]) -> Image:
    height, width = image.shape[:2]
    if size == (width, height):
        return image
    if size[0] > CLOSE_ENOUGH * width:
        return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
    if size[0] * CLOSE_ENOUGH > width:
        return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class ViewOutput:
    """What the networks say of a view, in bytes that count steps from `ZERO`."""

    view: ZoomedView
    fields: Image
    """(cells down, cells across, FIELDS)."""
    ground: Image
    """(blocks down, blocks across, 4): a logit for each kind of `Ground`."""
    size: Image
    """(blocks down, blocks across): each stone's size in this view, as in `SIZE_CHANNEL`."""

    @classmethod
    def of(cls, view: ZoomedView, blocks: Image) -> "ViewOutput":
        """From a network's (rows, columns, CHANNELS) bytes."""
        return cls(view, *_taken_apart(blocks))


@njit(cache=True, nogil=True)
def _taken_apart(blocks: Image) -> tuple[Image, Image, Image]:
    rows, columns, _ = blocks.shape
    fields = np.empty((2 * rows, 2 * columns * FIELDS), np.uint8)
    ground = np.empty((rows, columns, SIZE_CHANNEL - GROUND_CHANNEL), np.uint8)
    size = np.empty((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            block = blocks[row, column]
            for index in range(2 * FIELDS):
                fields[2 * row, 2 * FIELDS * column + index] = block[index]
                fields[2 * row + 1, 2 * FIELDS * column + index] = block[2 * FIELDS + index]
            for kind in range(SIZE_CHANNEL - GROUND_CHANNEL):
                ground[row, column, kind] = block[GROUND_CHANNEL + kind]
            size[row, column] = block[SIZE_CHANNEL]
    return fields.reshape(2 * rows, 2 * columns, FIELDS), ground, size


def blend_into(fine: ViewOutput, coarse: ViewOutput) -> None:
    """Let the coarser view overrule the finer one where either of them sees a large stone."""
    cells = fine.fields.shape[1::-1]
    blocks = fine.size.shape[::-1]
    ratio = fine.view.zoom / coarse.view.zoom
    handover_px = np.array(HANDOVER_PX)
    if not fine.view.thorough:
        # A far coarser view blurs the outlines, so it takes over later still.
        handover_px = ratio * max(ratio / 2, 1) * np.array(HANDOVER_TO_QUICK_PX)
    say_by_size = np.interp(np.log(DIAMETERS_PX / ratio), np.log(handover_px), [0, 1])
    chance_by_body = 1 / (1 + np.exp(-2 * (np.arange(256) - ZERO) * LOGIT_STEP))
    coarse_size = cv2.add(cv2.resize(coarse.size, blocks), np.log2(ratio) / SIZE_STEP)
    _blend(
        fine.fields,
        fine.size,
        cv2.resize(coarse.fields, cells),
        coarse_size,
        np.round(256 * say_by_size).astype(np.int32),
        np.round(256 * chance_by_body).astype(np.int32),
    )
    coarse_ground = cv2.resize(coarse.ground, blocks)
    cv2.addWeighted(coarse_ground, GROUND_SHARE, fine.ground, 1 - GROUND_SHARE, 0, fine.ground)


@njit(cache=True, nogil=True)
def _blend(
    fields: Image,
    size: Image,
    coarse_fields: Image,
    coarse_size: Image,
    say_by_size: Floats,
    chance_by_body: Floats,
) -> None:
    """In place. The two tables count in 256ths."""
    step = BLOCK_PX // CELL_PX
    for row in range(size.shape[0]):
        for column in range(size.shape[1]):
            own_size = np.int32(size[row, column])
            other_size = np.int32(coarse_size[row, column])
            if say_by_size[max(own_size, other_size)] == 0:
                continue
            total = 0
            for y in range(step * row, step * row + step):
                for x in range(step * column, step * column + step):
                    own = chance_by_body[fields[y, x, BODY]] * say_by_size[own_size]
                    other = chance_by_body[coarse_fields[y, x, BODY]] * say_by_size[other_size]
                    share = max(own, other) >> 8
                    total += share
                    if share == 0:
                        continue
                    for index in range(FIELDS):
                        value = np.int32(fields[y, x, index])
                        change = np.int32(coarse_fields[y, x, index]) - value
                        fields[y, x, index] = value + ((share * change + 128) >> 8)
            size[row, column] = own_size + (other_size - own_size) * total // (256 * step * step)
