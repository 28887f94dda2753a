"""One grading curve for a period, in which several models or series of sieves may have served."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beltlab.estimates.shares_and_shapes import mixed_shapes, mixed_shares
from beltlab.estimates.summaries import CoarseSieve, CurveSummary
from beltlab.estimates.tallies import SurfaceSums, series_of
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import DamagedModel, load_model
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


class BySieve(NamedTuple):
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


class WeightedCurve(NamedTuple):
    sieves_mm: tuple[float, ...]
    weight: float
    """A volume or a mass."""
    figures: BySieve


def graded_parts(
    surfaces: Sequence[SurfaceSums], versions: dict[int, ModelVersion]
) -> list[GradedPart]:
    """Let each sum's own model read it, and leave out those that it refuses."""
    parts = []
    for sums in surfaces:
        if sums.version_id not in versions:
            versions[sums.version_id] = ModelVersion.objects.get(pk=sums.version_id)
        try:
            model = load_model(versions[sums.version_id])
            assert isinstance(model, CurveModel)
            grading = model.on_sieves(sums.sieves_mm).estimate([sums.features])
        except DamagedModel:
            return []  # The other parts alone would give a wrong curve.
        except Refusal:
            continue
        parts.append(GradedPart(sums, model, grading))
    return parts


def weighted_by_volume(parts: Sequence[GradedPart]) -> list[WeightedCurve]:
    curves = []
    for part, volume_mm3 in zip(parts, _volumes_mm3(parts).tolist(), strict=True):
        grading = part.grading
        if grading.interval:
            low, high = np.transpose(grading.interval)
        else:
            low = high = np.full(len(grading.sieves_mm), np.nan)
        figures = BySieve(
            passing=np.array(grading.value, float),
            low=low,
            high=high,
            inferred=np.array(grading.inferred, float),
            frame_mean=part.sums.passing / volume_mm3,
            frame_mean_square=part.sums.squares / volume_mm3,
        )
        curves.append(WeightedCurve(tuple(grading.sieves_mm), volume_mm3, figures))
    return curves


def mix(curves: Sequence[WeightedCurve]) -> WeightedCurve | None:
    """Average the curves, on the sieves of which they all know something."""
    if not curves:
        return None
    sieves_mm = np.array(_reported_sieves(curves))
    weights = [curve.weight for curve in curves]
    by_curve = [_on_sieves(curve, sieves_mm) for curve in curves]
    # A row for each field of `BySieve`, and a column for each sieve.
    averages: Floats = np.average(by_curve, axis=0, weights=weights)
    is_known = np.isfinite(BySieve._make(averages).passing)
    if not is_known.any():
        return None
    known_mm = tuple(sieves_mm[is_known].tolist())
    return WeightedCurve(known_mm, sum(weights), BySieve._make(averages[:, is_known]))


def mixed_curve(
    parts: Sequence[GradedPart], curves: Sequence[WeightedCurve]
) -> CurveSummary | None:
    """Mix the curves, and add what the camera saw in the parts."""
    whole = mix(curves)
    if whole is None:
        return None
    mixed = whole.figures
    curve = Curve(whole.sieves_mm, tuple(mixed.passing.round(2).tolist()))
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


def _main_series(curves: Sequence[WeightedCurve]) -> tuple[float, ...]:
    """Give the series with the most material, without any extension."""
    weights: dict[tuple[float, ...], float] = defaultdict(float)
    for curve in curves:
        weights[series_of(curve.sieves_mm)] += curve.weight
    return max(weights, key=lambda series: weights[series])


def _reported_sieves(curves: Sequence[WeightedCurve]) -> tuple[float, ...]:
    """Give the main series, as far as any curve has extended it."""
    series = _main_series(curves)
    of_each_curve = [curve.sieves_mm for curve in curves]
    of_that_series = [sieves_mm for sieves_mm in of_each_curve if series_of(sieves_mm) == series]
    return max(of_that_series, key=len)


def coarse_sieves(
    parts: Sequence[GradedPart], limited_mm: Sequence[float]
) -> tuple[CoarseSieve, ...]:
    """Ask the models about the limited sieves above the series.

    Up there a curve is a few stones, so a line between two other sieves would say nothing.
    """
    if not parts:
        return ()
    coarsest_mm = _main_series(weighted_by_volume(parts))[-1]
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


def _on_sieves(curve: WeightedCurve, sieves_mm: Floats) -> BySieve:
    """Interpolate the curve's figures to those sieves, on the logarithm of the size."""
    wanted_log_sizes = np.log(sieves_mm)
    own_log_sizes = np.log(curve.sieves_mm)
    # A curve that has reached 100 stays there. Of any other, nothing is known beyond its sieves.
    has_reached_100 = round(curve.figures.passing[-1], 2) == 100
    beyond = None if has_reached_100 else np.nan
    return BySieve._make(
        np.interp(wanted_log_sizes, own_log_sizes, values, left=np.nan, right=beyond)
        for values in curve.figures
    )


def _intervals(low_pct: Floats, high_pct: Floats) -> list[Interval]:
    ends = np.clip([low_pct, high_pct], 0, 100).round(2)
    return [(low, high) for low, high in ends.T.tolist()]
