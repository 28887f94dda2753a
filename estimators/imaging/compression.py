"""How much of a picture's detail has given way to the blocks of its compression."""

import cv2
import numpy as np

from estimators.imaging.damage import JPEG_BLOCK_PX
from estimators.imaging.screening import grey_middle
from estimators.values.arrays import Image

PATCH_PX = 512
LEAST_BLOCKS = 8
VISIBLE_STEP = 16
"""In grey levels. Steps count up to this, so that a rail on a block's border does not decide."""


def blockiness(image: Image) -> float:
    """Give how many times larger the steps are between blocks than within them. 1 is not at all."""
    grey = grey_middle(image, PATCH_PX)
    if min(grey.shape) <= LEAST_BLOCKS * JPEG_BLOCK_PX:
        return 1.0
    return min(_blockiness_across(grey), _blockiness_across(cv2.transpose(grey)))


def _blockiness_across(grey: Image) -> float:
    steps = np.minimum(cv2.absdiff(grey[::2, 1:], grey[::2, :-1]), VISIBLE_STEP).mean(axis=0)
    blocks = len(steps) // JPEG_BLOCK_PX
    # A region may start anywhere in a block. One level is added, below which no step is seen.
    by_place = np.median(steps[: blocks * JPEG_BLOCK_PX].reshape(blocks, -1), axis=0) + 1
    return float(by_place.max() / np.median(by_place))
