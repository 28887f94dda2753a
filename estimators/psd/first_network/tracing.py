"""From the first network's fields to numbered stones."""

import numpy as np
from numba import njit

from estimators.psd.outlining.basins import Borders, chance, drain, number_stones
from estimators.psd.outlining.fields import BODY, TOWARDS_X, TOWARDS_Y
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
    cells, confidence = _sums(basins, owner, fields)
    is_kept = (cells >= SMALLEST_CELLS) & (confidence >= LEAST_CONFIDENCE * cells)
    number_stones(basins, owner, is_kept)
    return basins


@njit(cache=True, nogil=True)
def _owners(count: int, firsts: Integers, seconds: Integers) -> Integers:
    """Find the lowest basin that each basin is joined to, directly or through others."""
    owner = np.arange(count + 1)
    for pair in range(len(firsts)):
        first = _root(owner, firsts[pair])
        second = _root(owner, seconds[pair])
        owner[max(first, second)] = min(first, second)
    # An owner is never higher than its basin, so one pass upwards leads each to its root.
    for basin in range(count + 1):
        owner[basin] = owner[owner[basin]]
    return owner


@njit(cache=True, nogil=True)
def _root(owner: Integers, basin: int) -> int:
    """Follow the owners to the basin that owns itself, and shorten the path for the next time."""
    while owner[basin] != basin:
        owner[basin] = owner[owner[basin]]
        basin = owner[basin]
    return basin


@njit(cache=True, nogil=True)
def _sums(basins: Labels, owner: Integers, fields: Floats) -> tuple[Floats, Floats]:
    """Count each stone's cells, and sum their confidence. Both go by the stone's owning basin."""
    cells = np.zeros(len(owner))
    confidence = np.zeros(len(owner))
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            if basins[y, x]:
                stone = owner[basins[y, x]]
                cells[stone] += 1
                pull = np.sqrt(fields[y, x, TOWARDS_X] ** 2 + fields[y, x, TOWARDS_Y] ** 2)
                confidence[stone] += pull * chance(fields[y, x, BODY] - BODY_FROM)
    return cells, confidence
