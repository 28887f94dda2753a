"""How well a camera agrees with the lab, in the terms of a method comparison."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from estimators.values.arrays import Floats

MIN_PAIRS = 3


@dataclass(frozen=True)
class Agreement:
    """Differences are camera minus lab."""

    count: int
    bias: float
    bias_interval: tuple[float, float]
    """95 % confidence."""
    deviation: float
    limits: tuple[float, float]
    """Bland and Altman's limits of agreement, which hold 95 % of the differences."""
    rmse: float
    nmae: float | None
    deming: tuple[float, float] | None
    """Slope and intercept of camera on lab, for equally noisy methods."""
    lab_range: tuple[float, float]


def agreement(camera: Floats, lab: Floats) -> Agreement:
    count, differences = len(lab), camera - lab
    bias, deviation = float(differences.mean()), float(differences.std(ddof=1))
    margin = float(stdtrit(count - 1, 0.975) * deviation / np.sqrt(count))
    return Agreement(
        count=count,
        bias=bias,
        bias_interval=(bias - margin, bias + margin),
        deviation=deviation,
        limits=(bias - 1.96 * deviation, bias + 1.96 * deviation),
        rmse=float(np.sqrt(np.mean(differences**2))),
        nmae=float(np.abs(differences).mean() / lab.mean()) if lab.mean() else None,
        deming=_deming(camera, lab),
        lab_range=(float(lab.min()), float(lab.max())),
    )


def _deming(camera: Floats, lab: Floats) -> tuple[float, float] | None:
    x, y = lab - lab.mean(), camera - camera.mean()
    xx, xy, yy = x @ x, x @ y, y @ y
    if abs(xy) < 1e-12:
        return None
    slope = (yy - xx + np.hypot(yy - xx, 2 * xy)) / (2 * xy)
    return float(slope), float(camera.mean() - slope * lab.mean())
