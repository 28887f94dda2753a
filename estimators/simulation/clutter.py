"""Pictures that show no material: rooms of a sort, and a sensor's noise."""

import cv2
import numpy as np

from estimators.simulation.noise import blend, blobs, fractal, log_uniform
from estimators.simulation.optics import photograph
from estimators.values.arrays import Floats, Image


def room(rng: np.random.Generator, side_px: int) -> Image:
    """Draw panels, shelves, tiles and lettering, seen in perspective."""
    shape = (side_px, side_px)
    scene = _surface(rng, shape)
    sizes_px = rng.lognormal(np.log(side_px / 6), 0.8, rng.integers(10, 40))
    # The largest come first, so that the small ones stay in view.
    for size_px in np.sort(sizes_px)[::-1]:
        mask = _furniture(rng, side_px, size_px)
        shadow = np.roll(cv2.blur(mask, (15, 15)), 6, axis=0)
        scene *= 1 - rng.uniform(0, 0.5) * shadow[..., None]
        scene = blend(scene, _surface(rng, shape), mask)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * side_px
    corners_in_view = (0.7 * corners + side_px * rng.uniform(0, 0.3, (4, 2))).astype(np.float32)
    perspective = cv2.getPerspectiveTransform(corners_in_view, corners)
    scene = cv2.warpPerspective(scene, perspective, shape)
    return photograph(rng, scene, blur_px=rng.uniform(0.5, 1.5))


def _surface(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """Draw the colours of a plain surface, which sometimes has a grain."""
    colour = rng.uniform(0.08, 0.95) * np.exp(rng.normal(0, log_uniform(rng, 0.03, 0.5), 3))
    shade = 0.15 * blobs(rng, shape, 300)
    if rng.random() < 0.3:
        shade += 0.1 * fractal(rng, shape, 8, stretch=log_uniform(rng, 1, 30))
    return colour.astype(np.float32) * np.exp(shade)[..., None]


def _furniture(rng: np.random.Generator, side_px: int, size_px: float) -> Floats:
    """Draw the mask of some lettering, an ellipse, a grid of tiles, a panel or a frame."""
    mask = np.zeros((side_px, side_px), np.uint8)
    left, top = rng.integers(-side_px // 8, side_px, 2).tolist()
    width, height = (size_px * np.exp(rng.normal(0, 0.6, 2)) + 2).astype(int).tolist()
    kind = rng.random()
    if kind < 0.15:
        letters = "".join(chr(code) for code in rng.integers(ord("0"), ord("z") + 1, 9))
        cv2.putText(mask, letters, (left, top), cv2.FONT_HERSHEY_SIMPLEX, size_px / 80, (1,), 2)
    elif kind < 0.25:
        cv2.ellipse(mask, (left, top), (width // 2, height // 2), 0, 0, 360, (1,), cv2.FILLED)
    elif kind < 0.5:
        across, down = rng.integers(1, 9, 2).tolist()
        tile_width = width // 3
        tile_height = height // 3
        for column, row in np.ndindex(across, down):
            x = left + column * (tile_width + 3)
            y = top + row * (tile_height + 3)
            cv2.rectangle(mask, (x, y, tile_width, tile_height), (1,), cv2.FILLED)
    else:
        thickness = int(rng.choice([cv2.FILLED, cv2.FILLED, cv2.FILLED, 4]))
        cv2.rectangle(mask, (left, top, width, height), (1,), thickness)
    return mask.astype(np.float32)


def static(rng: np.random.Generator, side_px: int) -> Image:
    """Draw what a broken sensor or cable gives, in colour: blurred grey noise looks like sand."""
    noise = rng.uniform(-128, 128, (side_px, side_px, 3))
    if rng.random() < 0.5:
        noise = rng.normal(0, rng.uniform(35, 90), noise.shape)
    return np.clip(rng.uniform(100, 156) + noise, 0, 255).astype(np.uint8)
