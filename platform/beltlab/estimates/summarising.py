"""From a tally's sums to the figures of its period."""

import math
from collections.abc import Sequence

from msgspec.structs import replace
from scipy.special import stdtrit

from beltlab.estimates.mixed_curves import (
    coarse_sieves,
    graded_parts,
    mixed_curve,
    weighted_by_volume,
)
from beltlab.estimates.scale_summaries import scale_summary, weighted_by_mass
from beltlab.estimates.summaries import AmountSummary, BeltMotion, FlowSummary, PeriodSummary
from beltlab.estimates.tallies import AmountSums, FlowSums, MotionSums, Tally
from beltlab.registry.models import ModelVersion
from estimators.values.answers import Interval

GRAMS_A_TONNE = 1e6
LEAST_MOTION_S = 0.5
MOST_UNMEASURED = 0.05
"""The share of the frames' time that may be refused or disputed, if tonnes are to have an interval.

Refused frames are often the heavy ones, so the others cannot say what passed in their time.
"""


def summarise(
    tally: Tally, versions: dict[int, ModelVersion], limited_mm: Sequence[float] = ()
) -> PeriodSummary:
    """Work out a tally's figures. `versions` is a cache by id, which this fills.

    `limited_mm` are the sieves of the product that the period is to be judged against.
    """
    amount = _amount(tally.amount) if tally.amount else None
    covered_s = tally.covered_s
    unmeasured_s = tally.unmeasured_s
    flow = None
    if tally.flow and _knows_the_travel(tally, tally.flow):
        sums = replace(tally.flow, seconds=tally.flow.seconds + tally.stopped_unseen_s)
        # Running time at an unknown speed gives no tonnes, so it is not measured either.
        covered_s = max(sums.seconds, tally.stopped_s)
        unmeasured_s += max(tally.covered_s - covered_s, 0)
        watched_s = covered_s + unmeasured_s - tally.stopped_unseen_s
        is_whole = unmeasured_s + tally.disputed_s <= MOST_UNMEASURED * watched_s
        flow = _flow(sums, tally.amount, is_whole)
    parts = graded_parts(tally.surfaces, versions)
    scale = scale_summary(tally)
    curves = weighted_by_volume(parts)
    if parts and scale and scale.weights_curve:
        curves = weighted_by_mass(tally.sized or ())
    return PeriodSummary(
        frames=tally.frames,
        refused=tally.refused,
        covered_s=round(covered_s, 3),
        stopped_s=round(tally.stopped_s, 3),
        empty_s=round(tally.empty_s, 3),
        unmeasured_s=round(unmeasured_s, 3),
        motion=_motion(tally.motion),
        amount=amount,
        flow=flow,
        curve=mixed_curve(parts, curves),
        scale=scale,
        disputed_s=round(tally.disputed_s, 3),
        largest=tally.largest,
        coarse_sieves=coarse_sieves(parts, limited_mm),
    )


def _knows_the_travel(tally: Tally, flow: FlowSums) -> bool:
    """Tell whether there are tonnes. That a belt stood for a while does not make them zero."""
    if not flow.seconds:
        return False
    return flow.travelled_m > 0 or math.isclose(tally.stopped_s, tally.covered_s)


def _motion(sums: MotionSums | None) -> BeltMotion | None:
    if sums is None or sums.seconds < LEAST_MOTION_S:
        return None
    direction_deg = math.degrees(math.atan2(sums.right_m, sums.down_m))
    return BeltMotion(
        belt_speed_m_s=round(math.hypot(sums.right_m, sums.down_m) / sums.seconds, 3),
        belt_direction_deg=round(direction_deg) % 360,
    )


def _amount(sums: AmountSums) -> AmountSummary:
    """Average the frames. They share the calibration's error, so their intervals average too."""
    mean = sums.value / sums.frames
    interval = None
    if sums.with_interval == sums.frames:
        interval = (sums.low / sums.frames, sums.high / sums.frames)
    variance = max(sums.squares - sums.frames * mean**2, 0) / max(sums.frames - 1, 1)
    return AmountSummary(value=mean, interval=interval, deviation=math.sqrt(variance))


def _flow(sums: FlowSums, frames: AmountSums | None, is_whole: bool) -> FlowSummary:
    """Give the tonnes. `is_whole` says that next to none of the belt's time went unmeasured."""
    tonnes = sums.mass_g / GRAMS_A_TONNE
    interval = None
    if is_whole and not sums.travelled_m:
        interval = (0.0, 0.0)
    elif is_whole and frames:
        interval = _tonnes_interval(sums, frames)
    seen_pct = 100.0
    if sums.travelled_m:
        seen_pct = 100 * sums.in_view_m / sums.travelled_m
    return FlowSummary(
        tonnes=tonnes,
        tonnes_interval=interval,
        kg_per_h=1000 * tonnes / (sums.seconds / 3600),
        seen_pct=seen_pct,
    )


def _tonnes_interval(sums: FlowSums, frames: AmountSums) -> Interval | None:
    """Join the calibration's error with that of sampling the belt."""
    amount = _amount(frames)
    if amount.interval is None:
        return None
    unseen_g = 0.0
    if sums.unseen:
        if frames.frames < 2:
            return None  # One frame cannot say how much the belt beside it differs.
        # The belt between frames is taken to be like the belt in them, which adds its own error.
        students_t = stdtrit(frames.frames - 1, 0.95)
        unseen_g = students_t * amount.deviation * math.sqrt(sums.unseen)
    low_g = sums.mass_g - math.hypot(sums.mass_g - sums.low_g, unseen_g)
    high_g = sums.mass_g + math.hypot(sums.high_g - sums.mass_g, unseen_g)
    return max(low_g, 0) / GRAMS_A_TONNE, high_g / GRAMS_A_TONNE
