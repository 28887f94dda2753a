"""From the stones that show to the volumes of the whole load, of which most may lie hidden."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.psd.cells import Cells, Cover
from estimators.psd.particles import Particles
from estimators.values.arrays import Floats

EVEN_ODDS_DEPTH = 0.15
"""The depth below the visible stones, in their thicknesses, if half of their rims are crowded."""
DEPTH_POWER = 4.5
BEDDING_POWER = 7.0
"""Some dark gaps in a thin load look like fines, so only a bed with hardly any belt counts."""
MOST_CROWDED = 0.9
SIZE_BY_DIAMETER = 0.75
THICKNESS_BY_SIZE = 0.55
"""The usual proportions of a stone, for those without an outline."""


@dataclass(frozen=True)
class Volumes:
    """Parts of a load, each of one sieve size."""

    size_mm: Floats
    volume_mm3: Floats


def volumes_in_load(
    particles: Particles, cells: Cells, mm_per_px: float, frame_mm2: float
) -> Volumes:
    """What each visible stone stands for. The frame's total stays that of what is seen.

    A stone alone on the belt stands for its own volume. The top of a deep heap is a cut through
    it, on which each size has the share of the area that it has of the volume (Delesse).
    """
    if not len(particles.area_mm2):
        return Volumes(particles.size_mm, particles.volume_mm3)
    crowding = min(_crowding(particles, cells), MOST_CROWDED)
    thickness_mm = particles.volume_mm3.sum() / particles.area_mm2.sum()
    depth_mm = thickness_mm * EVEN_ODDS_DEPTH * (crowding / (1 - crowding)) ** DEPTH_POWER
    size_mm = particles.size_mm
    volume_mm3 = particles.volume_mm3 + depth_mm * particles.area_mm2

    if cells.cover is not None and cells.unoutlined_px is not None:
        # Leaving these out would make the curve too coarse: most of them are small.
        guessed_mm = SIZE_BY_DIAMETER * cells.unoutlined_px * mm_per_px
        guessed_mm = np.minimum(guessed_mm, particles.size_mm.max())
        place_mm2 = frame_mm2 / cells.cover.size
        guessed_mm3 = place_mm2 * (THICKNESS_BY_SIZE * guessed_mm + depth_mm)
        size_mm = np.concatenate([size_mm, guessed_mm])
        volume_mm3 = np.concatenate([volume_mm3, guessed_mm3])
    return Volumes(size_mm, volume_mm3 * thickness_mm / (thickness_mm + depth_mm))


def _crowding(particles: Particles, cells: Cells) -> float:
    """The share of the stones' rims that lies against other material, and not on bare belt."""
    at_stones = float(np.average(particles.rim_at_stones, weights=particles.area_mm2))
    if cells.cover is None:
        return at_stones
    outlined = (cells.cover == np.uint8(Cover.OUTLINED)).view(np.uint8)
    around = cells.cover[cv2.dilate(outlined, np.ones((3, 3))) > outlined]
    bedded = 1 - np.count_nonzero(around == Cover.BELT) / max(len(around), 1)
    return at_stones + (1 - at_stones) * bedded**BEDDING_POWER


def volumes_by_first_network(particles: Particles, frame_mm2: float) -> Volumes:
    """A stone may lie under a larger one, so its chance to show falls as those cover more."""
    order = np.argsort(-particles.size_mm)
    uncovered = np.empty(len(order))
    areas = particles.area_mm2[order]
    uncovered[order] = 1 - (np.cumsum(areas) - areas) / frame_mm2
    return Volumes(particles.size_mm, particles.volume_mm3 / np.maximum(uncovered, 0.01) ** 0.25)
