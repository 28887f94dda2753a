"""The colour that the belt has, or would have, at each pixel of a loaded frame."""

from functools import cache

import cv2
import numpy as np

from estimators.values.arrays import Floats

SAME_COLOUR = 8
BELT_COLOUR = 12
"""In 8-bit Lab: how near two points are if they are alike, and how near the fit if on the belt."""


def belt_colour(lab: Floats, creases: Floats, grid: int) -> list[Floats]:
    """Fit the belt under its uneven light: a quadratic surface through the commonest smooth colour.

    `lab` is (height, width, 3) and `creases` (height, width). Gives three planes of that size,
    fitted to `grid` points a side.
    """
    colours = cv2.resize(lab, (grid, grid), interpolation=cv2.INTER_NEAREST).reshape(-1, 3)
    roughness = cv2.resize(creases, (grid, grid), interpolation=cv2.INTER_AREA).ravel()
    fitted = _commonest(colours[roughness <= np.median(roughness)])

    terms = _quadratic_terms(grid)
    # Where little belt shows, the damping keeps the surface level.
    damping = np.diag([1e-6, 1, 1, 1, 1, 1])
    # Each fit takes in more of the belt's darker and brighter parts.
    fitted_to = np.empty(0, np.intp)
    for _ in range(5):
        on_belt = np.flatnonzero(_lengths(*(colours - fitted).T) < BELT_COLOUR)
        if not len(on_belt) or np.array_equal(on_belt, fitted_to):
            break
        known = terms.take(on_belt, axis=0)
        known_colours = colours.take(on_belt, axis=0)
        fitted = terms @ np.linalg.solve(known.T @ known + damping, known.T @ known_colours)
        fitted_to = on_belt

    surface = np.broadcast_to(fitted, colours.shape).reshape(grid, grid, 3).astype(np.float32)
    height, width = lab.shape[:2]
    return [cv2.resize(surface[..., channel], (width, height)) for channel in range(3)]


@cache
def _quadratic_terms(grid: int) -> Floats:
    """Give the (points, 6) terms of a quadratic surface."""
    steps = np.linspace(-1, 1, grid)
    x = np.tile(steps, grid)
    y = np.repeat(steps, grid)
    return np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])


def _lengths(light: Floats, red: Floats, yellow: Floats) -> Floats:
    """Measure differences of colour. numpy's norm is slow along an axis of three."""
    return np.sqrt(light * light + red * red + yellow * yellow)


def _commonest(colours: Floats) -> Floats:
    """Pick, among some 60 of the (points, 3) colours, the one that most others are like."""
    candidates = colours[:: max(len(colours) // 60, 1)]
    others = np.ascontiguousarray(colours[::2].T)
    distances = _lengths(*(candidates.T[:, :, None] - others[:, None]))
    alike = (distances < SAME_COLOUR).sum(axis=1)
    return candidates[alike.argmax()]
