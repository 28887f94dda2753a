"""What the outline networks say about an image.

For each cell of 2 x 2 pixels they give four fields: is this a stone, is it on a stone's rim, and
the direction (x, y) to the stone's centre. Cells that drain to one centre are one stone, which
separates touching stones even where no edge shows (Cellpose: Stringer et al., Nature Methods 2021).

For each block of 4 x 4 pixels they also give the size of its stone, and its kind of `Ground` in
case it is no stone.
"""

from enum import IntEnum

import cv2
import numpy as np

from estimators.values.arrays import Floats, Integers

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


def chance(logits: Floats) -> Floats:
    with np.errstate(over="ignore"):  # One over infinity is the right answer.
        return 1 / (1 + np.exp(-logits))


def pull_of(towards_x: Floats, towards_y: Floats) -> Floats:
    """Give the length of each cell's direction."""
    squares = np.square(towards_x, dtype=np.float32)
    squares += np.square(towards_y, dtype=np.float32)
    return np.sqrt(squares, out=squares)


def in_cells(blocks: Integers) -> Integers:
    """Give each block's value to its four cells."""
    return cv2.resize(blocks, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)


def in_blocks(cells: Integers) -> Integers:
    """Add up each block's four cells, in their own type."""
    rows = cells[0::2] + cells[1::2]
    return rows[:, 0::2] + rows[:, 1::2]
