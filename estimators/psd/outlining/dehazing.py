"""Giving a hazy region its shadows back. Without them the networks take the gaps for fines."""

import cv2
import numpy as np

from estimators.imaging.screening import grey_lattice, quantiles
from estimators.values.arrays import Image

HAZY_FROM = 0.35
"""The darkest grey over the brightest. Photos of loaded belts have less."""
USUAL_BLACK_SHARE = 0.05
MOST_GAIN = 4


def is_hazy(region: Image) -> bool:
    darkest, brightest = _grey_range(region)
    return darkest > HAZY_FROM * brightest


def dehazed(region: Image) -> Image:
    """Stretch the greys down towards black. The brightest stay as they are."""
    darkest, brightest = _grey_range(region)
    gain = min((1 - USUAL_BLACK_SHARE) * brightest / max(brightest - darkest, 1), MOST_GAIN)
    levels = brightest + gain * (np.arange(256) - brightest)
    return cv2.LUT(region, np.clip(np.rint(levels), 0, 255).astype(np.uint8))


def _grey_range(region: Image) -> list[int]:
    return quantiles(grey_lattice(region), (0.005, 0.995))
