"""Outlined particles, and the sieve size of each."""

from dataclasses import dataclass

import numpy as np

from estimators.imaging.camera import NEWEST_NETWORK
from estimators.psd.cells import Cells
from estimators.psd.networks import rules_of
from estimators.psd.runs import Runs, changes_in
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
MOST_LOG_ELONGATION = 1.5
MOST_LOG_HOLLOWNESS = 0.5
"""The two logs in `HIDING` count up to these."""
CELL_VARIANCE = 1 / 12
"""The second moment of a cell about its own centre."""


@dataclass(frozen=True)
class Particles:
    """The sized stones of a frame. In each array, entry i belongs to label i + 1."""

    area_mm2: Floats
    """What the camera sees of it."""
    size_mm: Floats
    """The side of the square hole that it would just pass."""
    volume_mm3: Floats
    length_mm: Floats
    width_mm: Floats
    """The two axes of what the camera sees of it."""
    is_cut: Floats
    """Whether it touches the region's edge."""
    rim_at_stones: Floats
    """The share of its rim that touches other stones."""

    @property
    def elongation(self) -> Floats:
        return self.length_mm / self.width_mm


@dataclass(frozen=True)
class SeenShapes:
    """The outlines as they are seen, with no allowance for what is hidden."""

    area_mm2: Floats
    length_mm: Floats
    width_mm: Floats
    """The axes of the ellipse with the same second moments."""
    is_cut: Floats
    signs_of_hiding: Floats
    """(stones, 6): the terms that `HIDING` weighs."""
    rim_at_stones: Floats

    @property
    def size_mm(self) -> Floats:
        """The sieve size. A flat stone slips through a square hole along its diagonal."""
        return self.width_mm * np.sqrt((1 + THICKNESS**2) / 2)

    @property
    def volume_mm3(self) -> Floats:
        """The volume of the ellipsoid with this outline."""
        return 2 / 3 * self.area_mm2 * THICKNESS * self.width_mm

    def sized(self, size_mm: Floats, volume_mm3: Floats) -> Particles:
        """Make particles of these outlines, with the given size and volume for each."""
        return Particles(
            area_mm2=self.area_mm2,
            size_mm=size_mm,
            volume_mm3=volume_mm3,
            length_mm=self.length_mm,
            width_mm=self.width_mm,
            is_cut=self.is_cut,
            rim_at_stones=self.rim_at_stones,
        )


def size_particles(
    cells: Cells, pixel_mm: tuple[float, float], network: int = NEWEST_NETWORK
) -> Particles:
    """Size each stone from its outline, and allow for the part of it that is hidden.

    A stone that lies free is taken for the ellipsoid with its outline's second moments.
    """
    seen = shapes_of(cells, pixel_mm)
    size_factors, volume_factors = np.exp(seen.signs_of_hiding @ HIDING).T
    size_mm = seen.size_mm * size_factors
    if rules_of(network).caps_sizes:
        # A guess at what is hidden must never make a lump, and raise an alarm.
        size_mm = np.minimum(size_mm, seen.size_mm.max(initial=0))
    return seen.sized(size_mm, seen.volume_mm3 * volume_factors)


def shapes_of(cells: Cells, pixel_mm: tuple[float, float]) -> SeenShapes:
    """Measure each outline. `pixel_mm` is a pixel's width and height."""
    cell_width_mm, cell_height_mm = np.multiply(cells.cell_px, pixel_mm)
    moments = _moments(cells.labels, int(cells.labels.max()))
    # Row 0 is the background's.
    count, sum_x, sum_y, sum_xx, sum_xy, sum_yy = moments[1:].T
    area_mm2 = count * cell_width_mm * cell_height_mm

    mean_x = sum_x / count
    mean_y = sum_y / count
    variance_x = (sum_xx / count - mean_x * mean_x + CELL_VARIANCE) * cell_width_mm**2
    variance_y = (sum_yy / count - mean_y * mean_y + CELL_VARIANCE) * cell_height_mm**2
    covariance = (sum_xy / count - mean_x * mean_y) * cell_width_mm * cell_height_mm
    labels = cells.labels
    if cells.placement:
        assert cells.is_outside is not None
        labels = np.where(cells.is_outside, np.int32(_OFF_FRAME), labels)
        # Rectifying makes the stones at the sides lean, which would make them read too narrow.
        cell_width_px, cell_height_px = cells.cell_px
        lean_x, lean_y = cells.placement.shear_at(mean_x * cell_width_px, mean_y * cell_height_px)
        variance_x, variance_y, covariance = (
            variance_x - 2 * lean_x * covariance + lean_x**2 * variance_y,
            variance_y - 2 * lean_y * covariance + lean_y**2 * variance_x,
            covariance - lean_x * variance_y - lean_y * variance_x,
        )
    # An ellipse's axes are four times the roots of the eigenvalues of its covariance.
    mean_variance = (variance_x + variance_y) / 2
    half_difference = np.hypot((variance_x - variance_y) / 2, covariance)
    length_mm = 4 * np.sqrt(mean_variance + half_difference)
    width_mm = 4 * np.sqrt(mean_variance - half_difference)

    rims = _rim_lengths(labels, np.append(0, count))
    rim, along_stones, along_larger, along_edge = rims[1:].T
    at_stones = along_stones / rim
    at_edge = along_edge / rim
    log_elongation = np.minimum(np.log(length_mm / width_mm), MOST_LOG_ELONGATION)
    ellipse_mm2 = np.pi / 4 * width_mm * length_mm
    log_hollowness = np.clip(np.log(ellipse_mm2 / area_mm2), 0, MOST_LOG_HOLLOWNESS)
    signs_of_hiding = [
        at_stones,
        along_larger / rim,
        at_edge,
        at_stones * log_elongation,
        at_edge * log_elongation,
        at_stones * log_hollowness,
    ]
    return SeenShapes(
        area_mm2=area_mm2,
        length_mm=length_mm,
        width_mm=width_mm,
        is_cut=at_edge > 0,
        signs_of_hiding=np.column_stack(signs_of_hiding),
        rim_at_stones=at_stones,
    )


_OFF_FRAME = -1


def _rim_lengths(labels: Labels, cell_counts: Floats) -> Floats:
    """Measure each label's rim in sides of cells. `cell_counts` is each label's area.

    The result is (labels, 4): all of it, along other stones, along larger ones, along the edge.
    """
    framed = np.pad(labels, 1, constant_values=_OFF_FRAME)
    first, second = (framed.take(cells) for cells in changes_in(framed))
    # Each side is part of the rims of both its cells.
    own = np.concatenate([first, second])
    other = np.concatenate([second, first])
    of_stones = np.flatnonzero(own > 0)
    own = own[of_stones].astype(np.intp)
    other = other[of_stones].astype(np.intp)

    is_stone = other > 0
    is_larger = is_stone & (cell_counts[other] > cell_counts[own])
    kinds = (None, is_stone, is_larger, other == _OFF_FRAME)
    return np.column_stack([np.bincount(own, kind, len(cell_counts)) for kind in kinds])


def _moments(labels: Labels, count: int) -> Floats:
    """Sum 1, x, y, x * x, x * y and y * y over each label's cells, as (count + 1, 6)."""
    runs = Runs.of(labels)
    y, left = np.divmod(runs.start, runs.columns)
    cells = runs.length
    x = cells * (left + (cells - 1) / 2)
    # The closed form of the squares from `left` on.
    xx = cells * left * (left + cells - 1) + (cells - 1) * cells * (2 * cells - 1) // 6
    terms = [cells, x, cells * y, xx, x * y, cells * y * y]
    return np.column_stack([runs.by_label(term, count) for term in terms])
