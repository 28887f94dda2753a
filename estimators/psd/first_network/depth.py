"""How the first network's features allow for the stones that lie hidden."""

import numpy as np

from estimators.psd.depth import Volumes
from estimators.psd.particles import Particles

LEAST_UNCOVERED = 0.01
SHOWING_POWER = 0.25
"""A stone's chance to show is the share of the frame that larger ones leave, to this power."""


def volumes_under_cover(particles: Particles, frame_mm2: float) -> Volumes:
    """Scale each stone's volume up for those of its size that lie under larger ones."""
    largest_first = np.argsort(-particles.size_mm)
    areas_mm2 = particles.area_mm2[largest_first]
    under_larger_mm2 = np.cumsum(areas_mm2) - areas_mm2
    uncovered = np.empty(len(largest_first))
    uncovered[largest_first] = 1 - under_larger_mm2 / frame_mm2
    chance_to_show = np.maximum(uncovered, LEAST_UNCOVERED) ** SHOWING_POWER
    return Volumes(particles.size_mm, particles.volume_mm3 / chance_to_show)
