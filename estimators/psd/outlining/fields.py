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
CHANNEL_STEPS = (
    *(LOGIT_STEP, LOGIT_STEP, DIRECTION_STEP, DIRECTION_STEP) * 4,
    *(LOGIT_STEP,) * 4,
    *(SIZE_STEP,) * 4,
)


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


def diameter_px(size: Floats) -> Floats:
    """What the bytes of `SIZE_CHANNEL` stand for."""
    return USUAL_DIAMETER_PX * 2 ** ((size - ZERO) * SIZE_STEP)


DIAMETERS_PX = diameter_px(np.arange(256))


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
