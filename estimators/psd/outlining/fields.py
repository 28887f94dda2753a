"""What the outline networks say about an image, and what they should say about a known one.

For each cell of 2 x 2 pixels they give four fields: is this a stone, is it on a stone's rim, and
the direction (x, y) to the stone's centre. Cells that drain to one centre are one stone, which
separates touching stones even where no edge shows (Cellpose: Stringer et al., Nature Methods 2021).

For each block of 4 x 4 pixels they also give the size of its stone, and its kind of `Ground` in
case it is no stone.
"""

from enum import IntEnum

import numpy as np
from numba import njit

from estimators.values.arrays import Floats, Integers, Labels

CELL_PX = 2
BLOCK_PX = 4

BODY, RIM, TOWARDS_X, TOWARDS_Y = range(4)
"""A cell's fields. A network gives the first two as logits."""
FIELDS = 4

# A network gives one row of channels for each block: its four cells' fields, row by row, then a
# logit for each kind of ground, then the size.
GROUND_CHANNEL = 16
SIZE_CHANNEL = 20
"""Holds log2 of the stone's diameter over `USUAL_DIAMETER_PX`."""
CHANNELS = 24
"""The last three are spare: convolutions are quickest on multiples of eight."""
USUAL_DIAMETER_PX = 32

# Outside training, each channel is a byte that counts steps from ZERO.
ZERO = 128
LOGIT_STEP = 1 / 8
DIRECTION_STEP = 1 / 100
SIZE_STEP = 1 / 16
FIELD_STEPS = (LOGIT_STEP, LOGIT_STEP, DIRECTION_STEP, DIRECTION_STEP)
CHANNEL_STEPS = 4 * FIELD_STEPS + 4 * (LOGIT_STEP,) + 4 * (SIZE_STEP,)
"""For the four cells, the four kinds of ground, and the size with the spare channels."""
LOGITS = (np.arange(256) - ZERO) * LOGIT_STEP
"""The logit that each byte stands for."""


class Ground(IntEnum):
    """What shows where there is no stone."""

    FINES = 0
    """Sand, and grit too small to outline."""
    BELT = 1
    """Bare belt, and the machine around it."""
    SHADOW = 2
    """A dark gap in a heap."""
    FOREIGN = 3
    """Neither material nor conveyor."""
    UNKNOWN = 4
    """Only in photos to learn from: nothing is demanded here."""
    CROWD = 5
    """Only in photos to learn from: stones without outlines, so not even "no stone" is demanded."""


def diameter_px(size: Floats) -> Floats:
    """Turn bytes of `SIZE_CHANNEL` into the diameters that they stand for."""
    return USUAL_DIAMETER_PX * 2 ** ((size - ZERO) * SIZE_STEP)


DIAMETERS_PX = diameter_px(np.arange(256))
"""The diameter that each byte stands for."""


@njit(cache=True, nogil=True)
def encode(labels: Labels) -> tuple[Floats, Integers]:
    """Make the (rows, columns, FIELDS) fields that outline `labels`, which are given in cells.

    Also give the area in cells of each cell's particle, as (rows, columns). The parts of a stone
    that another one lies across count as particles of their own.
    """
    rows, columns = labels.shape
    fields = np.zeros((rows, columns, FIELDS), np.float32)
    areas = np.zeros((rows, columns), np.int32)
    ys = np.empty(labels.size, np.int64)
    xs = np.empty(labels.size, np.int64)
    for row in range(rows):
        for column in range(columns):
            if labels[row, column] == 0 or areas[row, column]:
                continue
            ys[0] = row
            xs[0] = column
            area = _flood(labels, ys, xs, fields, areas)
            centre_y, centre_x = _centre(labels, ys[:area], xs[:area])
            for index in range(area):
                y = ys[index]
                x = xs[index]
                distance = max(np.hypot(centre_x - x, centre_y - y), 1.0)
                areas[y, x] = area
                fields[y, x, BODY] = 1
                fields[y, x, TOWARDS_X] = (centre_x - x) / distance
                fields[y, x, TOWARDS_Y] = (centre_y - y) / distance
    return fields, areas


@njit(cache=True, nogil=True)
def _flood(labels: Labels, ys: Integers, xs: Integers, fields: Floats, visited: Integers) -> int:
    """List in `ys` and `xs` the cells of the particle at their first entry, and count them.

    On the way, mark those cells in `visited`, and the particle's rim in `fields`.
    """
    rows, columns = labels.shape
    label = labels[ys[0], xs[0]]
    visited[ys[0], xs[0]] = 1
    listed = 1
    done = 0
    while done < listed:
        y = ys[done]
        x = xs[done]
        done += 1
        for next_y, next_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if not (0 <= next_y < rows and 0 <= next_x < columns):
                continue
            if labels[next_y, next_x] != label:
                fields[y, x, RIM] = 1
            elif not visited[next_y, next_x]:
                visited[next_y, next_x] = 1
                ys[listed] = next_y
                xs[listed] = next_x
                listed += 1
    return listed


@njit(cache=True, nogil=True)
def _centre(labels: Labels, ys: Integers, xs: Integers) -> tuple[float, float]:
    """Give the y and x of a particle's centroid, or of its nearest cell if that lies off it."""
    mean_y = ys.mean()
    mean_x = xs.mean()
    if labels[round(mean_y), round(mean_x)] == labels[ys[0], xs[0]]:
        return mean_y, mean_x
    nearest = np.argmin((ys - mean_y) ** 2 + (xs - mean_x) ** 2)
    return float(ys[nearest]), float(xs[nearest])
