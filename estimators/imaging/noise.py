"""How much noise a picture has, and whether it is nothing else."""

import cv2
import numpy as np

from estimators.imaging.screening import grey_middle, quantiles
from estimators.values.arrays import Floats, Image

NOISY_FROM = 16
"""A deviation in grey levels. Less is a sensor's usual noise on something plain."""
MOST_NOISE = 24
"""Of `noise_level`. Glittering coal has 11."""
BANDS = 4
BAND_ROWS = 8
BAND_PX = 1024
MEDIAN_LAPLACIAN = 0.6745 * 20**0.5
"""The median size of the Laplacian of white noise whose deviation is 1."""
MOST_SKEW = 0.15
MOST_KURTOSIS = 0.2
"""Noise is Gaussian, with 0 for both. Grains have edges, and shadows between them."""
MOST_LARGE_PATCHES = 0.5
"""How much squares of 32 pixels vary, over those of 8. White noise has 0.25, and a belt 0.6."""
PATCH_PX = 512


def noise_level(image: Image) -> float:
    """Estimate the deviation of an RGB image's noise in grey levels. Fine grain counts too."""
    height, width = image.shape[:2]
    left = max(width - BAND_PX, 0) // 2
    tops = np.linspace(0, max(height - BAND_ROWS, 0), BANDS + 2, dtype=int)[1:-1]
    bands = np.vstack([image[top : top + BAND_ROWS, left : left + BAND_PX] for top in tops])
    laplacian = cv2.Laplacian(cv2.cvtColor(bands, cv2.COLOR_RGB2GRAY), cv2.CV_16S)
    return quantiles(cv2.convertScaleAbs(laplacian), (0.5,))[0] / MEDIAN_LAPLACIAN


def is_only_noise(image: Image, lattice: Image, least_deviation: float) -> bool:
    """Tell whether an RGB image is noise, however softened. `lattice` is its `grey_lattice`."""
    if min(image.shape[:2]) < 64:
        return False
    # The quickest tests come first, since few pictures get past them.
    if cv2.meanStdDev(lattice)[1].item() <= least_deviation:
        return False
    if abs(_moment(lattice[::2, ::2], 3)) > MOST_SKEW:
        return False
    grey = grey_middle(image, PATCH_PX).astype(np.float32)
    if _moment(grey[::4, 2:] - grey[::4, :-2], 4) - 3 > MOST_KURTOSIS:
        return False
    return _block_deviation(grey, 32) < MOST_LARGE_PATCHES * _block_deviation(grey, 8)


def _moment(values: Image | Floats, order: int) -> float:
    """Give the standardised moment of that order."""
    centred = values.astype(np.float32) - np.float32(values.mean())
    standard = centred / (centred.std() + np.float32(1e-6))
    return float(cv2.pow(standard, order).mean())


def _block_deviation(grey: Floats, side_px: int) -> float:
    rows = grey.shape[0] // side_px
    columns = grey.shape[1] // side_px
    whole_blocks = grey[: side_px * rows, : side_px * columns]
    return float(cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA).std())
