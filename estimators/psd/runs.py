"""A label image as runs along its rows. Sums over runs take a fraction of the time of cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from estimators.values.arrays import Floats, Integers, Labels


@dataclass(frozen=True)
class Runs:
    """Each array has an entry for each stretch of one label in one row, in reading order."""

    label: Integers
    start: Integers
    """Counted in cells, through all the rows."""
    length: Integers
    columns: int
    """Of the image."""

    @classmethod
    def of(cls, labels: Labels) -> Self:
        is_start = np.ones(labels.shape, bool)
        np.not_equal(labels[:, 1:], labels[:, :-1], out=is_start[:, 1:])
        start = np.flatnonzero(is_start)
        length = np.diff(start, append=labels.size)
        return cls(labels.take(start).astype(np.intp), start, length, labels.shape[1])

    def by_label(self, values: Floats | Integers, count: int) -> Floats:
        """Add up a value of each run, for the labels from 0 to `count`. Label 0 gets nothing."""
        sums = np.bincount(self.label, values, minlength=count + 1)
        sums[0] = 0
        return sums

    def sums_of(self, plane: Floats | Integers, count: int) -> Floats:
        """Do the same with a value of each cell, given as (rows, columns)."""
        return self.by_label(np.add.reduceat(plane.ravel(), self.start), count)


def boxes_of(labels: Labels) -> list[tuple[slice, slice]]:
    """Give the rows and columns that each label spans. Labels count from 1, without gaps."""
    runs = Runs.of(labels)
    row, column = np.divmod(runs.start, runs.columns)
    count = runs.label.max() + 1
    top, left = np.full((2, count), labels.size)
    bottom, right = np.zeros((2, count), np.intp)
    np.minimum.at(top, runs.label, row)
    np.maximum.at(bottom, runs.label, row + 1)
    np.minimum.at(left, runs.label, column)
    np.maximum.at(right, runs.label, column + runs.length)
    rows = map(slice, top[1:].tolist(), bottom[1:].tolist())
    columns = map(slice, left[1:].tolist(), right[1:].tolist())
    return list(zip(rows, columns, strict=True))


def changes_in(labels: Labels) -> tuple[Integers, Integers]:
    """Find each side at which two cells differ: the cell above or to the left, and the other.

    Cells are counted through all the rows.
    """
    columns = labels.shape[1]
    differs = np.zeros(labels.shape, bool)
    np.not_equal(labels[:, :-1], labels[:, 1:], out=differs[:, :-1])
    left = np.flatnonzero(differs)
    above = np.flatnonzero(labels[:-1] != labels[1:])
    return np.concatenate([above, left]), np.concatenate([above + columns, left + 1])
