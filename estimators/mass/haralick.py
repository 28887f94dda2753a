"""Haralick's thirteen texture features (1973), averaged over four directions at distance 1.

The values are those of mahotas, which the mass paper used. Its Table 4 differs from that library
in two places: it prints 1 + |i - j| under the inverse difference moment, where Haralick and
mahotas have 1 + (i - j)^2; and it takes the difference variance over grey differences, where
mahotas takes it over their probabilities.
"""

import cv2
import numpy as np

from estimators.values.arrays import Floats, Image, Integers

NAMES = (
    "energy",
    "contrast",
    "correlation",
    "variance",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_correlation_1",
    "information_correlation_2",
)
DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))
"""Steps down and to the right, from a pixel to its neighbour."""
BAND_PIXELS = 2**22
"""OpenCV gives its counts in single precision, which is exact for this many."""


def haralick(grey: Image) -> Floats:
    """Measure the (13,) `NAMES` of a grey image."""
    levels = int(grey.max()) + 1
    by_direction = [
        _features(counts, levels) for counts in cooccurrences(np.ascontiguousarray(grey))
    ]
    return np.asarray(np.mean(by_direction, axis=0))


def cooccurrences(grey: Image) -> Integers:
    """Count each pair of neighbouring grey values in each of `DIRECTIONS`, as (4, 256, 256)."""
    counts = np.zeros((len(DIRECTIONS), 256, 256), np.uint32)
    rows, columns = grey.shape
    band_rows = max(BAND_PIXELS // columns, 1)
    for direction, (down, right) in enumerate(DIRECTIONS):
        pixels = grey[: rows - down, max(-right, 0) : columns - max(right, 0)]
        neighbours = grey[down:, max(right, 0) : columns - max(-right, 0)]
        if pixels.size == 0:
            continue
        for top in range(0, len(pixels), band_rows):
            band = slice(top, top + band_rows)
            planes = [pixels[band], neighbours[band]]
            table = cv2.calcHist(planes, [0, 1], None, [256, 256], [0, 256] * 2)
            counts[direction] += table.astype(np.uint32)
    return counts


def _distributions(counts: Integers, levels: int) -> tuple[Floats, Floats, Floats, float, float]:
    """Make (256, 256) counts symmetric, and sum them up.

    Gives the distributions of i, of i + j and of |i - j|, and then the energy and the entropy.
    """
    signed = counts.view(np.int32)  # OpenCV turns these faster than numpy does.
    both_ways = signed + cv2.transpose(signed)
    cells = np.flatnonzero(both_ways > 0)
    i = cells >> 8
    j = cells & 255
    pairs = both_ways.take(cells)
    p = pairs / pairs.sum()
    marginal = np.bincount(i, p, minlength=levels)
    sums = np.bincount(i + j, p, minlength=2 * levels)
    differences = np.bincount(np.abs(i - j), p, minlength=levels)
    return marginal, sums, differences, float(p @ p), _entropy(p)


def _features(counts: Integers, levels: int) -> list[float]:
    """Work out the `NAMES` from one direction's (256, 256) counts."""
    marginal, sums, differences, energy, entropy = _distributions(counts, levels)
    greys = np.arange(len(marginal))
    grey_sums = np.arange(len(sums))
    mean = greys @ marginal
    variance = (greys - mean) ** 2 @ marginal
    contrast = greys**2 @ differences
    marginal_entropy = _entropy(marginal)
    # Haralick's HXY1 and HXY2 both reduce to the sum of the two marginal entropies.
    mutual_information = max(2 * marginal_entropy - entropy, 0)

    # A flat image has neither variance nor entropy to divide by.
    correlation = 1.0
    if variance > 1e-12:
        correlation = 1 - contrast / (2 * variance)
    information_correlation = 0.0
    if marginal_entropy > 1e-12:
        information_correlation = -mutual_information / marginal_entropy

    features = {
        "energy": energy,
        "contrast": contrast,
        "correlation": correlation,
        "variance": variance,
        "inverse_difference_moment": (differences / (1 + greys**2)).sum(),
        "sum_average": 2 * mean,
        "sum_variance": (grey_sums - 2 * mean) ** 2 @ sums,
        "sum_entropy": _entropy(sums),
        "entropy": entropy,
        "difference_variance": differences.var(),
        "difference_entropy": _entropy(differences),
        "information_correlation_1": information_correlation,
        "information_correlation_2": np.sqrt(1 - np.exp(-2 * mutual_information)),
    }
    return [float(features[name]) for name in NAMES]


def _entropy(shares: Floats) -> float:
    positive = shares[shares > 0]
    return float(-positive @ np.log2(positive))
