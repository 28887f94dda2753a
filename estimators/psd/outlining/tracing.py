"""From fields to numbered stones: basins are joined, and doubtful stones are dropped."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.psd.outlining.basins import Borders, drain, numbered_stones
from estimators.psd.outlining.fields import (
    BODY,
    CELL_PX,
    DIRECTION_STEP,
    LOGIT_STEP,
    LOGITS,
    TOWARDS_X,
    TOWARDS_Y,
    ZERO,
    chance,
    diameter_px,
    in_cells,
    pull_of,
)
from estimators.psd.runs import Runs
from estimators.values.arrays import Floats, Image, Integers, Labels

BODY_FROM = 0.2
"""The logit above which a cell is a stone."""
SMALLEST_CELLS = 5

JOINING_PASSES = 3
COMPLETENESS = (0.2, 0.8)
JOIN_BELOW_RIM = (0.6, 0.2)
"""A piece joins a neighbour across a weaker rim than this. The less it has of the area that its
stone should have, the stronger a rim it may cross."""

STONE_CELLS = (100, 600)
LEAST_CONFIDENCE = (0.53, 0.6)
"""Of a small and of a large stone, which does more harm if it is false. Confidence is the chance
of stone, times the length of the direction to the centre."""
CONFIDENCE_BIAS = 0.4
"""Added to the logit of that chance."""
STRICT_CELLS = (300, 1200)
"""Strictness fades between these sizes, so that it never hides a lump."""
USUAL_CONFIDENCE = 0.75
LENIENCE = 0.3
"""On unfamiliar rock all stones are less sure. The bar follows the frame's mean by this share."""


@dataclass(frozen=True)
class PieceSums:
    """Sums over the cells of each piece, which is a basin or a group of basins."""

    cells: Floats
    size: Floats
    """Of the bytes of `SIZE_CHANNEL`."""
    confidence: Floats

    @classmethod
    def of_basins(cls, basins: Runs, count: int, fields: Image, size: Image) -> "PieceSums":
        planes = cv2.split(fields)
        chance_by_body = chance(LOGITS + CONFIDENCE_BIAS)
        # Read without its sign, a step's byte is ZERO places away from that in `LOGITS`.
        weight_by_body = np.roll(chance_by_body * DIRECTION_STEP, ZERO)
        confidence = cv2.LUT(planes[BODY].view(np.uint8), weight_by_body)
        confidence *= pull_of(planes[TOWARDS_X], planes[TOWARDS_Y])
        return cls(
            cells=basins.by_label(basins.length, count),
            size=basins.sums_of(in_cells(size), count),
            confidence=basins.sums_of(confidence, count),
        )

    def joined(self, owner: Integers) -> "PieceSums":
        """Add each basin's sums to those of its owner."""
        count = len(owner)
        return PieceSums(
            cells=np.bincount(owner, self.cells, minlength=count),
            size=np.bincount(owner, self.size, minlength=count),
            confidence=np.bincount(owner, self.confidence, minlength=count),
        )

    @property
    def completeness(self) -> Floats:
        """The share that each has of the area that the networks expect of its stone."""
        expected_px = diameter_px(self.size / np.maximum(self.cells, 1))
        return self.cells * CELL_PX**2 / (np.pi / 4 * expected_px**2)


def trace(fields: Image, size: Image, strictness: float = 0) -> Labels:
    """Number the stones, from (rows, columns, FIELDS) signed steps and a `ViewOutput.size`.

    `strictness` is added to the confidence that a small stone needs.
    """
    basins, count = drain(fields, BODY_FROM / LOGIT_STEP)
    borders = Borders.between(basins, fields, LOGIT_STEP)
    runs = Runs.of(basins)
    sums = PieceSums.of_basins(runs, count, fields, size)
    # A piece goes by the number of one of its basins, which owns the others.
    owner = np.arange(count + 1)
    for _ in range(JOINING_PASSES):
        goes_to = _best_neighbours(sums.joined(owner), borders, owner)
        owner = goes_to[owner]
    return numbered_stones(runs, owner, is_kept=_are_sure(sums.joined(owner), strictness))


def _best_neighbours(pieces: PieceSums, borders: Borders, owner: Integers) -> Integers:
    """Find the piece that each piece becomes part of, which may be itself.

    A piece joins only one neighbour, and a larger one. So a splinter between two stones cannot
    tie them together.
    """
    between = _borders_of_pieces(pieces, borders, owner)
    smaller = between.first
    larger = between.second
    mean_rims = between.rim / between.length
    strongest_rims = np.interp(pieces.completeness[smaller], COMPLETENESS, JOIN_BELOW_RIM)
    crossable = np.flatnonzero(mean_rims < strongest_rims)
    weakest_first = crossable[np.argsort(mean_rims[crossable], kind="stable")]
    # `unique` finds where each piece comes first, which is at its weakest rim.
    joining, choices = np.unique(smaller[weakest_first], return_index=True)

    goes_to = np.arange(len(owner))
    goes_to[joining] = larger[weakest_first][choices]
    # The neighbour may itself join a third piece.
    while not np.array_equal(goes_to, goes_to[goes_to]):
        goes_to = goes_to[goes_to]
    return goes_to


def _borders_of_pieces(pieces: PieceSums, borders: Borders, owner: Integers) -> Borders:
    """Add the basins' borders up to those between pieces. The first piece is the smaller one."""
    first = owner[borders.first]
    second = owner[borders.second]
    are_apart = first != second
    # Ranks, unlike areas, are never equal.
    ranks = np.argsort(np.argsort(pieces.cells, kind="stable"))
    first_is_smaller = ranks[first] < ranks[second]
    smaller = np.where(first_is_smaller, first, second)[are_apart]
    larger = np.where(first_is_smaller, second, first)[are_apart]

    count = len(owner)
    pairs, pair_of_border = np.unique(smaller * count + larger, return_inverse=True)
    smaller, larger = np.divmod(pairs, count)
    return Borders(
        first=smaller,
        second=larger,
        length=np.bincount(pair_of_border, borders.length[are_apart]),
        rim=np.bincount(pair_of_border, borders.rim[are_apart]),
    )


def _are_sure(stones: PieceSums, strictness: float) -> Floats:
    """Tell for each stone whether it is large and confident enough to keep."""
    frames_mean = stones.confidence.sum() / max(stones.cells.sum(), 1)
    least = np.interp(stones.cells, STONE_CELLS, LEAST_CONFIDENCE)
    least += np.interp(stones.cells, STRICT_CELLS, (strictness, 0))
    least += LENIENCE * (frames_mean - USUAL_CONFIDENCE)
    return (stones.cells >= SMALLEST_CELLS) & (stones.confidence >= least * stones.cells)
