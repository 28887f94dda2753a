"""Outlined particles, and the sieve size of each."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from estimators.imaging.camera import NEWEST_NETWORK
from estimators.psd.cells import Cells
from estimators.psd.networks import FIRST_NETWORK
from estimators.values.arrays import Floats, Labels

THICKNESS = 0.7
"""A stone's short axis, which points at the camera, over its middle one, as in crushed rock."""
HIDING = np.array(
    [
        (-0.22, -0.31),  # the share of its rim that touches other stones
        (0.48, 0.79),  # the share that touches larger stones
        (0.27, 1.27),  # the share that lies on the frame's edge
        (0.67, 0.85),  # the first share times the log of its elongation
        (0.75, 1.0),  # the third share times the same
        (0.84, 1.5),  # the first share times the log of its ellipse's area over its own
    ]
)
"""How much larger, in log size and log volume, a partly hidden stone is than it looks.

Fitted on the simulator's heaps by the benchmark `hiding`.
"""


@dataclass(frozen=True)
class Particles:
    """Entry i belongs to label i + 1."""

    area_mm2: Floats
    """What the camera sees of it."""
    size_mm: Floats
    """The side of the square hole that it would just pass."""
    volume_mm3: Floats
    length_mm: Floats
    width_mm: Floats
    """The two axes of what the camera sees of it."""
    is_cut: Floats
    """Whether it touches the frame's edge."""
    rim_at_stones: Floats
    """The share of its rim that touches other stones."""

    @property
    def elongation(self) -> Floats:
        return self.length_mm / self.width_mm


@dataclass(frozen=True)
class Shapes:
    """The outlines as they are seen."""

    area_mm2: Floats
    length_mm: Floats
    width_mm: Floats
    """The axes of the ellipse with the same second moments."""
    is_cut: Floats
    signs_of_hiding: Floats
    """For each, the terms that `HIDING` weighs."""

    @property
    def size_mm(self) -> Floats:
        """A flat stone slips through a square hole along its diagonal."""
        return self.width_mm * np.sqrt((1 + THICKNESS**2) / 2)

    @property
    def volume_mm3(self) -> Floats:
        return 2 / 3 * self.area_mm2 * THICKNESS * self.width_mm

    def sized(self, size_mm: Floats, volume_mm3: Floats) -> Particles:
        return Particles(
            area_mm2=self.area_mm2,
            size_mm=size_mm,
            volume_mm3=volume_mm3,
            length_mm=self.length_mm,
            width_mm=self.width_mm,
            is_cut=self.is_cut,
            rim_at_stones=self.signs_of_hiding[:, 0],
        )


def shapes_of(cells: Cells, pixel_mm: tuple[float, float]) -> Shapes:
    wide, high = np.multiply(cells.cell_px, pixel_mm)
    count, x, y, xx, xy, yy = _moments(cells.labels, int(cells.labels.max()))[1:].T
    x, y = x / count, y / count
    across = (xx / count - x * x + 1 / 12) * wide**2
    along = (yy / count - y * y + 1 / 12) * high**2
    spread = np.hypot((across - along) / 2, (xy / count - x * y) * wide * high)
    width, length = (4 * np.sqrt((across + along) / 2 + sign * spread) for sign in (-1, 1))
    area = count * wide * high
    rim, *beside = _rims(cells.labels, np.append(0, count))[1:].T
    at_stones, at_larger, at_edge = beside / rim
    long = np.minimum(np.log(length / width), 1.5)
    hollow = np.clip(np.log(np.pi / 4 * width * length / area), 0, 0.5)
    signs = [at_stones, at_larger, at_edge, at_stones * long, at_edge * long, at_stones * hollow]
    return Shapes(area, length, width, at_edge > 0, np.column_stack(signs))


def size_particles(
    cells: Cells, pixel_mm: tuple[float, float], network: int = NEWEST_NETWORK
) -> Particles:
    """A stone that lies free is taken for the ellipsoid with its outline's second moments."""
    seen = shapes_of(cells, pixel_mm)
    larger, heavier = np.exp(seen.signs_of_hiding @ HIDING).T
    size_mm = seen.size_mm * larger
    if network != FIRST_NETWORK:
        # A guess at what is hidden must never make a lump, and raise an alarm.
        size_mm = np.minimum(size_mm, seen.size_mm.max(initial=0))
    return seen.sized(size_mm, seen.volume_mm3 * heavier)


@njit(cache=True, nogil=True)
def _rims(labels: Labels, cell_counts: Floats) -> Floats:
    """Each rim's length: all of it, along other stones, along larger ones, along the edge."""
    rows, columns = labels.shape
    lengths = np.zeros((len(cell_counts), 4))
    for y in range(rows):
        for x in range(columns):
            label = labels[y, x]
            if not label:
                continue
            for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                other = labels[v, u] if 0 <= v < rows and 0 <= u < columns else -1
                if other != label:
                    lengths[label, 0] += 1
                    lengths[label, 1] += other > 0
                    lengths[label, 2] += other > 0 and cell_counts[other] > cell_counts[label]
                    lengths[label, 3] += other < 0
    return lengths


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
