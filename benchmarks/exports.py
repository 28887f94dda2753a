"""How truly other tools' outlines arrive: polygons' areas, and crowds told from single stones."""

from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import find_objects

from benchmarks.timing import report
from estimators.files.exports.crowds import is_one_stone
from estimators.files.exports.shapes import Patch, Polygons
from estimators.files.geometry import ImageSize
from estimators.psd.outlining.learning.public_sets import mask_of, outlined_photos
from estimators.psd.outlining.scoring import LEAST_AREA_PX
from estimators.values.arrays import Labels

SETS = ("blasted_rock", "cdw_belt", "ore_belt", "pebbles", "plant_ore", "tunnel_muck")
PHOTOS_A_SET = 20
CROWDS_A_PHOTO = 3
STONES_A_CROWD = 10


def run(data: Path, scratch: Path) -> None:
    rng = np.random.default_rng(0)
    for diameter_px in (5, 10, 20, 50):
        report(f"area of polygons of {diameter_px} px", _area_errors(rng, diameter_px))
    for name in SETS:
        # The other half of the photos served to choose the limits.
        photos = outlined_photos(data / "real" / name)[1::2]
        masks = [mask_of(photo) for photo in photos[:: max(len(photos) // PHOTOS_A_SET, 1)]]
        stones = [is_one_stone(stone) for mask in masks for stone in _stones(mask)]
        crowds = [is_one_stone(crowd) for mask in masks for crowd in _crowds(rng, mask)]
        report(f"{name}: stones taken for crowds", f"{stones.count(False)} of {len(stones)}")
        report(f"{name}: crowds taken for stones", f"{crowds.count(True)} of {len(crowds)}")


def _area_errors(rng: np.random.Generator, diameter_px: int) -> str:
    true_px = 0.0
    painted_px = 0
    by_opencv_px = 0
    for _ in range(500):
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False) + rng.uniform(0, np.pi)
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        corners = rng.uniform(29, 31, 2) + diameter_px / 2 * directions
        true_px += cv2.contourArea(corners.astype(np.float32))
        painted_px += Polygons([corners]).patch(ImageSize(60, 60)).area_px
        rounded = (corners - 0.5).round().astype(np.int32)
        by_opencv_px += int(cv2.fillPoly(np.zeros((60, 60), np.uint8), [rounded], (1,)).sum())
    return f"{painted_px / true_px - 1:+.2%}; by OpenCV's fill {by_opencv_px / true_px - 1:+.0%}"


def _stones(mask: Labels) -> list[Patch]:
    boxes = enumerate(find_objects(mask), 1)
    stones = [Patch(0, 0, mask[box] == label) for label, box in boxes if box]
    return [stone for stone in stones if stone.area_px >= LEAST_AREA_PX]


def _crowds(rng: np.random.Generator, mask: Labels) -> list[Patch]:
    """Join the stones that lie nearest to some random ones."""
    boxes = {label: box for label, box in enumerate(find_objects(mask), 1) if box}
    if len(boxes) < STONES_A_CROWD:
        return []
    centres = np.array([[(side.start + side.stop) / 2 for side in box] for box in boxes.values()])
    crowds = []
    for centre in rng.choice(centres, CROWDS_A_PHOTO):
        nearest = np.argsort(np.linalg.norm(centres - centre, axis=1))[:STONES_A_CROWD]
        crowds.append(Patch(0, 0, np.isin(mask, np.array(list(boxes))[nearest])))
    return crowds
