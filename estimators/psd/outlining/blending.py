"""Blending what the networks say of a frame's views, so that each stone comes from the best."""

from dataclasses import dataclass

import cv2
import numpy as np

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
    chance,
    in_blocks,
    in_cells,
)
from estimators.psd.outlining.pyramid import ZoomedView
from estimators.values.arrays import Floats, Image, Integers

HANDOVER_PX = (16, 160)
"""A stone's size in the coarser of two views, from where that counts to where it decides."""
HANDOVER_TO_QUICK_PX = (2.3, 7)
"""The same where the finer view is the quick network's, times the ratio of the zooms."""
GROUND_SHARE = 0.5
"""The coarser views' share in deciding what the ground is."""

_BAND_BLOCKS = 16
"""So many rows are blended at a time, which then stay in the processor's cache."""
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
        rows, columns, _ = blocks.shape
        # A block holds the fields of its two upper cells, and then those of its two lower ones.
        # Eight bytes, or four, are moved as one number.
        pairs_of_cells = blocks[..., :GROUND_CHANNEL].view(np.uint64)
        fields = pairs_of_cells.transpose(0, 2, 1).copy().view(np.uint8)
        ground = blocks[..., GROUND_CHANNEL:SIZE_CHANNEL].view(np.uint32).copy().view(np.uint8)
        size = blocks[..., SIZE_CHANNEL].copy()
        return cls(view, fields.reshape(2 * rows, 2 * columns, FIELDS), ground, size)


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
    chance_by_body = _as_integer_shares(chance(2 * LOGITS))
    for top in range(0, blocks_down, _BAND_BLOCKS):
        blocks = slice(top, top + _BAND_BLOCKS)
        cells = slice(_CELLS_A_SIDE * blocks.start, _CELLS_A_SIDE * blocks.stop)
        _blend_stones(
            fine.fields[cells],
            fine.size[blocks],
            coarse_fields[cells],
            coarse_size[blocks],
            share_by_size,
            chance_by_body,
        )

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


def _blend_stones(
    fields: Image,
    size: Image,
    coarse_fields: Image,
    coarse_size: Image,
    share_by_size: Integers,
    chance_by_body: Integers,
) -> None:
    """Move `fields` and `size` towards the coarser view's, in place. The tables go by byte."""

    def claim(view_fields: Image, view_size: Image) -> Integers:
        stone_chance = cv2.LUT(cv2.extractChannel(view_fields, BODY), chance_by_body)
        return stone_chance * in_cells(cv2.LUT(view_size, share_by_size))

    share = np.maximum(claim(fields, size), claim(coarse_fields, coarse_size)) >> _SHARE_BITS
    share_by_field = cv2.merge([share.astype(np.uint16)] * FIELDS)
    mixed = share_by_field * coarse_fields + (_WHOLE - share_by_field) * fields
    # Adding a half before the shift rounds to the nearest.
    fields[:] = (mixed + _WHOLE // 2) >> _SHARE_BITS

    difference = coarse_size.astype(np.int32) - size
    size[:] = size + difference * in_blocks(share) // (_WHOLE * _CELLS_A_SIDE**2)
