"""Shreds of plastic film on a belt, with their true mass."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.simulation.belt import worn_belt
from estimators.simulation.noise import blend, blobs, fractal
from estimators.simulation.optics import photograph
from estimators.values.arrays import Floats, Image

FIELD_MM = 600.0
"""The width of belt that a frame shows."""
G_PER_MM2_AND_LAYER = 9e-5
FILMS = (
    # colour, and how much of the belt one layer hides
    ((0.85, 0.86, 0.88), 0.22),
    ((0.85, 0.86, 0.88), 0.22),
    ((0.9, 0.89, 0.85), 0.6),
    ((0.25, 0.42, 0.75), 0.5),
    ((0.3, 0.58, 0.35), 0.5),
    ((0.8, 0.68, 0.25), 0.5),
    ((0.04, 0.04, 0.045), 0.8),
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
) -> FilmFrame:
    """A crumpled shred lies in several layers: it is heavier, more opaque and more creased."""
    scene = worn_belt(rng, shape, np.full(3, rubber), np.full(3, 0.25), wear=0.15)
    mm_per_px, mass_g = FIELD_MM / shape[1], 0.0
    taken = np.zeros(shape, np.float32)
    for _ in range(pieces):
        side = min(int(rng.uniform(110, 190) / mm_per_px), *shape)
        layers, shred = 1 + rng.gamma(2, 2), _shred(rng, side)
        # A sorting line spreads film out to one layer, as far as there is room.
        corners = rng.integers(np.subtract(shape, side - 1), size=(40, 2))
        places = [np.s_[y : y + side, x : x + side] for y, x in corners]
        window = min(places, key=lambda place: float((taken[place] * shred).sum()))
        taken[window] += shred
        colour, opacity = FILMS[rng.integers(len(FILMS))]
        folds = 1 - np.abs(fractal(rng, (side, side), side / (1.5 * layers), 0.5))
        hidden = shred * (1 - (1 - opacity) ** (layers * np.exp(0.3 * folds)))
        shade = 0.8 + 0.05 * layers**0.7 * folds
        surface = np.array(colour) * shade[..., None] + 0.2 * (folds > 0.95)[..., None]
        scene[window] = blend(scene[window], surface, hidden)
        dirt = rng.lognormal(0, 0.12)
        mass_g += float(shred.sum()) * mm_per_px**2 * layers * G_PER_MM2_AND_LAYER * dirt
    falloff = 1 - 0.2 * np.linspace(-1, 1, shape[1]) ** 2
    return FilmFrame(photograph(rng, light * scene * falloff[:, None]), mass_g)


def _shred(rng: np.random.Generator, side: int) -> Floats:
    """1 inside a torn outline, 0 outside."""
    turns = np.sort(rng.uniform(0, 2 * np.pi, 14))
    corners = np.column_stack([np.cos(turns), np.sin(turns)]) * rng.uniform(0.5, 0.95, (14, 1))
    inside = np.zeros((side, side), np.float32)
    cv2.fillPoly(inside, [((corners + 1) * side / 2).astype(np.int32)], (1,))
    ragged = cv2.GaussianBlur(inside, (0, 0), side / 40) * (1 + 0.3 * blobs(rng, inside.shape, 5))
    return (ragged > 0.5).astype(np.float32)
