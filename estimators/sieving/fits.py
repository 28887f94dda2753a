"""The two distributions that crushing and blasting are described by, fitted to a curve.

Each is a straight line on its own axes. Points are weighted by how far a step on those axes
moves the percentage, so the fit is close to least squares in percent passing.
"""

from dataclasses import dataclass

import numpy as np

from estimators.sieving.curve import Curve
from estimators.values.arrays import Floats

SLOPE_SHARES = (0.001, 0.999)
"""A sieve lies on the curve's slope if the share that passes it is between these."""
LARGEST_EXPONENT = 50
"""Exponents are held below this, so that a very steep line does not overflow."""
LARGEST_LOG_SIZE = 20
"""A nearly flat curve gives a Rosin-Rammler size beyond e to this power, which means nothing."""
MAX_SIZE_FACTORS = np.exp(np.geomspace(0.01, 5, 250))
"""The candidates for Swebrec's largest size, over the coarsest sieve on the slope."""


@dataclass(frozen=True)
class RosinRammler:
    """passing = 1 - exp(-(x / size_mm) ^ uniformity)"""

    size_mm: float
    uniformity: float
    rmse_pct: float


@dataclass(frozen=True)
class Swebrec:
    """passing = 1 / (1 + (ln(max_mm / x) / ln(max_mm / x50_mm)) ^ undulation)"""

    x50_mm: float
    max_mm: float
    undulation: float
    rmse_pct: float


def rosin_rammler(curve: Curve) -> RosinRammler | None:
    """Fit Rosin-Rammler, or give None unless three sieves lie on the curve's slope."""
    shares = np.array(curve.passing_pct) / 100
    on_slope = _is_on_slope(shares)
    passing = shares[on_slope]
    if len(set(passing)) < 3:
        return None

    # The line is ln(-ln(1 - passing)) over ln(size).
    log_sizes = np.log(np.array(curve.sieves_mm))
    exponents = -np.log(1 - passing)
    lines = _fit_lines(log_sizes[on_slope][None], np.log(exponents), (1 - passing) * exponents)
    uniformity = lines.slopes[0]
    log_size = lines.roots[0]
    if not abs(log_size) < LARGEST_LOG_SIZE:
        return None

    on_line = np.minimum(uniformity * (log_sizes - log_size), LARGEST_EXPONENT)
    fitted = 1 - np.exp(-np.exp(on_line))
    return RosinRammler(
        size_mm=float(np.exp(log_size)),
        uniformity=float(uniformity),
        rmse_pct=float(_rmse_pct(fitted, shares)),
    )


def swebrec(curve: Curve) -> Swebrec | None:
    """Fit Swebrec, or give None unless four sieves lie on the curve's slope."""
    shares = np.array(curve.passing_pct) / 100
    on_slope = _is_on_slope(shares)
    passing = shares[on_slope]
    if len(set(passing)) < 4:
        return None

    # For a given largest size, the line is ln(1 / passing - 1) over ln(ln(largest / size)).
    # So each candidate for the largest size gets a line, and the closest line wins.
    sizes_mm = np.array(curve.sieves_mm)
    candidates_mm = sizes_mm[on_slope][-1] * MAX_SIZE_FACTORS
    log_ratios = np.log(candidates_mm[:, None] / sizes_mm)
    x = np.log(np.maximum(log_ratios, 1e-9))
    lines = _fit_lines(x[:, on_slope], np.log(1 / passing - 1), passing * (1 - passing))
    on_lines = np.minimum(lines.slopes[:, None] * (x - lines.roots[:, None]), LARGEST_EXPONENT)
    errors_pct = _rmse_pct(1 / (1 + np.exp(on_lines)), shares)

    best = errors_pct.argmin()
    # The root goes through exp twice. A larger one would make the median size zero.
    root = min(lines.roots[best], 5)
    return Swebrec(
        x50_mm=float(candidates_mm[best] * np.exp(-np.exp(root))),
        max_mm=float(candidates_mm[best]),
        undulation=float(lines.slopes[best]),
        rmse_pct=float(errors_pct[best]),
    )


def _is_on_slope(shares: Floats) -> Floats:
    low, high = SLOPE_SHARES
    return (shares > low) & (shares < high)


def _rmse_pct(fitted_shares: Floats, shares: Floats) -> Floats:
    """Take the root mean square error along the last axis, in percentage points."""
    return 100 * np.sqrt(np.mean((fitted_shares - shares) ** 2, axis=-1))


@dataclass(frozen=True)
class _RisingLines:
    slopes: Floats
    roots: Floats
    """Where each line crosses zero."""


def _fit_lines(xs: Floats, y: Floats, scales: Floats) -> _RisingLines:
    """Fit a rising line to the (points,) `y` over each row of the (lines, points) `xs`.

    Each point's error counts times its entry in `scales`.
    """
    weights = scales**2 / (scales**2).sum()
    centres = xs @ weights
    centred = xs - centres[:, None]
    slopes = (centred * y) @ weights / (centred**2 @ weights)
    slopes = np.maximum(slopes, 1e-9)
    return _RisingLines(slopes, roots=centres - y @ weights / slopes)
