"""A frame's stones and the ground between them, as an overlay."""

import numpy as np

from estimators.imaging.overlay import Overlay, Shade, shades_outside
from estimators.psd.cells import UNEXPLAINED, Cells, Cover
from estimators.psd.particles import Particles, shapes_of
from estimators.values.arrays import Floats, Image

FINES_RGB = (235, 215, 170)
UNEXPLAINED_RGB = (255, 60, 220)
NOT_STONE_RGB = (30, 30, 30)


def overlay_of(cells: Cells, stones: Particles | None, touched: Image | None) -> Overlay:
    """Fill the stones by their sieve sizes or, without a scale, by their sizes in pixels.

    `touched` is where a person has changed the cells.
    """
    if stones is None:
        return _overlay(cells, shapes_of(cells, (1, 1)).size_mm, "px", touched)
    return _overlay(cells, stones.size_mm, "mm", touched)


def rough_overlay(cells: Cells, mm_per_px: float | None) -> Overlay:
    """Fill the stones by the sizes that they show, for a picture without a legend."""
    pixel_mm = (mm_per_px or 1, mm_per_px or 1)
    return _overlay(cells, shapes_of(cells, pixel_mm).size_mm, "mm" if mm_per_px else "px", None)


def _overlay(cells: Cells, sizes: Floats, unit: str, touched: Image | None) -> Overlay:
    cover = cells.cover_of_cells()
    is_unexplained = np.zeros(len(Cover), bool)
    is_unexplained[list(UNEXPLAINED)] = True
    shades = [
        *shades_outside(cells.placement, cover.shape),
        Shade("Fines", FINES_RGB, cover == Cover.FINES),
        Shade("Unexplained", UNEXPLAINED_RGB, is_unexplained[cover]),
    ]
    if touched is not None:
        shades.append(Shade("Marked as no stone", NOT_STONE_RGB, touched & (cover == Cover.BELT)))
    return Overlay(cells.labels, sizes, "Sieve size", unit, tuple(shades))
