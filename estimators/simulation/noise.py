"""Random fields and draws that the simulated scenes are made from."""

import cv2
import numpy as np

from estimators.values.arrays import Floats


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a number between the two, with each doubling as likely as any other."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blobs(
    rng: np.random.Generator, shape: tuple[int, ...], size_px: float, stretch: float = 1.0
) -> Floats:
    """Draw a smooth field of about unit variance: blobs `size_px` wide and `stretch` as tall."""
    height, width = shape[:2]
    cells = (int(height / (size_px * stretch)) + 3, int(width / size_px) + 3)
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def fractal(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    largest_px: float,
    falloff: float = 0.65,
    stretch: float = 1.0,
) -> Floats:
    """Draw detail at every size up to `largest_px`, each octave `falloff` as strong."""
    octaves = np.arange(int(np.log2(max(largest_px, 1))) + 1)
    sizes_px = largest_px / 2.0**octaves
    weights = falloff**octaves
    weights /= np.linalg.norm(weights)
    field = np.zeros(shape[:2], np.float32)
    for size_px, weight in zip(sizes_px, weights, strict=True):
        field += float(weight) * blobs(rng, shape, size_px, stretch)
    return field


def ramp(field: Floats, start: float, width: float) -> Floats:
    """Turn noise into patches: 0 below `start`, and 1 above `start + width`."""
    return np.clip((field - start) / width, 0, 1)


def blend(under: Floats, over: Floats, share: Floats) -> Floats:
    """Lay one colour or map of colours over another, by a (height, width) share from 0 to 1."""
    return under + (over - under) * share[..., None]
