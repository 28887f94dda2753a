"""Outlines as four numbers for each cell of 2 x 2 pixels, and the way back.

The four are: is this a particle, is it on a particle's rim, and the direction (x, y) to the
particle's centre. Cells that drain to one centre are one particle, which separates touching
stones even where no edge shows (the idea of Cellpose: Stringer et al., Nature Methods 2021).
"""

import numpy as np
from numba import njit

from estimators.arrays import Floats, Integers, Labels

CELL_PX = 2
BODY, RIM, TOWARDS_X, TOWARDS_Y = range(4)

SMALLEST_CELLS = 5
BODY_FROM = -0.4
"""The logit above which a cell is a particle. On unfamiliar stones the network is too cautious."""
JOIN_BELOW_RIM = 0.22
"""Two basins are one particle if the mean chance of a rim between them is lower than this."""
LEAST_CONFIDENCE = 0.5


@njit(cache=True, nogil=True)
def encode(labels: Labels) -> tuple[Floats, Integers]:
    """The fields that outline `labels` (given in cells), and the size of each cell's particle.

    The parts of a stone that another one lies across count as particles of their own.
    """
    rows, columns = labels.shape
    fields = np.zeros((rows, columns, 4), np.float32)
    sizes = np.zeros((rows, columns), np.int32)
    ys, xs = np.empty(labels.size, np.int64), np.empty(labels.size, np.int64)
    for row in range(rows):
        for column in range(columns):
            label = labels[row, column]
            if label == 0 or sizes[row, column]:
                continue
            ys[0], xs[0], sizes[row, column] = row, column, 1
            done, found = 0, 1
            while done < found:
                y, x = ys[done], xs[done]
                done += 1
                for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                    if not (0 <= v < rows and 0 <= u < columns):
                        continue
                    if labels[v, u] != label:
                        fields[y, x, RIM] = 1
                    elif not sizes[v, u]:
                        ys[found], xs[found], sizes[v, u] = v, u, 1
                        found += 1
            cy, cx = ys[:found].mean(), xs[:found].mean()
            if labels[round(cy), round(cx)] != label:
                nearest = np.argmin((ys[:found] - cy) ** 2 + (xs[:found] - cx) ** 2)
                cy, cx = float(ys[nearest]), float(xs[nearest])
            for i in range(found):
                y, x = ys[i], xs[i]
                distance = max(np.hypot(cx - x, cy - y), 1.0)
                fields[y, x, BODY], sizes[y, x] = 1, found
                fields[y, x, TOWARDS_X] = (cx - x) / distance
                fields[y, x, TOWARDS_Y] = (cy - y) / distance
    return fields, sizes


def decode(fields: Floats) -> Labels:
    """Number the particles in the network's output, where body and rim are logits."""
    basins, count = _drain(fields)
    pairs, rims = _borders(basins, fields)
    pairs, which, lengths = np.unique(pairs, return_inverse=True, return_counts=True)
    owner = _join(count, pairs, lengths, np.bincount(which, rims), JOIN_BELOW_RIM)
    _keep_confident(basins, owner, fields, LEAST_CONFIDENCE)
    return basins


@njit(cache=True, nogil=True)
def _drain(fields: Floats) -> tuple[Labels, int]:
    """Follow each cell's direction until the path meets itself or an earlier path."""
    rows, columns, _ = fields.shape
    basins = np.zeros((rows, columns), np.int32)
    path = np.empty((rows * columns, 2), np.int32)
    count = 0
    for row in range(rows):
        for column in range(columns):
            if fields[row, column, BODY] <= BODY_FROM or basins[row, column]:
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
                if fields[v, u, BODY] > BODY_FROM:
                    y, x = v, u
            basin = basins[y, x]
            if basin < 0:
                count += 1
                basin = count
            for step in range(steps):
                basins[path[step, 0], path[step, 1]] = basin
    return basins, count


@njit(cache=True, nogil=True)
def _borders(basins: Labels, fields: Floats) -> tuple[Integers, Floats]:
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
                    rims[found] = _chance(0.5 * (fields[y, x, RIM] + fields[v, u, RIM]))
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
def _keep_confident(basins: Labels, owner: Integers, fields: Floats, least: float) -> None:
    """Renumber in place from 1, without specks and without patches that point nowhere."""
    cells, confidence = np.zeros(len(owner)), np.zeros(len(owner))
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            if basins[y, x]:
                particle = owner[basins[y, x]]
                cells[particle] += 1
                pull = np.sqrt(fields[y, x, TOWARDS_X] ** 2 + fields[y, x, TOWARDS_Y] ** 2)
                confidence[particle] += pull * _chance(fields[y, x, BODY] - BODY_FROM)
    kept = (cells >= SMALLEST_CELLS) & (confidence >= least * cells)
    numbers = (np.cumsum(kept) * kept)[owner]
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            basins[y, x] = numbers[basins[y, x]]


@njit(cache=True, nogil=True)
def _chance(logit: float) -> float:
    return float(1 / (1 + np.exp(-logit)))
