"""From the first network's fields to numbered stones."""

import numpy as np
from numba import njit

from estimators.psd.outlining.basins import Borders, chance, drain, renumber
from estimators.psd.outlining.fields import BODY, TOWARDS_X, TOWARDS_Y
from estimators.values.arrays import Floats, Integers, Labels

SMALLEST_CELLS = 5
BODY_FROM = -0.4
"""The logit above which a cell is a stone."""
JOIN_BELOW_RIM = 0.22
"""Two basins are one stone if the mean chance of a rim between them is lower than this."""
LEAST_CONFIDENCE = 0.5


def trace(fields: Floats) -> Labels:
    basins, count = drain(fields, BODY_FROM)
    borders = Borders.between(basins, fields, logit_step=1.0)
    joined = borders.rim < JOIN_BELOW_RIM * borders.length
    owner = _owners(count, borders.first[joined], borders.second[joined])
    cells, confidence = _sums(basins, owner, fields)
    kept = (cells >= SMALLEST_CELLS) & (confidence >= LEAST_CONFIDENCE * cells)
    renumber(basins, np.where(kept, np.cumsum(kept), 0)[owner])
    return basins


@njit(cache=True, nogil=True)
def _owners(count: int, firsts: Integers, seconds: Integers) -> Integers:
    """The lowest basin that each basin is joined to, directly or through others."""
    owner = np.arange(count + 1)
    for pair in range(len(firsts)):
        first, second = _root(owner, firsts[pair]), _root(owner, seconds[pair])
        owner[max(first, second)] = min(first, second)
    for basin in range(count + 1):
        owner[basin] = owner[owner[basin]]
    return owner


@njit(cache=True, nogil=True)
def _root(owner: Integers, basin: int) -> int:
    while owner[basin] != basin:
        owner[basin] = owner[owner[basin]]
        basin = owner[basin]
    return basin


@njit(cache=True, nogil=True)
def _sums(basins: Labels, owner: Integers, fields: Floats) -> tuple[Floats, Floats]:
    """Each stone's number of cells, and the sum of their confidence."""
    cells, confidence = np.zeros(len(owner)), np.zeros(len(owner))
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            if basins[y, x]:
                stone = owner[basins[y, x]]
                cells[stone] += 1
                pull = np.sqrt(fields[y, x, TOWARDS_X] ** 2 + fields[y, x, TOWARDS_Y] ** 2)
                confidence[stone] += pull * chance(fields[y, x, BODY] - BODY_FROM)
    return cells, confidence
