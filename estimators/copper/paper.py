"""The published method: a defect screen, the colour vector angle, and LSSVR.

Zhang, Ge, Yuan, Song and Ye, "Rapid vision-based system for secondary copper content estimation",
Trans. Nonferrous Met. Soc. China 24 (2014); the sections cited are its own.
"""

from collections.abc import Callable

import cv2
import numpy as np

from estimators.errors import Refusal
from estimators.values.arrays import Floats, Image

MAX_LUMINANCE_DEVIATION = 25.0  # section 3.2
MAX_EDGE_PCT = 25.0
STRONG_EDGE = 0.43  # section 5.2, as a share of the steepest gradient
LEAST_STEEPEST = 40.0
"""A flawless face's steepest gradient is only noise, which must not set the bar for an edge."""
STEEPEST_AS_INTEGER = 10_000
"""Canny takes gradients as 16-bit integers, so they are scaled up to this."""
MOST_MISFIT_SHARE = 0.6
"""The best of many viewpoints is partly luck, so it must beat the plain angle by a margin."""
TO_UV = np.array([[-0.299, -0.587, 0.886], [0.701, -0.587, -0.114]]) * [[0.492], [0.877]]
"""From RGB to the vectorscope's axes, 0.492 (B - Y) and 0.877 (R - Y)."""


def screen(region: Image) -> tuple[float, float]:
    """Measure an RGB region's deviation of luminance, and its percentage of Canny edge pixels."""
    luminance = cv2.cvtColor(region, cv2.COLOR_RGB2Lab)[..., 0].astype(np.float32)
    smooth = cv2.GaussianBlur(luminance, (0, 0), np.sqrt(2))
    dx = cv2.Sobel(smooth, -1, 1, 0)
    dy = cv2.Sobel(smooth, -1, 0, 1)
    steepest = max(float(cv2.magnitude(dx, dy).max()), LEAST_STEEPEST)
    gain = STEEPEST_AS_INTEGER / steepest
    whole_dx = (dx * gain).astype(np.int16)
    whole_dy = (dy * gain).astype(np.int16)
    edges = cv2.Canny(whole_dx, whole_dy, 0, STRONG_EDGE * STEEPEST_AS_INTEGER, L2gradient=True)
    edge_pct = 100 * np.count_nonzero(edges) / edges.size
    return float(luminance.std()), float(edge_pct)


def check_screen(luminance_deviation: float, edge_pct: float) -> None:
    if luminance_deviation >= MAX_LUMINANCE_DEVIATION:
        raise Refusal("speckled face, or a region that reaches beyond it: cut the sample again")
    if edge_pct >= MAX_EDGE_PCT:
        raise Refusal("scratched face: cut the sample again")


def colour_angle(rgb: Floats, viewpoint: Floats | None = None, facing: float = 180) -> Floats:
    """Give the angle of each of (faces, 3) colours, in degrees within half a turn of `facing`.

    Seen from a `viewpoint` (u, v) other than grey, it is the paper's transformed angle.
    """
    uv = rgb @ TO_UV.T
    if viewpoint is not None:
        uv = uv - viewpoint
    u, v = uv.T
    degrees = np.degrees(np.arctan2(v, u))
    return (degrees - facing + 180) % 360 + facing - 180


def fit_viewpoint(
    rgb: Floats, contents: Floats, most_misfit_share: float = MOST_MISFIT_SHARE
) -> tuple[Floats, float]:
    """Find the viewpoint whose angle tells the contents of (faces, 3) colours apart best.

    Gives its (u, v), and its direction to the colours in degrees. The paper found its offsets by
    trial (section 3.3). So does this, on the training faces.
    """
    uv = rgb @ TO_UV.T
    centre = uv.mean(axis=0)
    radius = max(float(np.linalg.norm(uv - centre, axis=1).max()), 1e-3)
    grey = np.zeros(2)
    trials: list[Floats] = [grey]
    for radii in (2, 4, 8):
        for angle in np.linspace(0, 2 * np.pi, 24, endpoint=False):
            trials.append(centre + radii * radius * np.array([np.cos(angle), np.sin(angle)]))

    def facing(viewpoint: Floats) -> float:
        u, v = centre - viewpoint
        return float(np.degrees(np.arctan2(v, u)))

    def misfit(viewpoint: Floats) -> float:
        return _polynomial_misfit(colour_angle(rgb, viewpoint, facing(viewpoint)), contents)

    best = min(trials, key=misfit)
    if misfit(best) < most_misfit_share * misfit(grey):
        return best, facing(best)
    return grey, facing(grey)


def _polynomial_misfit(angles: Floats, contents: Floats) -> float:
    """Sum the squared leave-one-out errors of at most a cubic. Both arrays are (faces,)."""
    standard_angles = (angles - angles.mean()) / (angles.std() or 1)
    powers = np.vander(standard_angles, min(len(contents) // 2, 4))
    basis = np.linalg.qr(powers).Q
    residuals = basis @ (basis.T @ contents) - contents
    leverages = (basis**2).sum(axis=1)
    left_out_errors = residuals / np.maximum(1 - leverages, 1e-6)
    return float(left_out_errors @ left_out_errors)


def hue(rgb: Floats) -> Floats:
    """Give the HSI hue of (faces, 3) colours, in degrees from red. The metals have 0 to 60."""
    red, green, blue = rgb.T
    return np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue))


def fit_hue_logarithm(rgb: Floats, contents: Floats) -> Callable[[Floats], Floats]:
    """Fit the model that the paper compares with: content = -t ln((hue - x0) / A).

    For a given x0 that is a straight line, so least squares is a search over x0 alone. Gives a
    function from (faces, 3) colours to (faces,) contents.
    """
    hues = hue(rgb)
    gaps = (np.ptp(hues) + 1e-9) * np.geomspace(0.02, 100, 80)

    def terms(some_hues: Floats, x0: float) -> Floats:
        side = np.sign(hues[0] - x0)
        distances = np.maximum(side * (some_hues - x0), gaps[0])
        return np.vander(np.log(distances), 2)

    def line_for(x0: float) -> Floats:
        return np.linalg.lstsq(terms(hues, x0), contents)[0]

    def misfit(x0: float) -> float:
        errors = terms(hues, x0) @ line_for(x0) - contents
        return float((errors**2).sum())

    trials = np.concatenate([hues.min() - gaps, hues.max() + gaps])
    best_x0 = min(trials, key=misfit)
    line = line_for(best_x0)

    def predict(new_rgb: Floats) -> Floats:
        return terms(hue(new_rgb), best_x0) @ line

    return predict
