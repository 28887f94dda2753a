"""The colour of the sound metal in a cut face, leaving out scratches, speckles, glare, tarnish."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.arrays import Floats, Image

WORKING_SIDE_PX = 160
LEAST_MARK = 0.04
"""A scratch or speckle differs from the metal around it by at least this share of its light."""
LEAST_TARNISH = 0.012
"""Tarnish shifts the log of red over green, or of blue over green, by at least this."""


@dataclass(frozen=True)
class Face:
    rgb: Floats
    defects: Image
    """True where the face was left out, at a reduced size."""


def examine_face(region: Image) -> Face:
    shrink = WORKING_SIDE_PX / np.sqrt(region.shape[0] * region.shape[1])
    if shrink < 1:
        size = [max(round(side * shrink), 4) for side in region.shape[1::-1]]
        region = cv2.resize(region, size, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(region, cv2.COLOR_RGB2GRAY)
    marked = _marks(grey) | (region.max(axis=2) >= 254)
    marked = cv2.dilate(marked.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    defects = marked if marked.all() else marked | _tarnish(region, ~marked)
    sound = None if defects.all() else (~defects).astype(np.uint8)
    return Face(np.array(cv2.mean(region, sound)[:3]), defects)


def _marks(grey: Image) -> Image:
    around = cv2.medianBlur(grey, 31).astype(np.float32)
    level = float(np.median(around))
    departure = np.abs(grey - around)
    # Saw marks cover the whole face, so they raise the bar instead of counting as defects.
    bar = max(5 * float(np.median(departure)), LEAST_MARK * level, 3)
    return (departure > bar) | (np.abs(around - level) > 0.3 * level)


def _tarnish(region: Image, unmarked: Image) -> Image:
    weights = unmarked.astype(np.float32)
    smooth = cv2.blur(region * weights[..., None], (7, 7)) + 1e-3
    light = smooth[..., 1] / (cv2.blur(weights, (7, 7)) + 1e-3)
    tints = np.log(smooth[..., ::2] / smooth[..., 1:2])
    # Tarnish darkens, so the brightest part shows the metal's tint even if most is tarnished.
    bright = tints[unmarked & (light >= np.quantile(light[unmarked], 0.6))]
    metal = np.median(bright, axis=0)
    bar = np.maximum(5 * np.median(np.abs(bright - metal), axis=0), LEAST_TARNISH)
    tarnished = (np.abs(tints - metal) > bar).any(axis=2).astype(np.uint8)
    tarnished = cv2.morphologyEx(tarnished, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    return cv2.dilate(tarnished, np.ones((9, 9), np.uint8)) > 0
