"""Frames of round stones with perfect outlines, and calibrations that have learnt from them."""

from functools import cache

import cv2
import numpy as np

from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.training import train
from estimators.psd.cells import Cells, Cover
from estimators.psd.estimator import ESTIMATOR, measure
from estimators.psd.model import UNCALIBRATED
from estimators.sieving.curve import Curve

SIDE_PX = 480
LAB_SIEVES = (4, 8, 16, 31.5, 63)


def picture_of(labels, stone_grey=200, ground_grey=60):
    grey = np.where(labels, stone_grey, ground_grey).astype(np.uint8)
    return np.dstack([grey] * 3)


def drawn(diameters_px, ground=Cover.BELT, lump_px=0):
    """Measure round stones in a grid on the left, and a lump on the right, at 1 mm a pixel."""
    labels = np.zeros((SIDE_PX, 2 * SIDE_PX), np.int32)
    for index, diameter_px in enumerate(diameters_px):
        row, column = divmod(index, 8)
        centre = (30 + 60 * column, 30 + 60 * row)
        cv2.circle(labels, centre, diameter_px // 2, index + 1, -1)
    if lump_px:
        centre = (SIDE_PX * 3 // 2, SIDE_PX // 2)
        cv2.circle(labels, centre, lump_px // 2, len(diameters_px) + 1, -1)
    cover = np.where(labels, Cover.OUTLINED, ground).astype(np.uint8)
    return measure(picture_of(labels), Setup(mm_per_px=1), Cells(labels, (1, 1), cover))


def stones(seed, largest_px=50):
    """Choose the diameters for a full grid."""
    return np.random.default_rng(seed).integers(12, largest_px, 64).tolist()


def answer_for(*frames, model=UNCALIBRATED):
    return model.estimate(frames).as_answer()


@cache
def calibration(lab_sieves=LAB_SIEVES, largest_px=50, lumpy_samples=0):
    """Train on a lab that finds a fifth of fines, and misses the lumps that the camera sees."""
    examples = []
    for seed in range(12):
        frame = drawn(stones(seed, largest_px))
        seen_pct = UNCALIBRATED.on_sieves(lab_sieves).estimate([frame]).value
        lab_pct = np.round(20 + 0.8 * np.array(seen_pct), 1)
        curve = Curve(lab_sieves, tuple(lab_pct.tolist()))
        if seed < lumpy_samples:
            frame = drawn(stones(seed, largest_px), lump_px=200)
        examples.append(Example(str(seed), str(seed), [frame], curve))
    return train(ESTIMATOR, examples, Method()).model
