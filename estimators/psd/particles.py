"""Outlined particles, and the sieve size of each."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from estimators.arrays import Floats, Image, Labels
from estimators.camera import Setup

THICKNESS = 0.7
"""A stone's short axis, which points at the camera, over its middle one, as in crushed rock."""


@dataclass(frozen=True)
class Cells:
    """The outlines of a region, on a grid of cells that are `cell_px` wide and high."""

    labels: Labels
    cell_px: tuple[float, float]

    def in_pixels(self, image: Image, setup: Setup) -> Labels:
        """At the size of the whole image."""
        whole = np.zeros(image.shape[:2], np.int32)
        region = setup.region(whole)
        size = region.shape[::-1]
        region[:] = cv2.resize(self.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return whole


@dataclass(frozen=True)
class Particles:
    """Entry i belongs to label i + 1."""

    area_mm2: Floats
    """What the camera sees of it."""
    size_mm: Floats
    """The side of the square hole that it would just pass."""
    volume_mm3: Floats


def size_particles(cells: Cells, pixel_mm: tuple[float, float]) -> Particles:
    """Each is taken for the ellipsoid that has its outline's second moments."""
    wide, high = np.multiply(cells.cell_px, pixel_mm)
    count, x, y, xx, xy, yy = _moments(cells.labels, int(cells.labels.max()))[1:].T
    x, y = x / count, y / count
    across = (xx / count - x * x + 1 / 12) * wide**2
    along = (yy / count - y * y + 1 / 12) * high**2
    skew = (xy / count - x * y) * wide * high
    middle = 4 * np.sqrt((across + along) / 2 - np.hypot((across - along) / 2, skew))
    area = count * wide * high
    # A flat stone slips through a square hole along its diagonal.
    size = middle * np.sqrt((1 + THICKNESS**2) / 2)
    return Particles(area, size, 2 / 3 * area * THICKNESS * middle)


@njit(cache=True, nogil=True)
def _moments(labels: Labels, count: int) -> Floats:
    sums = np.zeros((count + 1, 6))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                for index, term in enumerate(
                    (1.0, 1.0 * x, 1.0 * y, 1.0 * x * x, 1.0 * x * y, 1.0 * y * y)
                ):
                    sums[label, index] += term
    return sums
