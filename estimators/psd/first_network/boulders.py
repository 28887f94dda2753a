"""Stones too large for the network to take in come out in pieces. A shrunken view rejoins them."""

import cv2
import numpy as np

from estimators.psd.numbering import renumbered
from estimators.psd.runs import boxes_of
from estimators.values.arrays import Integers, Labels

SHRINK = 4
LEAST_CELLS = 12_000
"""The area of a boulder: a stone about 250 pixels across."""
SAMPLING_STEP = 8
"""A first check reads only one row and one column in this many."""

LEAST_INSIDE = 0.7
"""A particle belongs to a boulder if more than this share of it lies within the boulder."""
LEAST_PIECE = 0.02
"""A piece of a boulder is at least this share of it. Smaller particles are stones lying on it."""
LEAST_IN_PIECES = 0.4
MOST_IN_STONES = 0.25
"""The shares of a boulder that its pieces must cover, and that the stones on it may cover."""
CORE_KERNEL = np.ones((9, 9), np.uint8)
"""Gaps are filled only this far inside a boulder, since the shrunken view's outline is coarse."""


def may_have_boulders(labels: Labels) -> bool:
    """Tell quickly whether any particle has half the area of a boulder."""
    sample = labels[::SAMPLING_STEP, ::SAMPLING_STEP]
    largest_cells = np.bincount(sample[sample > 0], minlength=1).max() * SAMPLING_STEP**2
    return bool(largest_cells > LEAST_CELLS / 2)


def join_boulders(labels: Labels, coarse: Labels) -> Labels:
    """Join the pieces of each boulder that `coarse`, the labels of the shrunken view, shows.

    `labels` is used up. Only large pieces are joined, so a bed of gravel never becomes a boulder.
    """
    coarse_areas = np.bincount(coarse.ravel())[1:]
    if coarse_areas.max(initial=0) * SHRINK**2 < LEAST_CELLS:
        return labels
    areas = np.bincount(labels.ravel())
    for number, (rows, columns) in enumerate(boxes_of(coarse), 1):
        mask = (coarse[rows, columns] == number).view(np.uint8)
        window = labels[_enlarged(rows), _enlarged(columns)]
        _join_if_boulder(window, mask, areas)
    return renumbered(labels)


def _enlarged(span: slice) -> slice:
    return slice(span.start * SHRINK, span.stop * SHRINK)


def _join_if_boulder(window: Labels, mask: Labels, areas: Integers) -> None:
    """Give one label, in place, to the pieces under a stone's mask from the shrunken view.

    `areas` is the number of cells that each label has in the whole frame.
    """
    boulder_cells = int(mask.sum()) * SHRINK**2
    if boulder_cells < LEAST_CELLS:
        return
    height, width = window.shape
    is_inside = cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST) > 0

    # These have an entry for each label.
    cells_inside = np.bincount(window[is_inside], minlength=len(areas))
    belongs = cells_inside > LEAST_INSIDE * areas
    belongs[0] = False
    is_piece = belongs & (areas >= LEAST_PIECE * boulder_cells)
    if cells_inside[is_piece].sum() < LEAST_IN_PIECES * boulder_cells:
        return
    if cells_inside[belongs & ~is_piece].sum() > MOST_IN_STONES * boulder_cells:
        return

    is_core = cv2.erode(is_inside.view(np.uint8), CORE_KERNEL, borderValue=(0,)) > 0
    is_gap = is_core & (window == 0)
    first_piece = is_piece.argmax()
    window[is_piece[window] | is_gap] = first_piece
