"""From fields to numbered stones: basins are joined, and doubtful stones are dropped."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from estimators.psd.outlining.basins import Borders, drain, renumber
from estimators.psd.outlining.fields import (
    BODY,
    CELL_PX,
    DIRECTION_STEP,
    LOGIT_STEP,
    TOWARDS_X,
    TOWARDS_Y,
    ZERO,
    diameter_px,
)
from estimators.values.arrays import Floats, Image, Integers, Labels

BODY_FROM = 0.2
"""The logit above which a cell is a stone."""
SMALLEST_CELLS = 5

JOINING_ROUNDS = 3
COMPLETENESS = (0.2, 0.8)
JOIN_BELOW_RIM = (0.6, 0.2)
"""A piece joins a neighbour across a weaker rim than this. The less it has of the area that its
stone should have, the stronger a rim it may cross."""

STONE_CELLS = (100, 600)
LEAST_CONFIDENCE = (0.53, 0.6)
"""Of a small and of a large stone, which does more harm if it is false. Confidence is the chance
of stone, times the length of the direction to the centre."""
CONFIDENCE_BIAS = 0.4
USUAL_CONFIDENCE = 0.75
LENIENCE = 0.3
"""On unfamiliar rock all stones are less sure. The bar follows the frame's mean by this share."""


@dataclass(frozen=True)
class Pieces:
    """Sums over the cells of each basin, or of each group of basins."""

    cells: Floats
    size: Floats
    confidence: Floats

    def joined(self, owner: Integers) -> "Pieces":
        sums = (self.cells, self.size, self.confidence)
        return Pieces(*(np.bincount(owner, amounts, len(owner)) for amounts in sums))

    @property
    def completeness(self) -> Floats:
        """The share that each has of the area that the networks expect of its stone."""
        expected_px = diameter_px(self.size / np.maximum(self.cells, 1))
        return self.cells * CELL_PX**2 / (np.pi / 4 * expected_px**2)


def trace(fields: Image, size: Image) -> Labels:
    """Number the stones, from (rows, columns, FIELDS) signed steps and a `Reading.size`."""
    basins, count = drain(fields, BODY_FROM / LOGIT_STEP)
    borders = Borders.between(basins, fields, LOGIT_STEP)
    chances = 1 / (1 + np.exp(-(np.arange(256) - ZERO) * LOGIT_STEP - CONFIDENCE_BIAS))
    pieces = Pieces(*_sums(basins, count, fields, size, chances * DIRECTION_STEP))
    owner = np.arange(count + 1)
    for _ in range(JOINING_ROUNDS):
        owner = _best_neighbours(pieces.joined(owner), borders, owner)[owner]
    kept = _are_sure(pieces.joined(owner))
    renumber(basins, np.where(kept, np.cumsum(kept), 0)[owner])
    return basins


def _best_neighbours(pieces: Pieces, borders: Borders, owner: Integers) -> Integers:
    """The piece that each piece becomes part of, which may be itself.

    A piece joins only one neighbour, and a larger one. So a splinter between two stones cannot
    tie them together.
    """
    count = len(owner)
    first, second = owner[borders.first], owner[borders.second]
    apart = first != second
    ranks = np.argsort(np.argsort(pieces.cells, kind="stable"))
    first_is_smaller = ranks[first] < ranks[second]
    smaller = np.where(first_is_smaller, first, second)[apart]
    larger = np.where(first_is_smaller, second, first)[apart]

    pairs, which = np.unique(smaller * count + larger, return_inverse=True)
    rims = np.bincount(which, borders.rim[apart]) / np.bincount(which, borders.length[apart])
    smaller, larger = np.divmod(pairs, count)
    may_join = rims < np.interp(pieces.completeness[smaller], COMPLETENESS, JOIN_BELOW_RIM)
    weakest_first = np.flatnonzero(may_join)[np.argsort(rims[may_join], kind="stable")]
    joining, choices = np.unique(smaller[weakest_first], return_index=True)

    goes_to = np.arange(count)
    goes_to[joining] = larger[weakest_first][choices]
    while not np.array_equal(goes_to, goes_to[goes_to]):
        goes_to = goes_to[goes_to]
    return goes_to


def _are_sure(stones: Pieces) -> Floats:
    frames_mean = stones.confidence.sum() / max(stones.cells.sum(), 1)
    least = np.interp(stones.cells, STONE_CELLS, LEAST_CONFIDENCE)
    least += LENIENCE * (frames_mean - USUAL_CONFIDENCE)
    return (stones.cells >= SMALLEST_CELLS) & (stones.confidence >= least * stones.cells)


@njit(cache=True, nogil=True)
def _sums(
    basins: Labels, count: int, fields: Image, size: Image, weight_by_body: Floats
) -> tuple[Floats, Floats, Floats]:
    """The three sums of `Pieces`."""
    sums = np.zeros((count + 1, 3))
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            basin = basins[y, x]
            if basin:
                dx, dy = np.float32(fields[y, x, TOWARDS_X]), np.float32(fields[y, x, TOWARDS_Y])
                weight = weight_by_body[fields[y, x, BODY] + ZERO]
                sums[basin, 0] += 1
                sums[basin, 1] += size[y // 2, x // 2]
                sums[basin, 2] += weight * np.sqrt(dx * dx + dy * dy)
    return sums[:, 0], sums[:, 1], sums[:, 2]
