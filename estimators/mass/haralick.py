"""Haralick's thirteen texture features (1973), averaged over four directions at distance 1.

The values are those of mahotas, which the mass paper used. Its Table 4 differs from that library
in two places: it prints 1 + |i - j| under the inverse difference moment, where Haralick and
mahotas have 1 + (i - j)^2; and it takes the difference variance over grey differences, where
mahotas takes it over their probabilities.
"""

from typing import Any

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


def haralick(grey: Image) -> Floats:
    levels = int(grey.max()) + 1
    counts = cooccurrences(np.ascontiguousarray(grey))
    return np.asarray(np.mean([_features(*_sums(c, levels)) for c in counts], axis=0))


@njit(cache=True, nogil=True)
def cooccurrences(grey: Image) -> Integers:
    """Counts of each pair of grey values to the right, below right, below and below left."""
    counts = np.zeros((4, 256 * 256), np.uint32)
    rows, columns = grey.shape
    # One direction at a time over a band of rows keeps one table hot in the cache.
    for top in range(0, rows, 64):
        for direction, (down, right) in enumerate(((0, 1), (1, 1), (1, 0), (1, -1))):
            table = counts[direction]
            start, stop = max(-right, 0), columns - max(right, 0)
            for y in range(top, min(top + 64, rows - down)):
                here, there = grey[y, start:stop], grey[y + down, start + right : stop + right]
                for x in range(len(here)):
                    table[np.uint16(here[x] * 256 + there[x])] += 1
    return counts.reshape(4, 256, 256)


@njit(cache=True, nogil=True)
def _sums(counts: Integers, levels: int) -> tuple[Floats, Floats, Floats, float, float]:
    """Of the symmetric matrix: the distributions of i, i + j and |i - j|; energy; entropy."""
    total = 2.0 * counts.sum()
    marginal, sums, differences = np.zeros(levels), np.zeros(2 * levels), np.zeros(levels)
    energy, entropy = 0.0, 0.0
    for i in range(levels):
        for j in range(i + 1):
            both = counts[i, j] + counts[j, i]
            if both:
                p, cells = both / total, 1 if i == j else 2
                marginal[i] += cells * p / 2
                marginal[j] += cells * p / 2
                sums[i + j] += cells * p
                differences[i - j] += cells * p
                energy += cells * p * p
                entropy -= cells * p * np.log2(p)
    return marginal, sums, differences, energy, entropy


def _features(
    marginal: Floats, sums: Floats, differences: Floats, energy: float, entropy: float
) -> list[Any]:
    k, k2 = np.arange(len(marginal)), np.arange(len(sums))
    mean = k @ marginal
    variance, contrast = (k - mean) ** 2 @ marginal, k**2 @ differences
    marginal_entropy = _entropy(marginal)
    # Haralick's HXY1 and HXY2 both reduce to the sum of the two marginal entropies.
    shared = max(2 * marginal_entropy - entropy, 0)
    return [
        energy,
        contrast,
        1 - contrast / (2 * variance) if variance > 1e-12 else 1.0,
        variance,
        (differences / (1 + k**2)).sum(),
        2 * mean,
        (k2 - 2 * mean) ** 2 @ sums,
        _entropy(sums),
        entropy,
        differences.var(),
        _entropy(differences),
        -shared / marginal_entropy if marginal_entropy > 1e-12 else 0.0,
        np.sqrt(1 - np.exp(-2 * shared)),
    ]


def _entropy(p: Floats) -> float:
    return float(-p[p > 0] @ np.log2(p[p > 0]))
