"""Finding the part of a picture that was lost on its way, and that a decoder has filled in.

A decoder paints such a part in one colour, or repeats the last good line. The file may be valid.
"""

import cv2
import numpy as np

from estimators.imaging.camera import Box
from estimators.values.arrays import Floats, Image

JPEG_BLOCK_PX = 8
"""Lines that lie whole blocks apart stay equal when the picture is compressed again."""
MOST_LINES = 96
LEAST_LINES = 8
LEAST_LOST_SHARE = 0.04
LEAST_BAR_SHARE = 0.2
"""A narrower bar of black or white is a caption, a shadow or a glint."""
DECODER_GREY = 128
VISIBLE_STEP = 8
"""In grey levels. Changes count up to this, so that a few strong edges do not decide."""
STILL_CHANGE = 0.15
STILL_SHARE = 0.12
"""A line repeats if it changes by less than those levels, plus this share of its own roughness."""
LIVELY_CHANGE = 1.5
"""The mean change from line to line in a picture that has grain or noise."""
LEAST_CUT_SHARE = 0.6
"""A lost part starts along at least this share of a line. An object on a plain ground does not."""


def lost_parts(image: Image) -> list[Box]:
    """Find the bands of whole rows, or of whole columns, that hold no picture."""
    height, width = image.shape[:2]
    row_step_px = _step_px(height)
    column_step_px = _step_px(width)
    lattice = np.ascontiguousarray(image[::row_step_px, ::column_step_px])
    grey = cv2.cvtColor(lattice, cv2.COLOR_RGB2GRAY)
    if min(grey.shape) < LEAST_LINES:
        return []
    parts = []
    for rows in _lost_rows(grey):
        parts.append(Box(0, rows.start * row_step_px, width, len(rows) * row_step_px))
    for columns in _lost_rows(cv2.transpose(grey)):
        parts.append(Box(columns.start * column_step_px, 0, len(columns) * column_step_px, height))
    return parts


def _step_px(side_px: int) -> int:
    return JPEG_BLOCK_PX * (1 + side_px // (JPEG_BLOCK_PX * MOST_LINES))


def _lost_rows(grey: Image) -> list[range]:
    changes = _mean_change(grey[1:], grey[:-1])
    roughness = _mean_change(grey[1:, 1:], grey[1:, :-1])
    repeats = changes < STILL_CHANGE + STILL_SHARE * roughness
    if repeats.all() or not repeats.any():
        return []
    is_lively = np.median(changes[~repeats]) > LIVELY_CHANGE
    # Each run of repeats starts and ends where the flag flips.
    flips = np.flatnonzero(np.diff(repeats, prepend=False, append=False)).tolist()
    bands = [range(first, last + 1) for first, last in zip(flips[::2], flips[1::2], strict=True)]
    return [band for band in bands if _is_lost(grey, band, is_lively)]


def _mean_change(rows: Image, others: Image) -> Floats:
    changes: Floats = np.minimum(cv2.absdiff(rows, others), VISIBLE_STEP).mean(axis=1)
    return changes


def _is_lost(grey: Image, band: range, is_lively: bool) -> bool:
    """Tell a band of equal rows that a decoder filled in from one that shows something plain."""
    share = (len(band) - 1) / len(grey)
    if share < LEAST_LOST_SHARE or len(band) < 3:
        return False
    line = grey[band[len(band) // 2]]
    is_flat = np.ptp(line) <= 2
    if is_flat and line[0] == DECODER_GREY:
        return _cut_share(grey, band, least_step=1) > LEAST_CUT_SHARE
    # Compression makes a plain belt as still as a lost part, but then all of the belt is.
    if not is_lively:
        return False
    if not is_flat:
        return _cut_share(grey, band, least_step=1) > LEAST_CUT_SHARE
    is_black_or_white = not VISIBLE_STEP < line[0] < 255 - VISIBLE_STEP
    if is_black_or_white and (share < LEAST_BAR_SHARE or _is_framed(grey, line)):
        return False
    return _cut_share(grey, band, least_step=VISIBLE_STEP) > LEAST_CUT_SHARE


def _is_framed(grey: Image, line: Image) -> bool:
    """Tell whether the picture lies between two bars, as a wide video or a cut-out does."""
    return bool(cv2.absdiff(grey[0], line).max() <= 2 and cv2.absdiff(grey[-1], line).max() <= 2)


def _cut_share(grey: Image, band: range, least_step: int) -> float:
    """Measure along what share of its length the band differs from the picture beside it."""
    line = grey[band[len(band) // 2]]
    # The nearest row may be lost in part.
    beside = [row for row in (band.start - 2, band.stop + 1) if 0 <= row < len(grey)]
    shares = [float(np.mean(cv2.absdiff(grey[row], line) >= least_step)) for row in beside]
    return max(shares, default=1.0)
