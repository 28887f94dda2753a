"""From a tally's sums to the figures of its period."""

import math
from collections.abc import Sequence

from beltlab.estimates.mixed_curves import Z_90, coarse_sieves, graded_parts, mixed_curve
from beltlab.estimates.summaries import AmountSummary, FlowSummary, PeriodSummary
from beltlab.estimates.tallies import AmountSums, FlowSums, Tally
from beltlab.registry.models import ModelVersion

GRAMS_A_TONNE = 1e6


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
    parts = graded_parts(tally.surfaces, versions)
    return PeriodSummary(
        frames=tally.frames,
        refused=tally.refused,
        covered_s=round(tally.covered_s, 3),
        amount=amount,
        flow=flow,
        curve=mixed_curve(parts),
        largest=tally.largest,
        coarse_sieves=coarse_sieves(parts, limited_mm),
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
    """Give the tonnes, whose interval joins the calibration's error with that of sampling."""
    tonnes = sums.mass_g / GRAMS_A_TONNE
    interval = None
    if amount.interval:
        # The belt between frames is taken to be like the belt in them, which adds its own error.
        unseen_t = Z_90 * amount.deviation * math.sqrt(sums.unseen) / GRAMS_A_TONNE
        below_t = math.hypot(tonnes - sums.low_g / GRAMS_A_TONNE, unseen_t)
        above_t = math.hypot(sums.high_g / GRAMS_A_TONNE - tonnes, unseen_t)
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
