"""What material lies on: a worn conveyor belt, or a bed of sand."""

import cv2
import numpy as np

from estimators.simulation.noise import blend, blobs, fractal, log_uniform, ramp
from estimators.values.arrays import Floats


def worn_belt(
    rng: np.random.Generator, shape: tuple[int, int], rubber: Floats, dust: Floats, wear: float
) -> Floats:
    """The colours of an empty belt that runs down the image. `wear` goes from 0 to 1."""
    streaks = fractal(rng, shape, log_uniform(rng, 4, 60), 0.85, stretch=log_uniform(rng, 8, 80))
    mottle = fractal(rng, shape, log_uniform(rng, 8, 200), rng.uniform(0.5, 1))
    tone = np.exp(wear * (rng.uniform(0, 0.25) * streaks + rng.uniform(0, 0.2) * mottle))
    colour = rubber.astype(np.float32) * tone[..., None]
    stains = fractal(
        rng, shape, log_uniform(rng, 12, 160), rng.uniform(0.55, 0.9), log_uniform(rng, 1, 5)
    )
    stained = ramp(stains, rng.uniform(0, 1.8), log_uniform(rng, 0.3, 3))
    grit = ramp(blobs(rng, shape, rng.uniform(1, 2.5)) + 0.6 * mottle, rng.uniform(1.3, 3.5), 0.6)
    share = wear * np.maximum(rng.uniform(0, 0.7) * stained, rng.uniform(0.2, 0.9) * grit)
    return blend(colour, dust.astype(np.float32), share)


def sand_bed(
    rng: np.random.Generator, shape: tuple[int, int], tone: Floats
) -> tuple[Floats, Floats]:
    """The colours and the relief, in pixels, of lumpy and pitted fines."""
    grain_px = log_uniform(rng, 1, 4)
    grains = blobs(rng, shape, grain_px)
    coarseness = np.exp(0.45 * blobs(rng, shape, log_uniform(rng, 40, 200)))
    patches = fractal(rng, shape, log_uniform(rng, 15, 150), rng.uniform(0.6, 0.95))
    shade = log_uniform(rng, 0.03, 0.25) * grains * coarseness + rng.uniform(0.02, 0.16) * patches
    tint = sum(
        blobs(rng, shape, size_px)[..., None] * rng.normal(0, 0.013, 3).astype(np.float32)
        for size_px in (2 * grain_px, 20, 90)
    )
    lump_px = log_uniform(rng, 16, 120)
    lumps = fractal(rng, shape, lump_px, rng.uniform(0.45, 0.68))
    pits = ramp(fractal(rng, shape, lump_px / 2, 0.55), rng.uniform(1.2, 3), 0.8)
    relief = lump_px * (rng.uniform(0.02, 0.16) * lumps - rng.uniform(0, 0.4) * pits)
    relief += rng.uniform(0, 0.2) * grain_px * grains * coarseness
    return tone.astype(np.float32) * np.exp(shade[..., None] + tint), relief


def cake(
    rng: np.random.Generator, colour: Floats, relief: Floats, mud: float
) -> tuple[Floats, Floats]:
    """A sand bed with less grain, and with the crusts, ledges and hollows of dried mud."""
    colour = colour + mud * (cv2.GaussianBlur(colour, (0, 0), 6) - colour)
    relief = relief + mud * (cv2.GaussianBlur(relief, (0, 0), 1.5) - relief)
    crusts = fractal(rng, relief.shape, log_uniform(rng, 12, 90), rng.uniform(0.55, 0.8))
    hollows = ramp(crusts, rng.uniform(0.3, 1.6), log_uniform(rng, 0.15, 1.2))
    shade = rng.uniform(0, 0.3) - rng.uniform(0.1, 0.8) * hollows - rng.uniform(0, 0.1) * crusts
    return colour * np.exp(shade)[..., None], relief - rng.uniform(0, 6) * hollows


def rail(rng: np.random.Generator, shape: tuple[int, int]) -> tuple[slice, Floats]:
    """The columns that a side rail covers, and its colours there."""
    width = int(shape[1] * rng.uniform(0.04, 0.2))
    profile = blobs(rng, (shape[0], width), log_uniform(rng, 3, 40), stretch=500)
    metal = log_uniform(rng, 0.08, 0.8) * np.exp(rng.normal(0, 0.12, 3)).astype(np.float32)
    colour = metal * np.exp(rng.uniform(0.05, 0.6) * profile)[..., None]
    for row in range(int(rng.integers(80)), shape[0], int(rng.integers(60, 600))):
        cv2.line(colour, (0, row), (int(width * 0.3), row), (0.05, 0.05, 0.05), 2)
    return (slice(0, width) if rng.random() < 0.5 else slice(-width, None)), colour


def even_sand(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """The colours of levelled sand: all grain, and hardly any relief."""
    tone = rng.uniform(0.35, 0.8) * np.array([1.1, 1.0, 0.75]) ** rng.uniform(0.2, 1.5)
    grains = log_uniform(rng, 0.07, 0.3) * fractal(rng, shape, log_uniform(rng, 1, 4), 1.0)
    patches = rng.uniform(0, 0.08) * fractal(rng, shape, log_uniform(rng, 20, 200), 0.8)
    return tone.astype(np.float32) * np.exp(grains + patches)[..., None]
