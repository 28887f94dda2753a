"""Outlines as polygons, to draw over the photo."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.ndimage import find_objects

from estimators.imaging.camera import Setup
from estimators.psd.estimator import outline, sized
from estimators.psd.particles import Particles
from estimators.values.arrays import Image
from estimators.values.rounding import to_digits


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
    width: int
    height: int
    particles: list[Outline]

    @classmethod
    def trace(cls, image: Image, setup: Setup) -> Self:
        cells, shape = outline(image, setup), image.shape
        region = setup.region(setup.corrected(image))
        stones = sized(region, cells, setup) if setup.pixel_mm else None
        origin = setup.roi[:2] if setup.roi else (0, 0)
        particles = []
        for index, (rows, columns) in enumerate(find_objects(cells.labels)):
            mask = (cells.labels[rows, columns] == index + 1).view(np.uint8)
            contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            corners = cv2.approxPolyDP(max(contours, key=len), 0.7, closed=True)[:, 0]
            pixels = (
                np.add(corners, (columns.start + 0.5, rows.start + 0.5)) * cells.cell_px + origin
            )
            particles.append(_outline(pixels.round().astype(int).tolist(), stones, index))
        return cls(shape[1], shape[0], particles)


def _outline(polygon: list[list[int]], stones: Particles | None, index: int) -> Outline:
    if stones is None:
        return Outline(polygon)
    length_mm, width_mm = stones.length_mm[index], stones.width_mm[index]
    measures = stones.size_mm[index], length_mm, width_mm, length_mm / width_mm
    return Outline(polygon, *(to_digits(measure, 3) for measure in measures))
