"""From fields to numbered stones."""

from typing import NamedTuple

import numpy as np
from numba import njit

from estimators.arrays import Floats, Integers, Labels
from estimators.psd.outlining.fields import BODY, RIM, TOWARDS_X, TOWARDS_Y

SMALLEST_CELLS = 5


class Tracing(NamedTuple):
    """The thresholds that suit a network, and the units of its fields."""

    body_from: float
    """The logit above which a cell is a stone."""
    join_below_rim: float
    """Two basins are one stone if the mean chance of a rim between them is lower than this."""
    least_confidence: float
    """The least mean, over a stone's cells, of the chance of stone times the direction's length."""
    logit_step: float = 1.0
    direction_step: float = 1.0


def trace(fields: Floats, tracing: Tracing) -> Labels:
    """Number the stones in (rows, columns, FIELDS) fields, where body and rim are logits."""
    basins, count = _drain(fields, tracing.body_from / tracing.logit_step)
    pairs, rims = _borders(basins, fields, tracing.logit_step)
    pairs, which, lengths = np.unique(pairs, return_inverse=True, return_counts=True)
    owner = _join(count, pairs, lengths, np.bincount(which, rims), tracing.join_below_rim)
    _keep_confident(basins, owner, fields, tracing)
    return basins


@njit(cache=True, nogil=True)
def _drain(fields: Floats, body_from: float) -> tuple[Labels, int]:
    """Follow each cell's direction until the path meets itself or an earlier path."""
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


@njit(cache=True, nogil=True)
def _borders(basins: Labels, fields: Floats, logit_step: float) -> tuple[Integers, Floats]:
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
                    rims[found] = _chance(
                        0.5 * logit_step * (fields[y, x, RIM] + fields[v, u, RIM])
                    )
                    found += 1
    return pairs[:found], rims[:found]


@njit(cache=True, nogil=True)
def _join(count: int, pairs: Integers, lengths: Integers, rims: Floats, below: float) -> Integers:
    """The basin that each basin merges into: large stones have several."""
    owner = np.arange(count + 1)
    for pair in range(len(pairs)):
        if rims[pair] < below * lengths[pair]:
            first, second = _root(owner, pairs[pair] >> 32), _root(owner, pairs[pair] & 0xFFFFFFFF)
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
def _keep_confident(basins: Labels, owner: Integers, fields: Floats, tracing: Tracing) -> None:
    """Renumber in place from 1, without specks and without patches that point nowhere."""
    cells, confidence = np.zeros(len(owner)), np.zeros(len(owner))
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            if basins[y, x]:
                particle = owner[basins[y, x]]
                cells[particle] += 1
                pull = np.sqrt(fields[y, x, TOWARDS_X] ** 2 + fields[y, x, TOWARDS_Y] ** 2)
                body = fields[y, x, BODY] * tracing.logit_step - tracing.body_from
                confidence[particle] += pull * tracing.direction_step * _chance(body)
    kept = (cells >= SMALLEST_CELLS) & (confidence >= tracing.least_confidence * cells)
    numbers = (np.cumsum(kept) * kept)[owner]
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            basins[y, x] = numbers[basins[y, x]]


@njit(cache=True, nogil=True)
def _chance(logit: float) -> float:
    return float(1 / (1 + np.exp(-logit)))
