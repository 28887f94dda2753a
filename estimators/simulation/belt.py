"""What material lies on: a worn conveyor belt, or a bed of sand."""

from typing import NamedTuple

import cv2
import numpy as np

from estimators.simulation.noise import blend, blobs, fractal, log_uniform, ramp
from estimators.values.arrays import Floats

DUST_TINT = np.array([1.07, 1.0, 0.8])
SAND_TINT = np.array([1.1, 1.0, 0.75])
"""Factors on red, green and blue. A power of them makes a grey more or less yellow."""


class SandBed(NamedTuple):
    colour: Floats
    relief_px: Floats
    """(height, width): how far the surface lies above its mean."""


class Rail(NamedTuple):
    columns: slice
    """Those of the image that it covers."""
    colour: Floats
    """(height, its width, 3)."""


def worn_belt(
    rng: np.random.Generator, shape: tuple[int, int], rubber: Floats, dust: Floats, wear: float
) -> Floats:
    """Draw the colours of an empty belt that runs down the image.

    `rubber` and `dust` are (3,) colours, and `wear` goes from 0 to 1.
    """
    streaks = fractal(rng, shape, log_uniform(rng, 4, 60), 0.85, stretch=log_uniform(rng, 8, 80))
    mottle = fractal(rng, shape, log_uniform(rng, 8, 200), falloff=rng.uniform(0.5, 1))
    shade = rng.uniform(0, 0.25) * streaks + rng.uniform(0, 0.2) * mottle
    colour = rubber.astype(np.float32) * np.exp(wear * shade)[..., None]

    stain_field = fractal(
        rng,
        shape,
        largest_px=log_uniform(rng, 12, 160),
        falloff=rng.uniform(0.55, 0.9),
        stretch=log_uniform(rng, 1, 5),
    )
    stains = ramp(stain_field, start=rng.uniform(0, 1.8), width=log_uniform(rng, 0.3, 3))
    grit_field = blobs(rng, shape, rng.uniform(1, 2.5)) + 0.6 * mottle
    grit = ramp(grit_field, start=rng.uniform(1.3, 3.5), width=0.6)
    dust_share = wear * np.maximum(rng.uniform(0, 0.7) * stains, rng.uniform(0.2, 0.9) * grit)
    return blend(colour, dust.astype(np.float32), dust_share)


def sand_bed(rng: np.random.Generator, shape: tuple[int, int], rgb: Floats) -> SandBed:
    """Draw lumpy and pitted fines of about this (3,) colour."""
    grain_px = log_uniform(rng, 1, 4)
    grains = blobs(rng, shape, grain_px)
    coarseness = np.exp(0.45 * blobs(rng, shape, log_uniform(rng, 40, 200)))
    patches = fractal(rng, shape, log_uniform(rng, 15, 150), falloff=rng.uniform(0.6, 0.95))
    shade = log_uniform(rng, 0.03, 0.25) * grains * coarseness + rng.uniform(0.02, 0.16) * patches
    tint: Floats = np.zeros((*shape, 3), np.float32)
    for size_px in (2 * grain_px, 20, 90):
        tint += blobs(rng, shape, size_px)[..., None] * rng.normal(0, 0.013, 3).astype(np.float32)
    colour = rgb.astype(np.float32) * np.exp(shade[..., None] + tint)

    lump_px = log_uniform(rng, 16, 120)
    lumps = fractal(rng, shape, lump_px, falloff=rng.uniform(0.45, 0.68))
    pits = ramp(fractal(rng, shape, lump_px / 2, 0.55), start=rng.uniform(1.2, 3), width=0.8)
    relief_px = lump_px * (rng.uniform(0.02, 0.16) * lumps - rng.uniform(0, 0.4) * pits)
    relief_px += rng.uniform(0, 0.2) * grain_px * grains * coarseness
    return SandBed(colour, relief_px)


def caked(rng: np.random.Generator, bed: SandBed, mud: float) -> SandBed:
    """Give a sand bed less grain, and the crusts, ledges and hollows of dried mud."""
    colour = bed.colour + mud * (cv2.GaussianBlur(bed.colour, (0, 0), 6) - bed.colour)
    relief_px = bed.relief_px + mud * (cv2.GaussianBlur(bed.relief_px, (0, 0), 1.5) - bed.relief_px)
    crusts = fractal(rng, relief_px.shape, log_uniform(rng, 12, 90), rng.uniform(0.55, 0.8))
    hollows = ramp(crusts, start=rng.uniform(0.3, 1.6), width=log_uniform(rng, 0.15, 1.2))
    shade = rng.uniform(0, 0.3) - rng.uniform(0.1, 0.8) * hollows - rng.uniform(0, 0.1) * crusts
    hollow_depth_px = rng.uniform(0, 6)
    return SandBed(colour * np.exp(shade)[..., None], relief_px - hollow_depth_px * hollows)


def rail(rng: np.random.Generator, shape: tuple[int, int]) -> Rail:
    """Draw a metal rail with dark joints, along the left or the right side."""
    height = shape[0]
    width = int(shape[1] * rng.uniform(0.04, 0.2))
    profile = blobs(rng, (height, width), log_uniform(rng, 3, 40), stretch=500)
    metal = log_uniform(rng, 0.08, 0.8) * np.exp(rng.normal(0, 0.12, 3)).astype(np.float32)
    colour = metal * np.exp(rng.uniform(0.05, 0.6) * profile)[..., None]
    first_joint = int(rng.integers(80))
    joint_spacing = int(rng.integers(60, 600))
    for row in range(first_joint, height, joint_spacing):
        cv2.line(colour, (0, row), (int(width * 0.3), row), (0.05, 0.05, 0.05), 2)
    if rng.random() < 0.5:
        return Rail(slice(0, width), colour)
    return Rail(slice(-width, None), colour)


def even_sand(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """Draw the colours of levelled sand: all grain, and hardly any relief."""
    rgb = rng.uniform(0.35, 0.8) * SAND_TINT ** rng.uniform(0.2, 1.5)
    grains = log_uniform(rng, 0.07, 0.3) * fractal(rng, shape, log_uniform(rng, 1, 4), 1.0)
    patches = rng.uniform(0, 0.08) * fractal(rng, shape, log_uniform(rng, 20, 200), 0.8)
    return rgb.astype(np.float32) * np.exp(grains + patches)[..., None]
