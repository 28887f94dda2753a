"""How well a camera agrees with the lab, in the terms of a method comparison."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimators.reports.error_figures import mae, rmse
from estimators.validation.student import NINETEEN_IN_TWENTY, deviations_holding
from estimators.values.arrays import Floats

MIN_PAIRS = 3
TEXTBOOK_DEVIATIONS = 1.96


class DemingLine(NamedTuple):
    """The regression of camera on lab, for equally noisy methods."""

    slope: float
    intercept: float


@dataclass(frozen=True)
class Agreement:
    """Statistics of the differences, which are camera minus lab."""

    count: int
    bias: float
    bias_interval: tuple[float, float]
    """95 % confidence."""
    deviation: float
    limits: tuple[float, float]
    """The limits of agreement: the next difference lies within them nineteen times in twenty."""
    textbook_limits: tuple[float, float]
    """Bland and Altman's bias +/- 1.96 s, which holds as many only if the samples are many."""
    rmse: float
    nmae: float | None
    """The mean absolute difference, as a share of the lab's mean."""
    deming: DemingLine | None
    lab_range: tuple[float, float]


def agreement(camera: Floats, lab: Floats) -> Agreement:
    """Compare two (samples,) arrays of one unit. It needs `MIN_PAIRS` samples."""
    count = len(lab)
    differences = camera - lab
    bias = float(differences.mean())
    deviation = float(differences.std(ddof=1))
    width = deviations_holding(NINETEEN_IN_TWENTY, count - 1)
    bias_margin = width * deviation / math.sqrt(count)
    # The next difference scatters about the true bias, from which this one is off as well.
    limit_margin = width * deviation * math.sqrt(1 + 1 / count)
    textbook_margin = TEXTBOOK_DEVIATIONS * deviation
    nmae = None
    if lab.mean():
        nmae = mae(differences) / float(lab.mean())
    return Agreement(
        count=count,
        bias=bias,
        bias_interval=(bias - bias_margin, bias + bias_margin),
        deviation=deviation,
        limits=(bias - limit_margin, bias + limit_margin),
        textbook_limits=(bias - textbook_margin, bias + textbook_margin),
        rmse=rmse(differences),
        nmae=nmae,
        deming=_deming(camera, lab),
        lab_range=(float(lab.min()), float(lab.max())),
    )


def _deming(camera: Floats, lab: Floats) -> DemingLine | None:
    """Fit the line, or give None if camera and lab do not vary together."""
    x = lab - lab.mean()
    y = camera - camera.mean()
    xx = x @ x
    xy = x @ y
    yy = y @ y
    if abs(xy) < 1e-12:
        return None
    slope = (yy - xx + np.hypot(yy - xx, 2 * xy)) / (2 * xy)
    return DemingLine(float(slope), float(camera.mean() - slope * lab.mean()))
