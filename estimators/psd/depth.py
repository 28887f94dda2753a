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
"""The depth grows with the odds that a rim is crowded, to this power."""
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
    """Work out the volume that each visible stone stands for. The total stays what is seen.

    A stone alone on the belt stands for its own volume. The top of a deep heap is a cut through
    it, on which each size has the share of the area that it has of the volume (Delesse).
    """
    if not len(particles.area_mm2):
        return Volumes(particles.size_mm, particles.volume_mm3)
    crowding = min(_crowding(particles, cells), MOST_CROWDED)
    thickness_mm = particles.volume_mm3.sum() / particles.area_mm2.sum()
    crowding_odds = crowding / (1 - crowding)
    depth_mm = thickness_mm * EVEN_ODDS_DEPTH * crowding_odds**DEPTH_POWER
    size_mm = particles.size_mm
    volume_mm3 = particles.volume_mm3 + depth_mm * particles.area_mm2

    if cells.cover is not None and cells.unoutlined_px is not None:
        # Leaving these out would make the curve too coarse: most of them are small.
        guessed_mm = SIZE_BY_DIAMETER * cells.unoutlined_px * mm_per_px
        guessed_mm = np.minimum(guessed_mm, particles.size_mm.max())
        place_mm2 = frame_mm2 / max(int(np.count_nonzero(cells.cover != Cover.OUTSIDE)), 1)
        guessed_mm3 = place_mm2 * (THICKNESS_BY_SIZE * guessed_mm + depth_mm)
        size_mm = np.concatenate([size_mm, guessed_mm])
        volume_mm3 = np.concatenate([volume_mm3, guessed_mm3])
    return Volumes(size_mm, volume_mm3 * thickness_mm / (thickness_mm + depth_mm))


def _crowding(particles: Particles, cells: Cells) -> float:
    """Give the share of the stones' rims that lies against other material, and not on bare belt."""
    at_stones = float(np.average(particles.rim_at_stones, weights=particles.area_mm2))
    if cells.cover is None:
        return at_stones
    outlined = (cells.cover == np.uint8(Cover.OUTLINED)).view(np.uint8)
    is_beside_stone = cv2.dilate(outlined, np.ones((3, 3))) > outlined
    surroundings = cells.cover[is_beside_stone]
    surroundings = surroundings[surroundings != Cover.OUTSIDE]
    on_belt = np.count_nonzero(surroundings == Cover.BELT) / max(len(surroundings), 1)
    bedded = 1 - on_belt
    return at_stones + (1 - at_stones) * bedded**BEDDING_POWER
