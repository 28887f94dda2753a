"""Basins: the cells that drain to one centre. A small stone has one, and a large one several."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from estimators.psd.outlining.fields import BODY, RIM, TOWARDS_X, TOWARDS_Y
from estimators.values.arrays import Floats, Integers, Labels

TAN_22_5_DEGREES = 0.414
"""A direction leads to the nearest of the eight neighbours, which lie 45 degrees apart."""
_ON_PATH = -1
"""Stands for the basin of a cell on the path that is being followed."""
_BASIN_BITS = 32
"""A pair of basins is one integer, in which the lower basin is shifted by this."""


@njit(cache=True, nogil=True)
def drain(fields: Floats, body_from: float) -> tuple[Labels, int]:
    """Follow each cell's direction until the path meets itself or an earlier path.

    From (rows, columns, FIELDS), give each cell's basin and the number of basins. A cell whose
    body is not above `body_from` has basin 0.
    """
    rows, columns, _ = fields.shape
    basins = np.zeros((rows, columns), np.int32)
    path = np.empty((rows * columns, 2), np.int32)
    count = 0
    for row in range(rows):
        for column in range(columns):
            if fields[row, column, BODY] <= body_from or basins[row, column]:
                continue
            y = row
            x = column
            steps = 0
            while basins[y, x] == 0:
                basins[y, x] = _ON_PATH
                path[steps, 0] = y
                path[steps, 1] = x
                steps += 1
                towards_x = fields[y, x, TOWARDS_X]
                towards_y = fields[y, x, TOWARDS_Y]
                least = TAN_22_5_DEGREES * max(abs(towards_x), abs(towards_y))
                next_x = _stepped(x, towards_x, least, columns)
                next_y = _stepped(y, towards_y, least, rows)
                # A path never leaves the stones. Staying in place ends it.
                if fields[next_y, next_x, BODY] > body_from:
                    y = next_y
                    x = next_x
            basin = basins[y, x]
            if basin == _ON_PATH:
                count += 1
                basin = count
            for step in range(steps):
                basins[path[step, 0], path[step, 1]] = basin
    return basins, count


@njit(cache=True, nogil=True)
def _stepped(place: int, towards: float, least: float, length: int) -> int:
    """Move one cell along an axis of that length, if the direction along it exceeds `least`."""
    # This is arithmetic, since the processor would often guess a branch wrong.
    step = int(towards > least) - int(towards < -least)
    return min(max(place + step, 0), length - 1)


@dataclass(frozen=True)
class Borders:
    """The borders between basins. Each array has an entry for each pair of basins that touch."""

    first: Integers
    second: Integers
    length: Integers
    """In sides of cells."""
    rim: Floats
    """The chance of a rim, summed along the border."""

    @classmethod
    def between(cls, basins: Labels, fields: Floats, logit_step: float) -> "Borders":
        """Find the borders. `logit_step` is the logit that 1 stands for in the fields."""
        pair_at_place, rim_at_place = _touching(basins, fields, logit_step)
        pairs, border_at_place, lengths = np.unique(
            pair_at_place, return_inverse=True, return_counts=True
        )
        return cls(
            first=pairs >> _BASIN_BITS,
            second=pairs & (2**_BASIN_BITS - 1),
            length=lengths,
            rim=np.bincount(border_at_place, weights=rim_at_place),
        )


@njit(cache=True, nogil=True)
def _touching(basins: Labels, fields: Floats, logit_step: float) -> tuple[Integers, Floats]:
    """List the places where two basins touch: the pair of basins, and the chance of a rim."""
    rows, columns = basins.shape
    pairs = np.empty(2 * basins.size, np.int64)
    rims = np.empty(2 * basins.size, np.float32)
    places = 0
    for y in range(rows):
        for x in range(columns):
            here = basins[y, x]
            if here == 0:
                continue
            below = (min(y + 1, rows - 1), x)
            right = (y, min(x + 1, columns - 1))
            for next_y, next_x in (below, right):
                there = basins[next_y, next_x]
                if there and there != here:
                    pairs[places] = (np.int64(min(here, there)) << _BASIN_BITS) | max(here, there)
                    both_rims = fields[y, x, RIM] + fields[next_y, next_x, RIM]
                    rims[places] = chance(0.5 * logit_step * both_rims)
                    places += 1
    return pairs[:places], rims[:places]


@njit(cache=True, nogil=True)
def chance(logit: float) -> float:
    return float(1 / (1 + np.exp(-logit)))


def number_stones(basins: Labels, owner: Integers, is_kept: Floats) -> None:
    """Turn basins into stones that count from 1, in place.

    `owner` gives the basin that stands for each basin's stone, and `is_kept` goes by that one.
    """
    numbers = np.where(is_kept, np.cumsum(is_kept), 0)
    _renumber(basins, numbers[owner])


@njit(cache=True, nogil=True)
def _renumber(basins: Labels, numbers: Integers) -> None:
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            basins[y, x] = numbers[basins[y, x]]
