"""Leaving out of a mass what lies outside the region: it is painted over with bare belt."""

import cv2
import numpy as np

from estimators.imaging.camera import shrunk
from estimators.mass.belt import belt_colour
from estimators.mass.sketch import BELT_GRID, WORKING_PIXELS
from estimators.values.arrays import Image


def with_belt_outside(region: Image, is_outside: Image) -> Image:
    """Paint an RGB picture, where the booleans say, as the belt inside would go on."""
    small = shrunk(region, WORKING_PIXELS).astype(np.float32)
    creases = np.abs(cv2.Laplacian(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), cv2.CV_32F))
    belt = np.dstack(belt_colour(small, creases, BELT_GRID)).round().clip(0, 255).astype(np.uint8)
    height, width = is_outside.shape
    return cv2.copyTo(cv2.resize(belt, (width, height)), is_outside.view(np.uint8), region.copy())
