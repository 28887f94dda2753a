"""Outlines as polygons, to draw over the photo."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.ndimage import find_objects

from estimators.imaging.camera import Setup
from estimators.psd.cells import Cells
from estimators.psd.estimator import particles_in
from estimators.psd.particles import Particles
from estimators.values.arrays import Image, Integers, Labels
from estimators.values.results import STONE_SIZE_DIGITS
from estimators.values.rounding import to_digits

TOLERANCE_CELLS = 0.7
"""How far a polygon may stray from its outline."""


@dataclass(frozen=True)
class Outline:
    polygon: list[list[int]]
    """[x, y] in pixels of the upright image."""
    size_mm: float | None = None
    """This and the next three are None without a scale."""
    length_mm: float | None = None
    width_mm: float | None = None
    elongation: float | None = None


@dataclass(frozen=True)
class Outlines:
    """The stones of an image that is `width` by `height` pixels."""

    width: int
    height: int
    particles: list[Outline]

    @classmethod
    def trace(cls, image: Image, setup: Setup, cells: Cells) -> Self:
        """Trace the cells of a whole image's region, and size them if the set-up has a scale."""
        setup = setup.for_image(image)
        placement = setup.placement
        cells = cells.within(placement)
        stones = None
        if setup.pixel_mm:
            region = setup.region(setup.corrected(image))
            stones = particles_in(region, cells, setup)
        origin_px = (setup.roi.x, setup.roi.y) if setup.roi else (0, 0)

        particles = []
        for index, (rows, columns) in enumerate(find_objects(cells.labels)):
            corners = _corners(cells.labels[rows, columns], label=index + 1)
            # Each corner lies in the middle of its cell.
            corners = np.add(corners, (columns.start + 0.5, rows.start + 0.5))
            corners_px = corners * cells.cell_px
            corners_px = placement.to_image(corners_px) if placement else corners_px + origin_px
            polygon = corners_px.round().astype(int).tolist()
            particles.append(_with_sizes(polygon, stones, index))
        height, width = image.shape[:2]
        return cls(width, height, particles)


def _corners(labels: Labels, label: int) -> Integers:
    """Give the (corners, 2) x and y, in cells, of a polygon round a label's longest contour."""
    mask = (labels == label).view(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    longest = max(contours, key=len)
    return cv2.approxPolyDP(longest, TOLERANCE_CELLS, closed=True)[:, 0]


def _with_sizes(polygon: list[list[int]], stones: Particles | None, index: int) -> Outline:
    if stones is None:
        return Outline(polygon)
    length_mm = stones.length_mm[index]
    width_mm = stones.width_mm[index]
    return Outline(
        polygon,
        size_mm=to_digits(stones.size_mm[index], STONE_SIZE_DIGITS),
        length_mm=to_digits(length_mm, STONE_SIZE_DIGITS),
        width_mm=to_digits(width_mm, STONE_SIZE_DIGITS),
        elongation=to_digits(length_mm / width_mm, STONE_SIZE_DIGITS),
    )
