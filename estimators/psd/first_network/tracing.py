"""From the first network's fields to numbered stones."""

import cv2
import numpy as np

from estimators.psd.outlining.basins import Borders, drain, numbered_stones
from estimators.psd.outlining.fields import BODY, TOWARDS_X, TOWARDS_Y, chance, pull_of
from estimators.psd.runs import Runs
from estimators.values.arrays import Floats, Integers, Labels

SMALLEST_CELLS = 5
BODY_FROM = -0.4
"""The logit above which a cell is a stone."""
JOIN_BELOW_RIM = 0.22
"""Two basins are one stone if the mean chance of a rim between them is lower than this."""
LEAST_CONFIDENCE = 0.5
"""Of a stone's mean cell: the chance of stone, times the length of the direction to the centre."""


def trace(fields: Floats) -> Labels:
    """Number the stones in (rows, columns, FIELDS) fields."""
    basins, count = drain(fields, BODY_FROM)
    borders = Borders.between(basins, fields, logit_step=1.0)
    is_joined = borders.rim < JOIN_BELOW_RIM * borders.length
    owner = _owners(count, borders.first[is_joined], borders.second[is_joined])

    runs = Runs.of(basins)
    planes = cv2.split(fields)
    confidence_by_cell = chance(np.subtract(planes[BODY], BODY_FROM, dtype=float))
    confidence_by_cell *= pull_of(planes[TOWARDS_X], planes[TOWARDS_Y])
    # These go by the basin that owns the stone.
    cells = np.bincount(owner, runs.by_label(runs.length, count), count + 1)
    confidence = np.bincount(owner, runs.sums_of(confidence_by_cell, count), count + 1)
    is_kept = (cells >= SMALLEST_CELLS) & (confidence >= LEAST_CONFIDENCE * cells)
    return numbered_stones(runs, owner, is_kept)


def _owners(count: int, firsts: Integers, seconds: Integers) -> Integers:
    """Find the lowest basin that each basin is joined to, directly or through others."""
    owner = np.arange(count + 1)
    while (owner[firsts] != owner[seconds]).any():
        lower = np.minimum(owner[firsts], owner[seconds])
        higher = np.maximum(owner[firsts], owner[seconds])
        np.minimum.at(owner, higher, lower)
        # The lower one may itself have been given an owner.
        while not np.array_equal(owner, owner[owner]):
            owner = owner[owner]
    return owner
