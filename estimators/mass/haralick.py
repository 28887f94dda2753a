"""Haralick's thirteen texture features (1973), averaged over four directions at distance 1.

The values are those of mahotas, which the mass paper used. Its Table 4 differs from that library
in two places: it prints 1 + |i - j| under the inverse difference moment, where Haralick and
mahotas have 1 + (i - j)^2; and it takes the difference variance over grey differences, where
mahotas takes it over their probabilities.
"""

import numpy as np
from numba import njit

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
BAND_ROWS = 64


def haralick(grey: Image) -> Floats:
    """Measure the (13,) `NAMES` of a grey image."""
    levels = int(grey.max()) + 1
    by_direction = [
        _features(counts, levels) for counts in cooccurrences(np.ascontiguousarray(grey))
    ]
    return np.asarray(np.mean(by_direction, axis=0))


@njit(cache=True, nogil=True)
def cooccurrences(grey: Image) -> Integers:
    """Count each pair of neighbouring grey values in each of `DIRECTIONS`, as (4, 256, 256)."""
    counts = np.zeros((4, 256 * 256), np.uint32)
    rows, columns = grey.shape
    # One direction at a time over a band of rows keeps one table hot in the cache.
    for top in range(0, rows, BAND_ROWS):
        for direction, (down, right) in enumerate(DIRECTIONS):
            table = counts[direction]
            start = max(-right, 0)
            stop = columns - max(right, 0)
            for y in range(top, min(top + BAND_ROWS, rows - down)):
                pixels = grey[y, start:stop]
                neighbours = grey[y + down, start + right : stop + right]
                for x in range(len(pixels)):
                    table[np.uint16(pixels[x] * 256 + neighbours[x])] += 1
    return counts.reshape(4, 256, 256)


@njit(cache=True, nogil=True)
def _distributions(counts: Integers, levels: int) -> tuple[Floats, Floats, Floats, float, float]:
    """Make (256, 256) counts symmetric, and sum them up.

    Gives the distributions of i, of i + j and of |i - j|, and then the energy and the entropy.
    """
    total = 2.0 * counts.sum()
    marginal = np.zeros(levels)
    sums = np.zeros(2 * levels)
    differences = np.zeros(levels)
    energy = 0.0
    entropy = 0.0
    for i in range(levels):
        for j in range(i + 1):
            pairs = counts[i, j] + counts[j, i]
            if pairs == 0:
                continue
            p = pairs / total
            # Off the diagonal, the cell stands for its mirror image too.
            cells = 1 if i == j else 2
            marginal[i] += cells * p / 2
            marginal[j] += cells * p / 2
            sums[i + j] += cells * p
            differences[i - j] += cells * p
            energy += cells * p * p
            entropy -= cells * p * np.log2(p)
    return marginal, sums, differences, energy, entropy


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
