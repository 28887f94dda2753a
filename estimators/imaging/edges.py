"""How crisp a picture's edges are in each direction, judged where it has the most to show."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from estimators.imaging.screening import quantiles
from estimators.values.arrays import Image

TILE_PX = 64
TILES = 16
SAMPLES_A_TILE_SIDE = 4
MOST_TILES_A_SIDE = 24
STRONGEST_SHARE = 0.005
"""This share of the tiles' pixels stands for their strongest edges."""
STRONGEST_OF_STRONG = 0.1
"""Where one small thing is all there is, this share of its edges does."""
AXES = ((2, 0), (0, 2))
DIAGONALS = ((2, 2), (2, -2))
"""Short steps, in rows and columns. Long steps are four times these."""
AXIS_SOFTNESS = (1, 2.2, 3.27, 3.72, 4)
DIAGONAL_SOFTNESS = (1, 1.7, 2.7, 3.43, 4)
"""Diagonal steps are longer, and so find the same blur crisper. These pairs are of equal blurs."""
LEAST_RISE = 12
"""In grey levels. A direction with less has no edge to judge by, as that along a rail."""
COMB_RATIO = 1.1
COMB_MARGIN = 1.5
"""In grey levels. Photos have a ratio of 0.5 to 0.9, and pure noise has 1."""


@dataclass(frozen=True)
class Sharpness:
    """A softness is how much more the strongest edges rise over 11 pixels than over 3.

    It runs from 1 to 4. Crisp photos have about 1.7, a Gaussian blur of 2.5 pixels 2.7, and a
    picture without edges 0.
    """

    rise: float
    """Of the strongest edges, in grey levels."""
    crispest: float
    softest: float
    """These two are the softness in the best and in the worst direction."""
    is_combed: bool = False
    """Whether odd and even lines show the scene at different times, as interlaced video does."""

    def is_smeared(self, least_softness: float, least_difference: float) -> bool:
        """Tell whether one direction is soft, and softer than another. Defocus softens all."""
        return self.softest > max(least_softness, self.crispest + least_difference)


def sharpness_of(image: Image, inside: Image | None = None) -> Sharpness:
    """Measure the edges of an RGB image in four directions, and only where `inside` is not 0."""
    if min(image.shape[:2]) < TILE_PX:
        return Sharpness(rise=0, crispest=0, softest=0)
    tiles = _busiest_tiles(image, inside)
    if not len(tiles):
        return Sharpness(rise=0, crispest=0, softest=0)
    # Noise would pass for crisp edges. The outer rows are blurred with another tile's.
    smooth = cv2.blur(tiles.reshape(-1, TILE_PX), (3, 3)).reshape(tiles.shape)[:, 1:-1]
    rises = []
    softnesses = []
    for down, right in (*AXES, *DIAGONALS):
        long_rises = _rises(smooth, 4 * down, 4 * right)
        strong_share = np.count_nonzero(long_rises > long_rises.max() // 2) / long_rises.size
        rank = 1 - min(STRONGEST_SHARE, STRONGEST_OF_STRONG * strong_share)
        (rise,) = quantiles(long_rises, (rank,))
        rises.append(rise)
        if rise < LEAST_RISE:
            continue
        (short_rise,) = quantiles(_rises(smooth, down, right), (rank,))
        softness = rise / max(short_rise, 1)
        if (down, right) in AXES:
            softness = float(np.interp(softness, AXIS_SOFTNESS, DIAGONAL_SOFTNESS))
        softnesses.append(min(softness, 4))
    return Sharpness(
        rise=max(rises),
        crispest=min(softnesses, default=0),
        softest=max(softnesses, default=0),
        # A sensor's raw mosaic alternates in both directions.
        is_combed=_alternates(tiles, 1, 0) != _alternates(tiles, 0, 1),
    )


def _alternates(tiles: Image, down: int, right: int) -> bool:
    """Tell whether a line differs more from the next than from the one after that."""
    to_next = cv2.mean(_rises(tiles, down, right))[0]
    to_one_after = cv2.mean(_rises(tiles, 2 * down, 2 * right))[0]
    return to_next > COMB_RATIO * to_one_after + COMB_MARGIN


def _busiest_tiles(image: Image, inside: Image | None) -> Image:
    """Cut the (tiles, rows, columns) with the most contrast out of an RGB image, in grey.

    So a few pieces on a plain belt are found, and a large image takes no longer than a small one.
    """
    height, width = image.shape[:2]
    down = min(height // TILE_PX, MOST_TILES_A_SIDE)
    across = min(width // TILE_PX, MOST_TILES_A_SIDE)
    side = SAMPLES_A_TILE_SIDE
    tops = np.linspace(0, height - TILE_PX, down, dtype=int)
    lefts = np.linspace(0, width - TILE_PX, across, dtype=int)
    places = (np.arange(side) + 0.5) / side
    rows = (tops[:, None] + (places * TILE_PX).astype(int)).ravel()
    columns = (lefts[:, None] + (places * TILE_PX).astype(int)).ravel()
    greens = image[rows[:, None], columns, 1].reshape(down, side, across, side)
    contrasts = np.ptp(greens.transpose(1, 3, 0, 2).reshape(side**2, -1), axis=0)

    tiles = []
    numbers = np.argsort(contrasts, kind="stable")
    if inside is not None:
        windows = sliding_window_view(inside, (TILE_PX, TILE_PX))
        is_whole = windows[tops[:, None], lefts].all(axis=(2, 3)).ravel()
        numbers = numbers[is_whole[numbers]]
    for number in numbers[-TILES:].tolist():
        top = tops[number // across]
        left = lefts[number % across]
        tile = image[top : top + TILE_PX, left : left + TILE_PX]
        tiles.append(cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY))
    return np.array(tiles)


def _rises(tiles: Image, down: int, right: int) -> Image:
    """Give the change of grey over one step, from each pixel of every second row."""
    if right < 0:
        return _rises(tiles[:, :, ::-1], down, -right)
    _, height, width = tiles.shape
    starts = tiles[:, : height - down : 2, : width - right].reshape(-1, width - right)
    ends = tiles[:, down::2, right:].reshape(-1, width - right)
    return cv2.absdiff(starts, ends)
