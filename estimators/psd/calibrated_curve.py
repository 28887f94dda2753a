"""A surface's calibrated curve and its interval, on any sieves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estimators.psd.bypass import SHARE_ERROR, Bypass
from estimators.psd.calibration import Calibration, as_percent, lowered_to_rise, raised_to_rise
from estimators.psd.features import picture_in
from estimators.psd.surface import Surface
from estimators.psd.usual_picture import Doubt
from estimators.values.answers import Interval
from estimators.values.arrays import Floats

LEAST_JUDGED_SHARE = 0.2
"""With less of the load going through a calibration, it need not look like the samples."""


@dataclass(frozen=True)
class CalibratedCurve:
    passing_pct: Floats
    interval: tuple[Interval, ...] | None
    """None if the calibration had too few samples for one."""


def calibrated_curve(
    calibration: Calibration, surface: Surface, sieves_mm: Sequence[float]
) -> CalibratedCurve:
    """Take out what goes round the calibration, calibrate the rest, and put the two together.

    Raises `Refusal` for a surface that is unlike the calibration's samples.
    """
    calibration.check_camera(surface)
    usual_picture = calibration.usual_picture
    if usual_picture:
        surface = usual_picture.without_haze(surface)
    bypass = Bypass.divide(surface, calibration.usual, sieves_mm)
    doubt = Doubt()
    if bypass.rest_share > LEAST_JUDGED_SHARE:
        if usual_picture:
            doubt = usual_picture.doubt_about(picture_in(surface.frames))
        calibration.check_material(bypass.rest)
    rest = calibration.predict(bypass.rest)

    def whole_load_pct(rest_pct: Floats, coarser: float = 1.0) -> Floats:
        rest_pct = _on_other_sieves(sieves_mm, calibration.sieves_mm, rest_pct, bypass.rest)
        return bypass.added_to(rest_pct, coarser)

    passing_pct = whole_load_pct(as_percent(rest.angles))
    if calibration.half_widths is None:
        return CalibratedCurve(passing_pct, interval=None)

    half_widths = max(rest.novelty, doubt.widening) * calibration.half_widths
    rest_low_pct = lowered_to_rise(as_percent(rest.angles - half_widths))
    rest_high_pct = raised_to_rise(as_percent(rest.angles + half_widths))
    low_pct = np.minimum(whole_load_pct(rest_low_pct, coarser=SHARE_ERROR), passing_pct)
    high_pct = np.maximum(whole_load_pct(rest_high_pct, coarser=1 / SHARE_ERROR), passing_pct)
    if doubt.magnification > 1:
        gain_pct = _gain_if_magnified(surface, sieves_mm, doubt.magnification)
        high_pct = raised_to_rise(np.minimum(high_pct + gain_pct, 100))
    interval = tuple(zip(low_pct.tolist(), high_pct.tolist(), strict=True))
    return CalibratedCurve(passing_pct, interval)


def _gain_if_magnified(surface: Surface, sieves_mm: Sequence[float], factor: float) -> Floats:
    """Give the points that would pass each sieve besides, if the stones look that much too big."""
    seeming_mm = [factor * sieve_mm for sieve_mm in sieves_mm]
    return surface.passing_pct(seeming_mm) - surface.passing_pct(sieves_mm)


def _on_other_sieves(
    wanted_mm: Sequence[float], lab_mm: Sequence[float], lab_pct: Floats, surface: Surface
) -> Floats:
    """Carry a curve over from the lab's sieves to the wanted ones.

    Between the lab's sieves it is interpolated. What the coarsest retains is divided as the camera
    sees it.
    """
    passing_pct = np.interp(np.log(wanted_mm), np.log(lab_mm), lab_pct)
    is_beyond = np.array(wanted_mm) > lab_mm[-1]
    if not is_beyond.any() or not surface.rules.extends_sieves:
        return passing_pct
    seen_retained_pct = 100 - surface.passing_pct([*wanted_mm, lab_mm[-1]])
    on_coarsest_pct = max(seen_retained_pct[-1], 1e-6)
    still_retained = seen_retained_pct[:-1] / on_coarsest_pct
    beyond_pct = 100 - (100 - lab_pct[-1]) * still_retained
    return np.where(is_beyond, beyond_pct, passing_pct)
