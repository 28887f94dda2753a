"""Sums over the spots of the material, each described by its shade, its relief and its colour.

The sums of many smooth functions of that description let a linear model give every kind of spot
its own mass (a mean embedding in random Fourier features).
"""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from estimators.values.arrays import Floats, Image

SPOT_SPACING_PX = 3
RELIEF_SIGMAS_PX = (1, 2, 4)
TRAITS = 5
"""A spot has a shade, a relief at each of three sizes, and a colourfulness."""
WAVES = 64

AREA = 0
TRAIT_SUMS = slice(1, 1 + TRAITS)
"""Where these two stand among the `texture_sums`."""


def texture_sums(material: Image, light: Floats, colourfulness: Floats) -> Floats:
    """Sum over the spots. The arguments are (height, width); `material` is 1 on the pieces.

    Gives (85,), each sum over the number of spots that the whole region has: the material's area,
    its 5 traits, their 15 products, and 64 waves.
    """
    material = cv2.morphologyEx(material, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    traits = _spot_traits(material, light, colourfulness)
    products = (traits.T @ traits)[np.triu_indices(TRAITS)]
    sums = [len(traits), *traits.sum(axis=0), *products, *_wave_sums(traits)]
    return np.array(sums, np.float32) / _at_spots(material).size


def _at_spots(plane: Floats) -> Floats:
    return plane[::SPOT_SPACING_PX, ::SPOT_SPACING_PX]


def _spot_traits(material: Image, light: Floats, colourfulness: Floats) -> Floats:
    """Describe each spot on the material, as (spots, `TRAITS`)."""
    # Only the inside of a piece counts, so that its edge against the belt is no relief.
    inside = cv2.erode(material, np.ones((5, 5), np.uint8)).astype(np.float32)
    odd_side_px = int(np.sqrt(light.size) / 16) | 1
    window = (odd_side_px, odd_side_px)
    inside_share = _at_spots(cv2.blur(inside, window))
    rows, columns = np.nonzero((_at_spots(material) > 0) & (inside_share > 0.02))
    spots = SPOT_SPACING_PX * (rows * light.shape[1] + columns)
    inside_share = inside_share[rows, columns]

    def mean_around_spots(plane: Floats) -> Floats:
        return cv2.blur(plane * inside, window).take(spots) / inside_share

    ever_softer = [light]
    light_inside = light * inside
    for sigma_px in RELIEF_SIGMAS_PX:
        blurred_light = cv2.GaussianBlur(light_inside, (0, 0), sigma_px)
        blurred_inside = cv2.GaussianBlur(inside, (0, 0), sigma_px)
        ever_softer.append(blurred_light / (blurred_inside + 1e-6))

    shade = mean_around_spots(light) + 8
    logs = [np.log(shade)]
    for sharper, softer in pairwise(ever_softer):
        relief = mean_around_spots(cv2.absdiff(sharper, softer)) / shade
        logs.append(np.log(relief + 0.003))
    # These offsets and scales bring each trait to about 0, give or take 1.
    scaled_logs = (np.transpose(logs) + np.array([-4.7, 4, 4, 4])) / 0.6
    scaled_colourfulness = mean_around_spots(colourfulness) / 20 - 0.7
    return np.column_stack([scaled_logs, scaled_colourfulness])


def _wave_sums(traits: Floats) -> Floats:
    """Sum `WAVES` fixed, random cosines of the (spots, `TRAITS`) over the spots."""
    frequencies, phases = _waves()
    angles = traits.astype(np.float32) @ frequencies
    angles += phases
    return np.cos(angles, out=angles).sum(axis=0)


@cache
def _waves() -> tuple[Floats, Floats]:
    """Give the (`TRAITS`, `WAVES`) frequencies, and the (`WAVES`,) phases."""
    # RandomState, whose stream numpy never changes: stored features must keep their meaning.
    rng = np.random.RandomState(0)
    frequencies = rng.normal(0, 0.5, (TRAITS, WAVES))
    phases = rng.uniform(0, 6.28, WAVES)
    return frequencies.astype(np.float32), phases.astype(np.float32)
