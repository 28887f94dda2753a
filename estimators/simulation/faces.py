"""Sawn faces of brass and copper in a light cabinet, beside a grey card."""

import cv2
import numpy as np

from estimators.imaging.camera import Box
from estimators.simulation.noise import blend, blobs, ramp
from estimators.simulation.optics import photograph
from estimators.values.arrays import Image

SHAPE = (240, 360)
FACE = Box(60, 50, 140, 140)
CARD = Box(275, 85, 60, 70)
DEFECTS = ("scratch", "speckle", "tarnish", "glare")

# sRGB under D65, computed from the optical constants that Querry measured (1985, CC0).
COPPER_PCT = (70, 85, 90, 100)
SRGB = np.array(
    [[244.6, 228.3, 173.9], [244.9, 219.8, 173.4], [250.8, 219.7, 181.3], [251.7, 204.9, 179.2]]
)


def cut_face(
    rng: np.random.Generator,
    copper_pct: float,
    defect: str | None = None,
    lamp: tuple[float, float, float] = (1.0, 1.0, 1.0),
) -> Image:
    """`lamp` scales red, green and blue, on the face and the card alike."""
    colour = np.array([np.interp(copper_pct, COPPER_PCT, channel) for channel in SRGB.T]) / 255
    # Tin, lead and iron, which the lab does not report here, shift the colour a little.
    colour *= 0.75 * np.exp(rng.normal(0, 0.001, 3))
    turn = cv2.getRotationMatrix2D((180, 180), rng.uniform(0, 180), 1)
    saw_marks = cv2.warpAffine(
        blobs(rng, (360, 360), 2, stretch=60), turn, SHAPE[::-1], borderMode=cv2.BORDER_REFLECT
    )
    metal = colour * (1 + 0.012 * saw_marks)[..., None]
    flaw = np.zeros(SHAPE, np.float32)
    spots = rng.integers((40, 30), (220, 210), (40, 2)).tolist()
    if defect == "scratch":
        for start, end in zip(spots[::2], spots[1::2], strict=True):
            cv2.line(flaw, start, end, (0.8,))
    elif defect == "speckle":
        for spot in spots[:22]:
            cv2.circle(flaw, spot, int(rng.integers(3, 9)), (1,), -1)
    elif defect:
        cv2.circle(flaw, spots[0], int(rng.integers(25, 45)), (1,), -1)
        flaw = ramp(cv2.GaussianBlur(flaw, (0, 0), 6), 0.1, 0.8)
    marks = {"tarnish": colour * (0.9, 0.8, 0.72), "glare": np.full(3, 1.2)}
    metal = blend(metal, marks.get(defect or "", colour * (0.45, 0.35, 0.3)), flaw)
    disc = np.zeros(SHAPE, np.float32)
    cv2.circle(disc, (130, 120), 110, (1,), -1)
    scene = blend(np.full((*SHAPE, 3), 0.15), metal, disc)
    scene[75:165, 265:345] = 0.6
    return photograph(rng, scene * lamp)
