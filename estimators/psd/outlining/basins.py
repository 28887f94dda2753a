"""Basins: the cells that drain to one centre. A small stone has one, and a large one several."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from estimators.psd.outlining.fields import BODY, RIM, TOWARDS_X, TOWARDS_Y
from estimators.values.arrays import Floats, Integers, Labels


@njit(cache=True, nogil=True)
def drain(fields: Floats, body_from: float) -> tuple[Labels, int]:
    """Follow each cell's direction until the path meets itself or an earlier path.

    Gives each cell's basin, or 0 where its body is not above `body_from`, and their number.
    """
    rows, columns, _ = fields.shape
    basins = np.zeros((rows, columns), np.int32)
    path = np.empty((rows * columns, 2), np.int32)
    count = 0
    for row in range(rows):
        for column in range(columns):
            if fields[row, column, BODY] <= body_from or basins[row, column]:
                continue
            y, x, steps = row, column, 0
            while basins[y, x] == 0:
                basins[y, x] = -1
                path[steps, 0], path[steps, 1] = y, x
                steps += 1
                dx, dy = fields[y, x, TOWARDS_X], fields[y, x, TOWARDS_Y]
                least = 0.414 * max(abs(dx), abs(dy))  # tan(22.5 degrees): the nearest of eight
                u = min(max(x + (dx > least) - (dx < -least), 0), columns - 1)
                v = min(max(y + (dy > least) - (dy < -least), 0), rows - 1)
                if fields[v, u, BODY] > body_from:
                    y, x = v, u
            basin = basins[y, x]
            if basin < 0:
                count += 1
                basin = count
            for step in range(steps):
                basins[path[step, 0], path[step, 1]] = basin
    return basins, count


@dataclass(frozen=True)
class Borders:
    """An entry for each pair of basins that touch."""

    first: Integers
    second: Integers
    length: Integers
    """In sides of cells."""
    rim: Floats
    """The chance of a rim, summed along the border."""

    @classmethod
    def between(cls, basins: Labels, fields: Floats, logit_step: float) -> "Borders":
        pairs, rims = _touching(basins, fields, logit_step)
        pairs, which, lengths = np.unique(pairs, return_inverse=True, return_counts=True)
        return cls(pairs >> 32, pairs & 0xFFFFFFFF, lengths, np.bincount(which, rims))


@njit(cache=True, nogil=True)
def _touching(basins: Labels, fields: Floats, logit_step: float) -> tuple[Integers, Floats]:
    """For each place where two basins touch: their numbers in one integer, and the rim's chance."""
    rows, columns = basins.shape
    pairs, rims = np.empty(2 * basins.size, np.int64), np.empty(2 * basins.size, np.float32)
    found = 0
    for y in range(rows):
        for x in range(columns):
            here = basins[y, x]
            if here == 0:
                continue
            for v, u in ((min(y + 1, rows - 1), x), (y, min(x + 1, columns - 1))):
                there = basins[v, u]
                if there and there != here:
                    pairs[found] = (np.int64(min(here, there)) << 32) | max(here, there)
                    rims[found] = chance(0.5 * logit_step * (fields[y, x, RIM] + fields[v, u, RIM]))
                    found += 1
    return pairs[:found], rims[:found]


@njit(cache=True, nogil=True)
def chance(logit: float) -> float:
    return float(1 / (1 + np.exp(-logit)))


@njit(cache=True, nogil=True)
def renumber(basins: Labels, numbers: Integers) -> None:
    """Give each cell its basin's number, in place."""
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            basins[y, x] = numbers[basins[y, x]]
