"""Empty conveyors with everything on them that is no stone: splices, stains, scratches, frames."""

import cv2
import numpy as np

from estimators.simulation.belt import DUST_TINT, rail, worn_belt
from estimators.simulation.noise import blend, blobs, fractal, log_uniform, ramp
from estimators.simulation.optics import photograph
from estimators.values.arrays import Floats, Image


def empty_conveyor(rng: np.random.Generator, side_px: int) -> Image:
    """Draw an empty belt that runs down the image."""
    shape = (side_px, side_px)
    is_coloured = rng.random() < 0.2
    tint = 0.3 if is_coloured else 0.04
    rubber = log_uniform(rng, 0.06, 0.65) * np.exp(rng.normal(0, tint, 3))
    dust = rng.uniform(0.3, 0.8) * DUST_TINT ** rng.uniform(-0.3, 2)
    scene = worn_belt(rng, shape, rubber, dust, wear=rng.uniform(0.1, 1))
    trough = blobs(rng, shape, log_uniform(rng, 30, 400), stretch=log_uniform(rng, 3, 100))
    scene *= np.exp(rng.uniform(0, 0.45) * trough)[..., None]
    for add_marks, chance in (
        (_with_splice, 0.4),
        (_with_stains, 0.6),
        (_with_scratches, 0.4),
        (_with_flecks, 0.35),
    ):
        if rng.random() < chance:
            scene = add_marks(rng, scene)
    rails = rng.choice([0, 0, 1, 2])
    for _ in range(rails):
        side_rail = rail(rng, shape)
        scene[:, side_rail.columns] = side_rail.colour
    if rng.random() < 0.4:
        motion_px = int(log_uniform(rng, 3, 40))
        scene = cv2.blur(scene, (1, motion_px))
    return photograph(
        rng, scene, blur_px=log_uniform(rng, 0.5, 2.5), noise=log_uniform(rng, 0.002, 0.02)
    )


def _with_splice(rng: np.random.Generator, scene: Floats) -> Floats:
    """Add bands across the belt: a joint, a patch, or the shadow of a beam."""
    side = len(scene)
    bands = np.zeros((side, side), np.float32)
    row = rng.uniform(0, side)
    slant = rng.normal(0, 0.08) * side
    for _ in range(rng.integers(1, 4)):
        thickness = int(log_uniform(rng, 3, 90))
        shade = rng.normal(-0.2, 0.35)
        cv2.line(bands, (-50, int(row)), (side + 50, int(row + slant)), (shade,), thickness)
        row += thickness * rng.uniform(0.8, 2.5)
    soft_bands = cv2.GaussianBlur(bands, (0, 0), log_uniform(rng, 0.7, 6))
    return scene * np.exp(soft_bands)[..., None]


def _with_stains(rng: np.random.Generator, scene: Floats) -> Floats:
    """Add puddles, oil and paint: they have edges, but no relief and no shadow."""
    shape = (scene.shape[0], scene.shape[1])
    for _ in range(rng.integers(1, 4)):
        size_px = log_uniform(rng, 8, 120)
        field = fractal(rng, shape, size_px, rng.uniform(0.4, 0.8), log_uniform(rng, 0.7, 4))
        field += 0.7 * blobs(rng, shape, 200)
        share = ramp(field, rng.uniform(1.2, 2.6), log_uniform(rng, 0.15, 1.5))
        change = np.exp(rng.normal(0, 0.6) + rng.normal(0, 0.12, 3)).astype(np.float32)
        scene = blend(scene, scene * change, share)
    return scene


def _with_flecks(rng: np.random.Generator, scene: Floats) -> Floats:
    """Add a patch of worn paint or dried splashes."""
    shape = (scene.shape[0], scene.shape[1])
    size_px = log_uniform(rng, 4, 22)
    specks = fractal(rng, shape, size_px, 0.6, log_uniform(rng, 0.6, 2.5))
    patch = ramp(blobs(rng, shape, rng.uniform(60, 160)), 0.8, 0.6)
    share = patch * ramp(specks, rng.uniform(0.4, 1.4), rng.uniform(0.5, 1.5))
    paint = rng.uniform(1.15, 1.9) * np.array([1.07, 1.0, 0.75]) ** rng.uniform(-0.3, 1.5)
    return blend(scene, scene * paint.astype(np.float32), share)


def _with_scratches(rng: np.random.Generator, scene: Floats) -> Floats:
    side = len(scene)
    marks = np.zeros((side, side), np.float32)
    for _ in range(rng.integers(2, 30)):
        start = rng.uniform(0, side, 2)
        # They run mostly along the belt.
        end = start + rng.normal(0, [8, 90])
        shade = rng.normal(0.2, 0.4)
        thickness = int(rng.integers(1, 4))
        cv2.line(marks, start.astype(int).tolist(), end.astype(int).tolist(), (shade,), thickness)
    return scene * np.exp(marks)[..., None]
