"""The published method: a defect screen, the colour vector angle, and LSSVR.

Zhang, Ge, Yuan, Song and Ye, "Rapid vision-based system for secondary copper content estimation",
Trans. Nonferrous Met. Soc. China 24 (2014); the sections cited are its own.
"""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from estimators.errors import Refusal
from estimators.values.arrays import Floats, Image

MAX_LUMINANCE_DEVIATION = 25.0  # section 3.2
MAX_EDGE_PCT = 25.0
STRONG_EDGE = 0.43  # section 5.2, as a share of the steepest gradient
LEAST_STEEPEST = 40.0
"""A flawless face's steepest gradient is only noise, which must not set the bar for an edge."""
TO_UV = np.array([[-0.299, -0.587, 0.886], [0.701, -0.587, -0.114]]) * [[0.492], [0.877]]
"""From RGB to the vectorscope's axes, 0.492 (B - Y) and 0.877 (R - Y)."""


def screen(region: Image) -> tuple[float, float]:
    """The standard deviation of the luminance, and the percentage of Canny edge pixels."""
    luminance = cv2.cvtColor(region, cv2.COLOR_RGB2Lab)[..., 0].astype(np.float32)
    smooth = cv2.GaussianBlur(luminance, (0, 0), np.sqrt(2))
    dx, dy = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    gain = 10_000 / max(float(cv2.magnitude(dx, dy).max()), LEAST_STEEPEST)
    steps = (dx * gain).astype(np.int16), (dy * gain).astype(np.int16)
    edges = cv2.Canny(*steps, 0, STRONG_EDGE * 10_000, L2gradient=True)
    return float(luminance.std()), float(100 * np.count_nonzero(edges) / edges.size)


def check_screen(luminance_deviation: float, edge_pct: float) -> None:
    if luminance_deviation >= MAX_LUMINANCE_DEVIATION:
        raise Refusal("speckled face, or a region that reaches beyond it: cut the sample again")
    if edge_pct >= MAX_EDGE_PCT:
        raise Refusal("scratched face: cut the sample again")


def colour_angle(rgb: Floats, viewpoint: Floats | None = None, facing: float = 180) -> Floats:
    """In degrees, within half a turn of `facing`. A `viewpoint` gives the transformed angle."""
    u, v = (rgb @ TO_UV.T - (0 if viewpoint is None else viewpoint)).T
    return (np.degrees(np.arctan2(v, u)) - facing + 180) % 360 + facing - 180


def fit_viewpoint(rgb: Floats, y: Floats) -> tuple[Floats, float]:
    """The viewpoint whose angle tells contents apart best, and its direction to the colours.

    The paper found its offsets by trial (section 3.3). So does this, on the training faces.
    """
    uv = rgb @ TO_UV.T
    centre = uv.mean(axis=0)
    reach = max(float(np.linalg.norm(uv - centre, axis=1).max()), 1e-3)
    trials = [np.zeros(2)] + [
        centre + distance * reach * np.array([np.cos(turn), np.sin(turn)])
        for distance, turn in product((2, 4, 8), np.linspace(0, 2 * np.pi, 24, endpoint=False))
    ]

    def facing(viewpoint: Floats) -> float:
        return float(np.degrees(np.arctan2(*(centre - viewpoint)[::-1])))

    def misfit(viewpoint: Floats) -> float:
        angles = colour_angle(rgb, viewpoint, facing(viewpoint))
        powers = np.vander((angles - angles.mean()) / (angles.std() or 1), min(len(y) // 2, 4))
        basis = np.linalg.qr(powers).Q
        left_out = (basis @ (basis.T @ y) - y) / np.maximum(1 - (basis**2).sum(axis=1), 1e-6)
        return float(left_out @ left_out)

    # The best of many trials is partly luck, so it must beat the plain angle by a margin.
    best = min(trials, key=misfit)
    best = best if misfit(best) < 0.6 * misfit(trials[0]) else trials[0]
    return best, facing(best)


def hue(rgb: Floats) -> Floats:
    """The hue of the HSI model, in degrees from red; the metals lie between 0 and 60."""
    red, green, blue = rgb.T
    return np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue))


def fit_hue_logarithm(rgb: Floats, y: Floats) -> Callable[[Floats], Floats]:
    """The model that the paper compares with: content = -t ln((hue - x0) / A).

    For a given x0 that is a straight line, so least squares is a search over x0 alone.
    """
    hues = hue(rgb)
    gaps = (np.ptp(hues) + 1e-9) * np.geomspace(0.02, 100, 80)

    def terms(values: Floats, x0: float) -> Floats:
        side = np.sign(hues[0] - x0)
        return np.vander(np.log(np.maximum(side * (values - x0), gaps[0])), 2)

    fits = {
        x0: np.linalg.lstsq(terms(hues, x0), y)[0]
        for x0 in (*hues.min() - gaps, *hues.max() + gaps)
    }
    best = min(fits, key=lambda x0: float(((terms(hues, x0) @ fits[x0] - y) ** 2).sum()))
    return lambda new: terms(hue(new), best) @ fits[best]
