"""The stones' lengths, widths and elongations, summed up by size class."""

import numpy as np

from estimators.psd.particles import Particles
from estimators.values.answers import ShapeClass
from estimators.values.arrays import Floats
from estimators.values.rounding import to_digits

EDGES_MM = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 31.5, 63.0, 125.0, 250.0, 500.0, 1000.0, 2000.0, 1e6)
SUMS_SHAPE = (4, len(EDGES_MM) - 1)
"""For each class: the count, and the sums of length, width and elongation."""


def shape_sums(particles: Particles, resolved_mm: float) -> Floats:
    """Of the stones that are resolved and lie wholly within the frame."""
    counted = (particles.size_mm >= resolved_mm) & ~particles.is_cut
    amounts = (None, particles.length_mm, particles.width_mm, particles.elongation)
    rows = []
    for amount in amounts:
        weights = None if amount is None else amount[counted]
        rows.append(np.histogram(particles.size_mm[counted], EDGES_MM, weights=weights)[0])
    return np.array(rows, np.float32)


def shape_classes(sums: Floats) -> list[ShapeClass]:
    classes = []
    for index, (count, length_mm, width_mm, elongation) in enumerate(sums.T.tolist()):
        if not count:
            continue
        classes.append(
            ShapeClass(
                from_mm=EDGES_MM[index],
                to_mm=EDGES_MM[index + 1],
                particles=round(count),
                length_mm=to_digits(length_mm / count, 3),
                width_mm=to_digits(width_mm / count, 3),
                elongation=round(elongation / count, 2),
            )
        )
    return classes
