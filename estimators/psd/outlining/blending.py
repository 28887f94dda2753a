"""Blending what the networks say of a frame's views, so that each stone comes from the best."""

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
    LOGITS,
    SIZE_CHANNEL,
    SIZE_STEP,
)
from estimators.psd.outlining.pyramid import ZoomedView
from estimators.values.arrays import Floats, Image, Integers

HANDOVER_PX = (16, 160)
"""A stone's size in the coarser of two views, from where that counts to where it decides."""
HANDOVER_TO_QUICK_PX = (2.3, 7)
"""The same where the finer view is the quick network's, times the ratio of the zooms."""
GROUND_SHARE = 0.5
"""The coarser views' share in deciding what the ground is."""

_GROUND_KINDS = SIZE_CHANNEL - GROUND_CHANNEL
_CELLS_A_SIDE = BLOCK_PX // CELL_PX
_SHARE_BITS = 8
_WHOLE = 2**_SHARE_BITS
"""For speed, shares are integers that count up to this."""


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
        """Take apart a network's (blocks down, blocks across, CHANNELS) bytes."""
        fields, ground, size = _taken_apart(blocks)
        return cls(view, fields, ground, size)


@njit(cache=True, nogil=True)
def _taken_apart(blocks: Image) -> tuple[Image, Image, Image]:
    """Make the fields, the ground and the size of `ViewOutput` in one pass."""
    rows, columns, _ = blocks.shape
    fields = np.empty((2 * rows, 2 * columns * FIELDS), np.uint8)
    ground = np.empty((rows, columns, _GROUND_KINDS), np.uint8)
    size = np.empty((rows, columns), np.uint8)
    for row in range(rows):
        for column in range(columns):
            block = blocks[row, column]
            # A block holds the fields of its two upper cells, and then those of its two lower ones.
            for index in range(2 * FIELDS):
                fields[2 * row, 2 * FIELDS * column + index] = block[index]
                fields[2 * row + 1, 2 * FIELDS * column + index] = block[2 * FIELDS + index]
            for kind in range(_GROUND_KINDS):
                ground[row, column, kind] = block[GROUND_CHANNEL + kind]
            size[row, column] = block[SIZE_CHANNEL]
    return fields.reshape(2 * rows, 2 * columns, FIELDS), ground, size


def blend(outputs: list[ViewOutput]) -> ViewOutput:
    """Blend the views, given from the finest to the coarsest, into the finest.

    The list is emptied on the way, which frees each view's memory.
    """
    blended = outputs.pop()
    while outputs:
        finer = outputs.pop()
        _blend_into(finer, blended)
        blended = finer
    return blended


def _blend_into(fine: ViewOutput, coarse: ViewOutput) -> None:
    """Let the coarser view overrule the finer one where either of them sees a large stone."""
    cells_down, cells_across, _ = fine.fields.shape
    blocks_down, blocks_across = fine.size.shape
    ratio = fine.view.zoom / coarse.view.zoom

    coarse_fields = cv2.resize(coarse.fields, (cells_across, cells_down))
    coarse_size = cv2.resize(coarse.size, (blocks_across, blocks_down))
    # In the finer view each stone is larger by the ratio.
    coarse_size = cv2.add(coarse_size, np.log2(ratio) / SIZE_STEP)
    share_by_size = _as_integer_shares(_coarse_share_by_size(fine.view, ratio))
    chance_by_body = _as_integer_shares(1 / (1 + np.exp(-2 * LOGITS)))
    _blend_stones(fine.fields, fine.size, coarse_fields, coarse_size, share_by_size, chance_by_body)

    coarse_ground = cv2.resize(coarse.ground, (blocks_across, blocks_down))
    cv2.addWeighted(coarse_ground, GROUND_SHARE, fine.ground, 1 - GROUND_SHARE, 0, dst=fine.ground)


def _coarse_share_by_size(fine: ZoomedView, ratio: float) -> Floats:
    """Give the coarser view's share, from 0 to 1, for each of the 256 sizes in the finer view."""
    if fine.thorough:
        handover_px = np.array(HANDOVER_PX)
    else:
        # A far coarser view blurs the outlines, so it takes over later still.
        handover_px = ratio * max(ratio / 2, 1) * np.array(HANDOVER_TO_QUICK_PX)
    return np.interp(np.log(DIAMETERS_PX / ratio), np.log(handover_px), [0, 1])


def _as_integer_shares(shares: Floats) -> Integers:
    return np.round(_WHOLE * shares).astype(np.int32)


@njit(cache=True, nogil=True)
def _blend_stones(
    fields: Image,
    size: Image,
    coarse_fields: Image,
    coarse_size: Image,
    share_by_size: Integers,
    chance_by_body: Integers,
) -> None:
    """Move `fields` and `size` towards the coarser view's, in place. The tables go by byte."""
    for row in range(size.shape[0]):
        for column in range(size.shape[1]):
            own_size = np.int32(size[row, column])
            other_size = np.int32(coarse_size[row, column])
            if share_by_size[max(own_size, other_size)] == 0:
                continue
            total_share = 0
            top = _CELLS_A_SIDE * row
            left = _CELLS_A_SIDE * column
            for y in range(top, top + _CELLS_A_SIDE):
                for x in range(left, left + _CELLS_A_SIDE):
                    own = chance_by_body[fields[y, x, BODY]] * share_by_size[own_size]
                    other = chance_by_body[coarse_fields[y, x, BODY]] * share_by_size[other_size]
                    share = max(own, other) >> _SHARE_BITS
                    total_share += share
                    if share == 0:
                        continue
                    for field in range(FIELDS):
                        value = np.int32(fields[y, x, field])
                        difference = np.int32(coarse_fields[y, x, field]) - value
                        # Adding a half before the shift rounds to the nearest.
                        change = (share * difference + _WHOLE // 2) >> _SHARE_BITS
                        fields[y, x, field] = value + change
            size_change = (other_size - own_size) * total_share // (_WHOLE * _CELLS_A_SIDE**2)
            size[row, column] = own_size + size_change
