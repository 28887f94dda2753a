"""One grading curve for a period, in which several models or series of sieves may have served."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from beltlab.estimates.shares_and_shapes import mixed_shapes, mixed_shares
from beltlab.estimates.summaries import CoarseSieve, CurveSummary
from beltlab.estimates.tallies import SurfaceSums, series_of
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load_model
from estimators.errors import Refusal
from estimators.psd.model import CurveModel
from estimators.psd.networks import FIRST_NETWORK
from estimators.sieving.curve import Curve
from estimators.values.answers import Interval
from estimators.values.arrays import Floats
from estimators.values.results import Grading

Z_90 = 1.645
"""Nine tenths of a normal distribution lie within this many standard deviations."""
TINY_MM3 = 1e-30
"""Added to a volume, so that it can be divided by."""


class GradedPart(NamedTuple):
    """The frames of one model and series, and the curve that the model reads from their sums."""

    sums: SurfaceSums
    model: CurveModel
    grading: Grading


class _BySieve(NamedTuple):
    """Arrays of the shape (sieves,), with NaN where there is no value."""

    passing: Floats
    low: Floats
    high: Floats
    """Percent passing, and the ends of its interval."""
    inferred: Floats
    """Above 0 where the sieve is finer than the camera resolves."""
    frame_mean: Floats
    frame_mean_square: Floats
    """The means of the single frames' percent passing, and of its square, weighted by volume."""


def graded_parts(
    surfaces: Sequence[SurfaceSums], versions: dict[int, ModelVersion]
) -> list[GradedPart]:
    """Let each sum's own model read it, and leave out those that it refuses."""
    parts = []
    for sums in surfaces:
        if sums.version_id not in versions:
            versions[sums.version_id] = ModelVersion.objects.get(pk=sums.version_id)
        model = load_model(versions[sums.version_id])
        assert isinstance(model, CurveModel)
        try:
            grading = model.on_sieves(sums.sieves_mm).estimate([sums.features])
        except Refusal:
            continue
        parts.append(GradedPart(sums, model, grading))
    return parts


def mixed_curve(parts: Sequence[GradedPart]) -> CurveSummary | None:
    """Mix the parts' curves by volume, on the sieves of which they all know something."""
    if not parts:
        return None
    sieves_mm = np.array(_reported_sieves(parts))
    by_part = [_on_sieves(part, sieves_mm) for part in parts]
    # A row for each field of `_BySieve`, and a column for each sieve.
    averages: Floats = np.average(by_part, axis=0, weights=_volumes_mm3(parts))
    is_known = np.isfinite(_BySieve._make(averages).passing)
    if not is_known.any():
        return None
    mixed = _BySieve._make(averages[:, is_known])

    curve = Curve(tuple(sieves_mm[is_known].tolist()), tuple(mixed.passing.round(2).tolist()))
    interval = None
    if np.isfinite(mixed.low).all():
        interval = _intervals(mixed.low, mixed.high)
    variance_of_frames = np.maximum(mixed.frame_mean_square - mixed.frame_mean**2, 0)
    reach = Z_90 * np.sqrt(variance_of_frames)
    gradings = [part.grading for part in parts]
    shares = mixed_shares(gradings, [part.sums.features.frame_mm2 for part in parts])
    return CurveSummary(
        sieves_mm=list(curve.sieves_mm),
        value=list(curve.passing_pct),
        interval=interval,
        inferred=(mixed.inferred > 0).tolist(),
        spread=_intervals(mixed.passing - reach, mixed.passing + reach),
        particles=sum(part.grading.particles for part in parts),
        **curve.d_sizes(),
        loaded_pct=shares.loaded_pct if shares else None,
        outlined_pct=shares.outlined_pct if shares else None,
        fines_pct=shares.fines_pct if shares else None,
        unexplained_pct=shares.unexplained_pct if shares else None,
        shapes=mixed_shapes(gradings),
    )


def _volumes_mm3(parts: Sequence[GradedPart]) -> Floats:
    return np.array([part.sums.features.total_volume_mm3 for part in parts]) + TINY_MM3


def _main_series(parts: Sequence[GradedPart]) -> tuple[float, ...]:
    """Give the series of the part with the most material, without any extension."""
    largest_part = parts[int(_volumes_mm3(parts).argmax())]
    return series_of(largest_part.grading.sieves_mm)


def _reported_sieves(parts: Sequence[GradedPart]) -> tuple[float, ...]:
    """Give the main series, as far as any part has extended it."""
    series = _main_series(parts)
    of_each_part = [part.grading.sieves_mm for part in parts]
    of_that_series = [sieves_mm for sieves_mm in of_each_part if series_of(sieves_mm) == series]
    return max(of_that_series, key=len)


def coarse_sieves(
    parts: Sequence[GradedPart], limited_mm: Sequence[float]
) -> tuple[CoarseSieve, ...]:
    """Ask the models about the limited sieves above the series.

    Up there a curve is a few stones, so a line between two other sieves would say nothing.
    """
    if not parts:
        return ()
    coarsest_mm = _main_series(parts)[-1]
    sieves = []
    for sieve_mm in limited_mm:
        if sieve_mm > coarsest_mm and all(_sees(part, sieve_mm) for part in parts):
            sieves.append(_coarse_sieve(parts, sieve_mm))
    return tuple(sieves)


def _sees(part: GradedPart, sieve_mm: float) -> bool:
    """Tell whether the part's model measures what passes that sieve."""
    # A calibration of Beltlab 0.1 only assumes that all passes above the lab's sieves.
    return part.model.network != FIRST_NETWORK and part.model.knows(sieve_mm)


def _coarse_sieve(parts: Sequence[GradedPart], sieve_mm: float) -> CoarseSieve:
    values = []
    intervals = []
    for part in parts:
        grading = part.model.on_sieves([sieve_mm]).estimate([part.sums.features])
        assert grading.value
        values.append(grading.value[0])
        if grading.interval:
            intervals.append(grading.interval[0])
    volumes_mm3 = _volumes_mm3(parts)
    interval = None
    if len(intervals) == len(parts):
        low, high = np.average(intervals, axis=0, weights=volumes_mm3).round(2).tolist()
        interval = (low, high)
    passing_pct = round(float(np.average(values, weights=volumes_mm3)), 2)
    return CoarseSieve(sieve_mm=sieve_mm, passing_pct=passing_pct, interval=interval)


def _on_sieves(part: GradedPart, sieves_mm: Floats) -> _BySieve:
    """Interpolate the part's figures to those sieves, on the logarithm of the size."""
    grading = part.grading
    assert grading.value
    wanted_log_sizes = np.log(sieves_mm)
    own_log_sizes = np.log(grading.sieves_mm)
    # A curve that has reached 100 stays there. Of any other, nothing is known beyond its sieves.
    has_reached_100 = round(grading.value[-1], 2) == 100
    beyond = None if has_reached_100 else np.nan

    def interpolated(values: ArrayLike) -> Floats:
        numbers = np.array(values, float)
        return np.interp(wanted_log_sizes, own_log_sizes, numbers, left=np.nan, right=beyond)

    if grading.interval:
        low, high = np.transpose(grading.interval)
    else:
        low = high = np.full(len(own_log_sizes), np.nan)
    volume_mm3 = part.sums.features.total_volume_mm3 + TINY_MM3
    return _BySieve(
        passing=interpolated(grading.value),
        low=interpolated(low),
        high=interpolated(high),
        inferred=interpolated(grading.inferred),
        frame_mean=interpolated(part.sums.passing / volume_mm3),
        frame_mean_square=interpolated(part.sums.squares / volume_mm3),
    )


def _intervals(low_pct: Floats, high_pct: Floats) -> list[Interval]:
    ends = np.clip([low_pct, high_pct], 0, 100).round(2)
    return [(low, high) for low, high in ends.T.tolist()]
