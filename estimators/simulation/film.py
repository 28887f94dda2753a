"""Shreds of plastic film on a belt, with their true mass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from estimators.simulation.belt import worn_belt
from estimators.simulation.noise import blend, blobs, fractal
from estimators.simulation.optics import photograph
from estimators.values.arrays import Floats, Image

FIELD_MM = 600.0
"""The width of belt that a frame shows."""
G_PER_MM2_AND_LAYER = 9e-5


class Plastic(NamedTuple):
    rgb: tuple[float, float, float]
    opacity: float
    """How much of the belt one layer hides."""


WHITE = Plastic((0.9, 0.89, 0.85), 0.6)
PLASTICS = (
    # Clear film is the commonest, so it is listed twice.
    Plastic((0.85, 0.86, 0.88), 0.22),
    Plastic((0.85, 0.86, 0.88), 0.22),
    WHITE,
    Plastic((0.25, 0.42, 0.75), 0.5),
    Plastic((0.3, 0.58, 0.35), 0.5),
    Plastic((0.8, 0.68, 0.25), 0.5),
    Plastic((0.04, 0.04, 0.045), 0.8),
)


@dataclass(frozen=True)
class FilmFrame:
    image: Image
    mass_g: float


def film_frame(
    rng: np.random.Generator,
    shape: tuple[int, int],
    pieces: int,
    rubber: float = 0.12,
    light: float = 1.0,
    plastics: Sequence[Plastic] = PLASTICS,
) -> FilmFrame:
    """Draw shreds on a belt whose grey is `rubber`, under a lamp as bright as `light`.

    A crumpled shred lies in several layers: it is heavier, more opaque and more creased.
    """
    scene = worn_belt(rng, shape, np.full(3, rubber), np.full(3, 0.25), wear=0.15)
    mm_per_px = FIELD_MM / shape[1]
    mass_g = 0.0
    occupied = np.zeros(shape, np.float32)
    for _ in range(pieces):
        side_px = min(int(rng.uniform(110, 190) / mm_per_px), *shape)
        layers = 1 + rng.gamma(2, 2)
        shred = _shred(rng, side_px)
        window = _emptiest_window(rng, occupied, shred)
        occupied[window] += shred
        plastic = plastics[int(rng.integers(len(plastics)))]
        scene[window] = _under_film(rng, scene[window], shred, plastic, layers)
        # Dirt adds to the mass without showing.
        dirt = rng.lognormal(0, 0.12)
        mass_g += float(shred.sum()) * mm_per_px**2 * layers * G_PER_MM2_AND_LAYER * dirt
    falloff = 1 - 0.2 * np.linspace(-1, 1, shape[1]) ** 2
    return FilmFrame(photograph(rng, light * scene * falloff[:, None]), mass_g)


def _shred(rng: np.random.Generator, side_px: int) -> Floats:
    """Draw a square mask that is 1 inside a torn outline, and 0 outside."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, 14))
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.5, 0.95, (14, 1))
    corners_px = ((corners + 1) * side_px / 2).astype(np.int32)
    polygon = np.zeros((side_px, side_px), np.float32)
    cv2.fillPoly(polygon, [corners_px], (1,))
    soft = cv2.GaussianBlur(polygon, (0, 0), side_px / 40)
    ragged = soft * (1 + 0.3 * blobs(rng, polygon.shape, 5))
    return (ragged > 0.5).astype(np.float32)


def _emptiest_window(
    rng: np.random.Generator, occupied: Floats, shred: Floats
) -> tuple[slice, slice]:
    """Find, among 40 places, the one where the shred overlaps least with the others.

    A sorting line spreads film out to one layer, as far as there is room.
    """
    side_px = len(shred)
    corners = rng.integers(np.subtract(occupied.shape, side_px - 1), size=(40, 2))
    windows = [(slice(y, y + side_px), slice(x, x + side_px)) for y, x in corners]
    return min(windows, key=lambda window: float((occupied[window] * shred).sum()))


def _under_film(
    rng: np.random.Generator, scene: Floats, shred: Floats, plastic: Plastic, layers: float
) -> Floats:
    """Lay a creased shred over a square of the scene, of the shred's size."""
    folds = 1 - np.abs(fractal(rng, shred.shape, len(shred) / (1.5 * layers), 0.5))
    local_layers = layers * np.exp(0.3 * folds)
    hidden_share = shred * (1 - (1 - plastic.opacity) ** local_layers)
    shade = 0.8 + 0.05 * layers**0.7 * folds
    glints = np.where(folds > 0.95, 0.2, 0)
    surface = np.array(plastic.rgb) * shade[..., None] + glints[..., None]
    return blend(scene, surface, hidden_share)
