"""From a tally's sums to the figures of its period."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beltlab.estimates.shares_and_shapes import mixed_shapes, mixed_shares
from beltlab.estimates.summaries import (
    AmountSummary,
    CoarseSieve,
    CurveSummary,
    FlowSummary,
    PeriodSummary,
)
from beltlab.estimates.tallies import AmountSums, FlowSums, SurfaceSums, Tally, series_of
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
TINY = 1e-30
"""Added to a volume, so that it can be divided by."""


def summarise(
    tally: Tally, versions: dict[int, ModelVersion], limited_mm: Sequence[float] = ()
) -> PeriodSummary:
    """Work out a tally's figures. `versions` is a cache by id, which this fills.

    `limited_mm` are the sieves of the product that the period is to be judged against.
    """
    amount = None
    flow = None
    if tally.amount:
        amount = _amount(tally.amount)
        if tally.flow and tally.flow.seconds:
            flow = _flow(tally.flow, amount)
    parts = _graded(tally.surfaces, versions)
    return PeriodSummary(
        frames=tally.frames,
        refused=tally.refused,
        covered_s=round(tally.covered_s, 3),
        amount=amount,
        flow=flow,
        curve=_curve(parts),
        largest=tally.largest,
        coarse_sieves=_coarse_sieves(parts, limited_mm),
    )


def _amount(sums: AmountSums) -> AmountSummary:
    """Average the frames. They share the calibration's error, so their intervals average too."""
    mean = sums.value / sums.frames
    interval = None
    if sums.with_interval == sums.frames:
        interval = (sums.low / sums.frames, sums.high / sums.frames)
    variance = max(sums.squares - sums.frames * mean**2, 0) / max(sums.frames - 1, 1)
    return AmountSummary(value=mean, interval=interval, deviation=math.sqrt(variance))


def _flow(sums: FlowSums, amount: AmountSummary) -> FlowSummary:
    tonnes = sums.mass_g / 1e6
    interval = None
    if amount.interval:
        # The belt between frames is taken to be like the belt in them, which adds its own error.
        unseen_t = Z_90 * amount.deviation * math.sqrt(sums.unseen) / 1e6
        below_t = math.hypot(tonnes - sums.low_g / 1e6, unseen_t)
        above_t = math.hypot(sums.high_g / 1e6 - tonnes, unseen_t)
        interval = (max(tonnes - below_t, 0), tonnes + above_t)
    seen_pct = 100.0
    if sums.travelled_m:
        seen_pct = 100 * sums.in_view_m / sums.travelled_m
    return FlowSummary(
        tonnes=tonnes,
        tonnes_interval=interval,
        kg_per_h=1000 * tonnes / (sums.seconds / 3600),
        seen_pct=seen_pct,
    )


class _Graded(NamedTuple):
    sums: SurfaceSums
    model: CurveModel
    grading: Grading


class _BySieve(NamedTuple):
    """Arrays along a series of sieves, with NaN where there is no value."""

    passing: Floats
    low: Floats
    high: Floats
    inferred: Floats
    frame_mean: Floats
    frame_mean_square: Floats


def _curve(parts: Sequence[_Graded]) -> CurveSummary | None:
    """Mix the parts' curves by volume."""
    if not parts:
        return None
    sieves_mm = np.array(_reported_sieves(parts))
    rows = np.average(
        [_on_sieves(part, sieves_mm) for part in parts], axis=0, weights=_volumes(parts)
    )
    known = np.isfinite(_BySieve(*rows).passing)
    if not known.any():
        return None
    mixed = _BySieve(*rows[:, known])
    curve = Curve(tuple(sieves_mm[known].tolist()), tuple(mixed.passing.round(2).tolist()))
    interval = None
    if np.isfinite(mixed.low).all():
        interval = _intervals(mixed.low, mixed.high)
    reach = Z_90 * np.sqrt(np.maximum(mixed.frame_mean_square - mixed.frame_mean**2, 0))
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


def _volumes(parts: Sequence[_Graded]) -> Floats:
    return np.array([part.sums.features.total_volume_mm3 for part in parts]) + TINY


def _main_series(parts: Sequence[_Graded]) -> tuple[float, ...]:
    """Give the series of the part with the most material, without any extension."""
    return series_of(parts[int(_volumes(parts).argmax())].grading.sieves_mm)


def _reported_sieves(parts: Sequence[_Graded]) -> tuple[float, ...]:
    """Give the main series, as far as any part has extended it."""
    series = _main_series(parts)
    every = [part.grading.sieves_mm for part in parts]
    return max((sieves_mm for sieves_mm in every if series_of(sieves_mm) == series), key=len)


def _coarse_sieves(
    parts: Sequence[_Graded], limited_mm: Sequence[float]
) -> tuple[CoarseSieve, ...]:
    """Ask the models about the limited sieves above the series.

    Up there a curve is a few stones, so a line between two other sieves would say nothing.
    """
    if not parts:
        return ()
    coarsest_mm = _main_series(parts)[-1]
    found = []
    for sieve_mm in limited_mm:
        if sieve_mm > coarsest_mm and all(_sees(part, sieve_mm) for part in parts):
            found.append(_coarse_sieve(parts, sieve_mm))
    return tuple(found)


def _sees(part: _Graded, sieve_mm: float) -> bool:
    """A calibration of Beltlab 0.1 only assumes that all passes above the lab's sieves."""
    return part.model.network != FIRST_NETWORK and part.model.knows(sieve_mm)


def _coarse_sieve(parts: Sequence[_Graded], sieve_mm: float) -> CoarseSieve:
    values = []
    intervals = []
    for part in parts:
        grading = part.model.on_sieves([sieve_mm]).estimate([part.sums.features])
        assert grading.value
        values.append(grading.value[0])
        if grading.interval:
            intervals.append(grading.interval[0])
    volumes = _volumes(parts)
    interval = None
    if len(intervals) == len(parts):
        low, high = np.average(intervals, axis=0, weights=volumes).round(2).tolist()
        interval = (low, high)
    passing_pct = round(float(np.average(values, weights=volumes)), 2)
    return CoarseSieve(sieve_mm=sieve_mm, passing_pct=passing_pct, interval=interval)


def _graded(surfaces: Sequence[SurfaceSums], versions: dict[int, ModelVersion]) -> list[_Graded]:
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
        parts.append(_Graded(sums, model, grading))
    return parts


def _on_sieves(part: _Graded, sieves_mm: Floats) -> _BySieve:
    sums, _model, grading = part
    wanted = np.log(sieves_mm)
    own = np.log(grading.sieves_mm)
    assert grading.value
    # A curve that has reached 100 stays there. Of any other, nothing is known beyond its sieves.
    beyond = None if round(grading.value[-1], 2) == 100 else np.nan

    def moved(values: object) -> Floats:
        return np.interp(wanted, own, np.array(values, float), left=np.nan, right=beyond)

    low, high = np.transpose(grading.interval or np.full((len(own), 2), np.nan))
    volume_mm3 = sums.features.total_volume_mm3 + TINY
    return _BySieve(
        passing=moved(grading.value),
        low=moved(low),
        high=moved(high),
        inferred=moved(grading.inferred),
        frame_mean=moved(sums.passing / volume_mm3),
        frame_mean_square=moved(sums.squares / volume_mm3),
    )


def _intervals(low_pct: Floats, high_pct: Floats) -> list[Interval]:
    ends = np.clip([low_pct, high_pct], 0, 100).round(2)
    return [(low, high) for low, high in ends.T.tolist()]
