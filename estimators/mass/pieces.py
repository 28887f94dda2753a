"""Sums over the pieces that stand out from the belt. Twice the material gives twice each sum."""

import cv2
import numpy as np

from estimators.arrays import Floats, Image

WORKING_PIXELS = 250_000
CONTRASTS = (10, 20, 34, 55)
"""How far from the belt's colour, in 8-bit Lab, a pixel must be to count as material."""
GRID = 48


def piece_sums(region: Image) -> Floats:
    """Shape (2, contrasts, 8): for all that differs from the belt, then leaving out the darker.

    Dark pieces need the first, and the second is rid of shadows. Lengths are in units of the
    region's mean side.
    """
    shrink = np.sqrt(WORKING_PIXELS / (region.shape[0] * region.shape[1]))
    if shrink < 1:
        size = [max(round(side * shrink), 4) for side in region.shape[1::-1]]
        region = cv2.resize(region, size, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(cv2.GaussianBlur(region, (3, 3), 0), cv2.COLOR_RGB2Lab).astype(np.float32)
    light, red, yellow = (lab[..., channel] for channel in range(3))
    creases = cv2.magnitude(cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1))
    belt_light, belt_red, belt_yellow = _belt(lab, creases)
    lighter, tinted = light - belt_light, cv2.magnitude(red - belt_red, yellow - belt_yellow)
    departures = cv2.magnitude(lighter, tinted), cv2.magnitude(np.maximum(lighter, 0), tinted)
    return np.array(
        [[_sums(away > bar, away, creases) for bar in CONTRASTS] for away in departures], np.float32
    )


def _belt(lab: Floats, creases: Floats) -> list[Floats]:
    """The belt under its uneven light: a quadratic surface through the commonest smooth colour."""
    colours = cv2.resize(lab, (GRID, GRID), interpolation=cv2.INTER_NEAREST).reshape(-1, 3)
    busy = cv2.resize(creases, (GRID, GRID), interpolation=cv2.INTER_AREA).ravel()
    calm = colours[busy <= np.median(busy)]
    seeds = calm[:: max(len(calm) // 100, 1)]
    fitted = seeds[(np.linalg.norm(seeds[:, None] - calm, axis=2) < 8).sum(axis=1).argmax()]
    y, x = (axis.ravel() for axis in np.mgrid[-1 : 1 : GRID * 1j, -1 : 1 : GRID * 1j])
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    damping = np.diag([1e-6, 1, 1, 1, 1, 1])
    for _ in range(5):
        on_belt = np.linalg.norm(colours - fitted, axis=1) < 12
        if on_belt.any():
            known = terms[on_belt]
            fitted = terms @ np.linalg.solve(known.T @ known + damping, known.T @ colours[on_belt])
    surface = np.broadcast_to(fitted, colours.shape).reshape(GRID, GRID, 3).astype(np.float32)
    return [cv2.resize(surface[..., channel], lab.shape[1::-1]) for channel in range(3)]


def _sums(material: Image, away: Floats, creases: Floats) -> list[float]:
    mask, side = material.view(np.uint8), float(np.sqrt(material.size))
    depth = np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 3)[material], side) / side
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(contour) for contour in contours]) / material.size
    by_pixel = (
        len(depth),
        np.count_nonzero(depth > 0.006),  # without threads and grit
        np.count_nonzero(depth > 0.02),
        depth.sum(),  # a volume, if pieces are as thick as they are wide
        depth @ depth,
        away[material].sum() / 255,
        creases[material].sum() / 255,
    )
    return [*(float(total) / material.size for total in by_pixel), float((areas**1.5).sum())]
