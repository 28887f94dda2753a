"""Sawn faces of brass and copper in a light cabinet, beside a grey card."""

import cv2
import numpy as np

from estimators.imaging.camera import Box
from estimators.simulation.noise import blend, blobs, ramp
from estimators.simulation.optics import photograph
from estimators.values.arrays import Floats, Image

SHAPE = (240, 360)
FACE = Box(60, 50, 140, 140)
CARD = Box(275, 85, 60, 70)
DISC_CENTRE = (130, 120)
DISC_RADIUS_PX = 110
WHOLE_CARD = Box(265, 75, 80, 90)
"""`FACE` and `CARD` are the regions to measure, which lie well inside the disc and the card."""
DEFECTS = ("scratch", "speckle", "tarnish", "glare")

# sRGB under D65, computed from the optical constants that Querry measured (1985, CC0).
COPPER_PCT = (70, 85, 90, 100)
SRGB = np.array(
    [[244.6, 228.3, 173.9], [244.9, 219.8, 173.4], [250.8, 219.7, 181.3], [251.7, 204.9, 179.2]]
)

# No measurement stands behind the brass below 70 % Cu. It is a mixture of two phases by the lever
# rule: beta appears from about 36 % of zinc, and is all there is at about 45 %.
ALPHA_DOWN_TO_PCT = 64
BETA_ALONE_PCT = 55
BETA_LOOKS_LIKE_PCT = 85
"""Beta is taken to be as golden as this alpha brass. So the colour turns back below 64 % Cu."""
GAMMA = 2.2
CASTING_SCATTER_PCT = 0.3
"""Cooling, lead, tin and aluminium change the share of beta as this much copper would. Assumed."""

TARNISH_GAINS = np.array([0.99, 0.96, 0.95])
"""A thin, even film of oxide, which takes more green and blue than red. Assumed."""


def metal_srgb(copper_pct: float) -> Floats:
    """Give the (3,) colour of copper with the rest zinc, from 0 to 255."""
    if copper_pct >= COPPER_PCT[0]:
        return np.array([np.interp(copper_pct, COPPER_PCT, channel) for channel in SRGB.T])
    per_point = (SRGB[1] - SRGB[0]) / (COPPER_PCT[1] - COPPER_PCT[0])
    alpha = SRGB[0] + per_point * (max(copper_pct, ALPHA_DOWN_TO_PCT) - COPPER_PCT[0])
    beta = metal_srgb(BETA_LOOKS_LIKE_PCT)
    beta_share = np.interp(copper_pct, (BETA_ALONE_PCT, ALPHA_DOWN_TO_PCT), (1, 0))
    # The grains are finer than a pixel, so their light adds up.
    light = (1 - beta_share) * alpha**GAMMA + beta_share * beta**GAMMA
    return np.asarray(light ** (1 / GAMMA))


def cut_face(
    rng: np.random.Generator,
    copper_pct: float,
    defect: str | None = None,
    lamp: tuple[float, float, float] = (1.0, 1.0, 1.0),
    *,
    tarnish: float = 0.0,
    card_blue_loss: float = 0.0,
    casting_scatter_pct: float = CASTING_SCATTER_PCT,
) -> Image:
    """Draw a face, with one of `DEFECTS` or none.

    `lamp` scales red, green and blue, on the face and the card alike. `tarnish` counts films of
    `TARNISH_GAINS` on the whole face. An ageing card loses the share `card_blue_loss` of its blue.
    """
    apparent_pct = copper_pct
    if copper_pct < ALPHA_DOWN_TO_PCT:
        apparent_pct += rng.normal(0, casting_scatter_pct)
    rgb = metal_srgb(apparent_pct) / 255 * TARNISH_GAINS**tarnish
    # Tin, lead and iron, which the lab does not report here, shift the colour a little.
    rgb *= 0.75 * np.exp(rng.normal(0, 0.001, 3))
    metal = rgb * (1 + 0.012 * _saw_marks(rng))[..., None]
    metal = blend(metal, _defect_colour(defect, rgb), _defect_mask(rng, defect))

    disc = np.zeros(SHAPE, np.float32)
    cv2.circle(disc, DISC_CENTRE, DISC_RADIUS_PX, (1,), cv2.FILLED)
    cabinet = np.full((*SHAPE, 3), 0.15)
    scene = blend(cabinet, metal, disc)
    scene[WHOLE_CARD.slices] = 0.6 * np.array([1, 1, 1 - card_blue_loss])
    return photograph(rng, scene * lamp)


def _saw_marks(rng: np.random.Generator) -> Floats:
    """Draw a field of fine, parallel lines at any angle."""
    height, width = SHAPE
    rotation = cv2.getRotationMatrix2D((width / 2, width / 2), rng.uniform(0, 180), 1)
    lines = blobs(rng, (width, width), 2, stretch=60)
    return cv2.warpAffine(lines, rotation, (width, height), borderMode=cv2.BORDER_REFLECT)


def _defect_mask(rng: np.random.Generator, defect: str | None) -> Floats:
    """Draw how far the defect covers each pixel, from 0 to 1."""
    mask = np.zeros(SHAPE, np.float32)
    points = rng.integers((40, 30), (220, 210), (40, 2)).tolist()
    if defect == "scratch":
        for start, end in zip(points[::2], points[1::2], strict=True):
            cv2.line(mask, start, end, (0.8,))
    elif defect == "speckle":
        for point in points[:22]:
            cv2.circle(mask, point, int(rng.integers(3, 9)), (1,), cv2.FILLED)
    elif defect:
        cv2.circle(mask, points[0], int(rng.integers(25, 45)), (1,), cv2.FILLED)
        return ramp(cv2.GaussianBlur(mask, (0, 0), 6), start=0.1, width=0.8)
    return mask


def _defect_colour(defect: str | None, metal_rgb: Floats) -> Floats:
    if defect == "glare":
        return np.full(3, 1.2)
    if defect == "tarnish":
        return metal_rgb * (0.9, 0.8, 0.72)
    return metal_rgb * (0.45, 0.35, 0.3)
