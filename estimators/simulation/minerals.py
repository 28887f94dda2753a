"""The colours and surface marks of simulated stones."""

from typing import NamedTuple

import cv2
import numpy as np

from estimators.simulation.noise import blobs, fractal, log_uniform, ramp
from estimators.values.arrays import Floats, Labels

PALETTES = {
    "rubble": [(0.62, 0.61, 0.58), (0.5, 0.49, 0.47), (0.78, 0.76, 0.7), (0.66, 0.36, 0.25)],
    "river": [(0.42, 0.46, 0.52), (0.58, 0.58, 0.6), (0.64, 0.58, 0.48), (0.8, 0.79, 0.76)],
    "basalt": [(0.26, 0.27, 0.29), (0.36, 0.35, 0.34)],
    "limestone": [(0.76, 0.72, 0.62)],
    "granite": [(0.55, 0.54, 0.53), (0.62, 0.5, 0.45)],
    "ore": [(0.66, 0.52, 0.3), (0.55, 0.47, 0.35), (0.48, 0.3, 0.22)],
}
SWATCH_SHAPE = (256, 256)


class StoneSurfaces(NamedTuple):
    colour: Floats
    bumps: Floats
    """(height, width, xy): the fine slope, which adds to that of the stone's shape."""


class Marking(NamedTuple):
    swatch: Floats
    """A field of `SWATCH_SHAPE`."""
    share_of_stones: float
    contrast: float


def paint_stones(
    rng: np.random.Generator, labels: Labels, palette: str, variety: float, marking: float
) -> StoneSurfaces:
    """Draw each pixel's colour and fine slope. No mark runs on from one stone to the next.

    `variety` scales how much the stones' colours differ, and `marking` how strong their marks are.
    """
    count = int(labels.max()) + 1
    rocks = np.array(PALETTES[palette])
    stone_rgb = rocks[rng.integers(len(rocks), size=count)]
    shades = rng.normal(0, 0.25, (count, 1))
    tints = rng.normal(0, 0.045, (count, 3))
    stone_rgb = stone_rgb * np.exp(variety * (shades + tints))
    colour = stone_rgb.astype(np.float32)[labels]

    for pattern in _markings(rng):
        strengths = marking * pattern.contrast * rng.normal(0, 1, (count, 1))
        is_marked = rng.random((count, 1)) < pattern.share_of_stones
        strengths = np.where(is_marked, strengths, 0)
        by_channel = (strengths * rng.normal(1, 0.2, (count, 3))).astype(np.float32)
        marks = _lay_on_stones(rng, pattern.swatch, labels, count)
        colour *= np.exp(by_channel[labels] * marks[..., None])

    relief = fractal(rng, SWATCH_SHAPE, log_uniform(rng, 4, 40), falloff=rng.uniform(0.45, 0.8))
    slopes = np.dstack(list(np.gradient(relief)))
    bumps = _lay_on_stones(rng, slopes / slopes.std(), labels, count)
    return StoneSurfaces(colour, bumps * marking * log_uniform(rng, 0.03, 0.35))


def _lay_on_stones(rng: np.random.Generator, swatch: Floats, labels: Labels, count: int) -> Floats:
    """Show on each of `count` labels another part of the swatch, turned and scaled at random."""
    angles = rng.uniform(0, np.pi, count)
    zooms = rng.uniform(0.6, 1.3, count)
    shifts_x, shifts_y = rng.uniform(0, 999, (2, count))

    def per_pixel(per_stone: Floats) -> Floats:
        return per_stone.astype(np.float32)[labels]

    cos = per_pixel(zooms * np.cos(angles))
    sin = per_pixel(zooms * np.sin(angles))
    height, width = labels.shape
    x = np.arange(width, dtype=np.float32)
    y = np.arange(height, dtype=np.float32)[:, None]
    swatch_x = cos * x - sin * y + per_pixel(shifts_x)
    swatch_y = sin * x + cos * y + per_pixel(shifts_y)
    return cv2.remap(swatch, swatch_x, swatch_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _markings(rng: np.random.Generator) -> list[Marking]:
    grain = fractal(rng, SWATCH_SHAPE, log_uniform(rng, 1.5, 10), falloff=0.9)
    clouds = fractal(rng, SWATCH_SHAPE, log_uniform(rng, 15, 90), falloff=rng.uniform(0.55, 0.85))
    crust_field = fractal(rng, SWATCH_SHAPE, log_uniform(rng, 20, 120), falloff=0.65)
    crust = ramp(crust_field, start=0.4, width=rng.uniform(0.2, 1))
    # A vein runs where this field crosses zero.
    vein_field = fractal(rng, SWATCH_SHAPE, 70, falloff=0.35, stretch=4)
    veins = 1 - ramp(np.abs(vein_field), start=0, width=rng.uniform(0.02, 0.09))
    flecks = ramp(blobs(rng, SWATCH_SHAPE, log_uniform(rng, 2, 7)), start=1.4, width=0.4)
    return [
        Marking(grain, share_of_stones=0.9, contrast=0.06),
        Marking(clouds, share_of_stones=0.9, contrast=0.08),
        Marking(crust, share_of_stones=0.35, contrast=0.22),
        Marking(veins, share_of_stones=0.15, contrast=0.35),
        Marking(flecks, share_of_stones=0.25, contrast=0.3),
    ]
