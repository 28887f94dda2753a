"""The two distributions that crushing and blasting are described by, fitted to a curve.

Each is a straight line on its own axes. Points are weighted by how far a step on those axes
moves the percentage, so the fit is close to least squares in percent passing.
"""

from dataclasses import dataclass

import numpy as np

from estimators.sieving.curve import Curve
from estimators.values.arrays import Floats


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
    """None unless three sieves lie on the curve's slope."""
    sizes, shares, sloping = _points(curve)
    if len(set(p := shares[sloping])) < 3:
        return None
    retained = -np.log(1 - p)
    (slope,), (root,) = _lines(np.log(sizes[sloping])[None], np.log(retained), (1 - p) * retained)
    fitted = 1 - np.exp(-np.exp(np.minimum(slope * (np.log(sizes) - root), 50)))
    rmse = float(100 * np.sqrt(np.mean((fitted - shares) ** 2)))
    return RosinRammler(float(np.exp(root)), float(slope), rmse) if abs(root) < 20 else None


def swebrec(curve: Curve) -> Swebrec | None:
    """None unless four sieves lie on the curve's slope."""
    sizes, shares, sloping = _points(curve)
    if len(set(p := shares[sloping])) < 4:
        return None
    tops = sizes[sloping][-1] * np.exp(np.geomspace(0.01, 5, 250))[:, None]
    x = np.log(np.maximum(np.log(tops / sizes), 1e-9))
    slopes, roots = _lines(x[:, sloping], np.log(1 / p - 1), p * (1 - p))
    fitted = 1 / (1 + np.exp(np.minimum(slopes[:, None] * (x - roots[:, None]), 50)))
    errors = 100 * np.sqrt(np.mean((fitted - shares) ** 2, axis=1))
    best = errors.argmin()
    x50_mm = tops[best, 0] * np.exp(-np.exp(min(roots[best], 5)))
    return Swebrec(float(x50_mm), float(tops[best, 0]), float(slopes[best]), float(errors[best]))


def _points(curve: Curve) -> tuple[Floats, Floats, Floats]:
    shares = np.array(curve.passing_pct) / 100
    return np.array(curve.sieves_mm), shares, (shares > 0.001) & (shares < 0.999)


def _lines(xs: Floats, y: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """For each row of `xs`, the weighted line's slope and where it crosses zero."""
    weights = scales**2 / (scales**2).sum()
    centres = xs @ weights
    away = xs - centres[:, None]
    slopes = np.maximum((away * y) @ weights / (away**2 @ weights), 1e-9)
    return slopes, centres - y @ weights / slopes
