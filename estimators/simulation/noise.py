"""Random fields and draws that the simulated scenes are made from."""

import cv2
import numpy as np

from estimators.values.arrays import Floats


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blobs(
    rng: np.random.Generator, shape: tuple[int, ...], size_px: float, stretch: float = 1.0
) -> Floats:
    """Smooth noise of about unit variance, with features `size_px` wide and `stretch` as tall."""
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
    """Noise with detail at every size up to `largest_px`, each octave `falloff` as strong."""
    sizes = largest_px / 2.0 ** np.arange(int(np.log2(max(largest_px, 1))) + 1)
    weights = falloff ** np.arange(len(sizes))
    weights /= np.linalg.norm(weights)
    field = np.zeros(shape[:2], np.float32)
    for size_px, weight in zip(sizes, weights, strict=True):
        field += float(weight) * blobs(rng, shape, size_px, stretch)
    return field


def ramp(field: Floats, start: float, width: float) -> Floats:
    """0 below `start`, 1 above `start + width`: turns noise into patches."""
    return np.clip((field - start) / width, 0, 1)


def blend(under: Floats, over: Floats, share: Floats) -> Floats:
    return under + (over - under) * share[..., None]
