"""The stones' lengths, widths and elongations, summed up by size class."""

import numpy as np

from estimators.psd.particles import Particles
from estimators.values.answers import ShapeClass
from estimators.values.arrays import Floats
from estimators.values.results import STONE_SIZE_DIGITS
from estimators.values.rounding import to_digits

EDGES_MM = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 31.5, 63.0, 125.0, 250.0, 500.0, 1000.0, 2000.0, 1e6)
SHAPE_SUMS_SHAPE = (4, len(EDGES_MM) - 1)
"""For each class: the count, and the sums of length, width and elongation."""


def shape_sums(particles: Particles, resolved_mm: float) -> Floats:
    """Sum up the stones that are resolved and lie wholly within the frame, as SHAPE_SUMS_SHAPE."""
    is_counted = (particles.size_mm >= resolved_mm) & ~particles.is_cut
    sizes_mm = particles.size_mm[is_counted]
    counts, _ = np.histogram(sizes_mm, EDGES_MM)
    rows: list[Floats] = [counts]
    for amounts in (particles.length_mm, particles.width_mm, particles.elongation):
        sums, _ = np.histogram(sizes_mm, EDGES_MM, weights=amounts[is_counted])
        rows.append(sums)
    return np.array(rows, np.float32)


def shape_classes(sums: Floats) -> list[ShapeClass]:
    """Turn `shape_sums` into the mean shape of each class that has stones."""
    classes = []
    for index, (count, length_mm, width_mm, elongation) in enumerate(sums.T.tolist()):
        if not count:
            continue
        shape_class = ShapeClass(
            from_mm=EDGES_MM[index],
            to_mm=EDGES_MM[index + 1],
            particles=round(count),
            length_mm=to_digits(length_mm / count, STONE_SIZE_DIGITS),
            width_mm=to_digits(width_mm / count, STONE_SIZE_DIGITS),
            elongation=round(elongation / count, 2),
        )
        classes.append(shape_class)
    return classes
