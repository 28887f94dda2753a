"""How far the material has moved between two frames, from their thumbnails alone."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from estimators.values.arrays import Floats
from estimators.values.thumbnails import Thumbnail

LEAST_OVERLAP = 0.3
"""Of the area. Less can match by chance."""
LEAST_CORRELATION = 0.8
"""At whole cells, where the marks may still be half a cell apart."""
MOST_MISMATCH = 0.4
"""What is left after the fraction of a cell is fitted, as a share of the marks' deviation."""
LEAST_MARKS = 0.35
"""In grey levels, the deviation of the marks on a belt that is not too smooth to follow."""
RIVAL_MISMATCH = 2.0
"""Every shift that is not next to the best must match this many times worse.

Rails, and the streaks of a worn belt, match at every shift along the belt.
"""
RIVAL_FROM_CELLS = 3
LEAST_MOVED = 0.25
"""Of the marks that match. A fixed row of bolts matches itself, one bolt further on."""
CHANGE_LEVELS = 1.5
CHANGE_DEVIATIONS = 7
"""A cell has changed if it differs by both: that many levels, and that many times the noise."""
MOST_CHANGED = 0.1
LEAST_MARKED = 0.8
"""A load that is still in place, and has marks nearly everywhere, may change in a few cells."""
DERIVATIVE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12


class Shift(NamedTuple):
    """How far the material has moved, in widths and in heights of the region."""

    right: float
    down: float

    @property
    def views(self) -> float:
        """How many times it has crossed the region, whichever way it runs."""
        return max(abs(self.right), abs(self.down))


@lru_cache(maxsize=4096)  # The newest minute is added up again every few seconds.
def shift_between(earlier: Thumbnail, later: Thumbnail) -> Shift | None:
    """Find how the material has moved. None if the frames do not overlap, or show too little."""
    if (earlier.columns, len(earlier.grey)) != (later.columns, len(later.grey)):
        return None
    first = _marks(earlier)
    second = _marks(later)
    if min(first.std(), second.std()) < LEAST_MARKS:
        return None
    whole_cells = _best_whole_shift(first, second)
    if whole_cells is None:
        return None

    down, right = whole_cells
    first_part = first[_overlap(first.shape, -down, -right)]
    second_part = second[_overlap(second.shape, down, right)]
    fit = _fit_small_shift(first_part, second_part)
    if fit.mismatch.std() > MOST_MISMATCH * first_part.std():
        return None
    # What is fixed in the view, such as a frame with bolts, matches in place while the load moves.
    if (down, right) == (0, 0) and _has_local_changes(first_part, fit.mismatch):
        return None
    if max(abs(down), abs(right)) >= RIVAL_FROM_CELLS:
        in_place = first[_overlap(first.shape, down, right)]
        if _moved_share(second_part, in_place) < LEAST_MOVED:
            return None
    rows, columns = first.shape
    shown_across, shown_down = later.shown
    return Shift(
        right=(right + fit.right_cells) / columns * shown_across,
        down=(down + fit.down_cells) / rows * shown_down,
    )


def _marks(thumbnail: Thumbnail) -> Floats:
    """Keep what is a few cells large: the lamp's fall-off stays in place, and noise is finer."""
    levels = thumbnail.levels
    return cv2.GaussianBlur(levels, (0, 0), 0.9) - cv2.GaussianBlur(levels, (0, 0), 2.2)


def _best_whole_shift(first: Floats, second: Floats) -> tuple[int, int] | None:
    """Find the cells down and to the right at which the two correlate clearly best."""
    rows, columns = first.shape
    products = _at_every_shift(first, second)
    first_energy = _sums_over_overlaps(first**2)[::-1, ::-1]
    second_energy = _sums_over_overlaps(second**2)
    cells = _sums_over_overlaps(np.ones_like(first))
    # A part that is smooth must not match just because its noise does.
    floor = (LEAST_MARKS / 4) ** 2 * cells
    correlation = products / np.sqrt((first_energy + floor) * (second_energy + floor))
    correlation[cells < LEAST_OVERLAP * first.size] = -1

    row, column = divmod(int(correlation.argmax()), correlation.shape[1])
    best = correlation[row, column]
    if best < LEAST_CORRELATION:
        return None
    reach = RIVAL_FROM_CELLS - 1
    near_rows = slice(max(row - reach, 0), row + reach + 1)
    near_columns = slice(max(column - reach, 0), column + reach + 1)
    correlation[near_rows, near_columns] = -1
    if 1 - correlation.max() < RIVAL_MISMATCH * max(1 - best, 0.01):
        return None
    return row - (rows - 1), column - (columns - 1)


def _at_every_shift(first: Floats, second: Floats) -> Floats:
    """Sum the products over the overlap, as (2 rows - 1, 2 columns - 1). The middle is no shift."""
    rows, columns = first.shape
    padded = cv2.copyMakeBorder(
        second, rows - 1, rows - 1, columns - 1, columns - 1, cv2.BORDER_CONSTANT
    )
    return cv2.matchTemplate(padded, first, cv2.TM_CCORR)


def _sums_over_overlaps(values: Floats) -> Floats:
    """Sum the later frame's values over the overlap, laid out as `_at_every_shift` does."""
    rows, columns = values.shape
    padded = cv2.copyMakeBorder(values, 0, rows - 1, 0, columns - 1, cv2.BORDER_CONSTANT)
    return cv2.boxFilter(
        padded,
        -1,
        (columns, rows),
        anchor=(columns - 1, rows - 1),
        normalize=False,
        borderType=cv2.BORDER_CONSTANT,
    )


def _overlap(shape: tuple[int, ...], down: int, right: int) -> tuple[slice, slice]:
    """Give the cells of the later frame that the earlier one showed too."""
    rows, columns = shape
    return slice(max(down, 0), rows + min(down, 0)), slice(max(right, 0), columns + min(right, 0))


class _SmallShift(NamedTuple):
    right_cells: float
    down_cells: float
    mismatch: Floats
    """What the shift and a change of brightness leave unexplained, in grey levels."""


def _fit_small_shift(first: Floats, second: Floats) -> _SmallShift:
    """Explain the difference by a shift of under a cell, and a gain (Lucas and Kanade, 1981)."""
    mean = (first + second) / 2
    slope_right = cv2.filter2D(mean, -1, DERIVATIVE)
    slope_down = cv2.filter2D(mean, -1, DERIVATIVE.T)
    terms = np.dstack([-slope_right, -slope_down, mean])
    difference = second - first
    # Near its edges, a frame's marks depend on what lies outside it.
    inner = (slice(2, -2), slice(2, -2))
    if min(first.shape) < 8:
        inner = (slice(None), slice(None))
    solution = np.linalg.lstsq(terms[inner].reshape(-1, 3), difference[inner].ravel())[0]
    mismatch = (difference - terms @ solution)[inner]
    return _SmallShift(float(solution[0]), float(solution[1]), mismatch)


def _moved_share(marks: Floats, earlier_in_place: Floats) -> float:
    """Give the share of the marks that were not in the same place before."""
    moved = np.minimum(marks**2, (marks - earlier_in_place) ** 2)
    return float(moved.sum() / (marks**2).sum())


def _has_local_changes(marks: Floats, mismatch: Floats) -> bool:
    """Tell whether something has come or gone, by more than a wisp of steam over a full load."""
    noise = 1.48 * np.median(np.abs(mismatch))  # As a standard deviation.
    largest_unchanged = max(CHANGE_LEVELS, CHANGE_DEVIATIONS * noise, 0.1 * np.abs(marks).max())
    changed_share = np.mean(np.abs(mismatch) > largest_unchanged)
    if changed_share == 0:
        return False
    marks_nearby = cv2.blur(np.abs(marks), (3, 3))
    marked_share = np.mean(marks_nearby > CHANGE_LEVELS)
    return bool(changed_share > MOST_CHANGED or marked_share < LEAST_MARKED)
