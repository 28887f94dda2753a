"""What each single frame adds to its period. This is where grams a frame become a flow."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from beltlab.estimates.belt_frames import belt_frame
from beltlab.estimates.belt_readings import signals_of
from beltlab.estimates.lumps import largest_in
from beltlab.estimates.models import Estimate, FrameFeatures, of_record
from beltlab.estimates.signal_tallies import StandingIn, signal_tallies
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.estimates.summaries import LargestStone
from beltlab.estimates.tallies import AmountSums, FlowSums, MotionSums, SurfaceSums, Tally
from beltlab.estimates.thinned_tallies import thinned_tallies
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from beltlab.streams.thinned import thinned_beyond
from estimators.belt.travel import BeltFrame, FrameTravel, length_in_view_m, travel_of
from estimators.belt.waits import LONGEST_WAIT_S, NEIGHBOURS
from estimators.psd.features import SurfaceFeatures
from estimators.quantities import QUANTITIES
from estimators.values.answers import AmountAnswer, CurveAnswer, Refused

NEIGHBOURS_WITHIN = timedelta(seconds=NEIGHBOURS * LONGEST_WAIT_S)
SIGNALS_WITHIN = timedelta(seconds=LONGEST_WAIT_S)
NO_TRAVEL = FrameTravel(running_s=0, stopped_s=0, views=None, new_share=1, shift=None, shift_s=0)
"""Of a photo on a bench or in a cabinet, which stands for no time."""


class Neighbours(NamedTuple):
    """The nearest estimates outside a period, each list in the order of time."""

    before: list[Estimate]
    after: list[Estimate]


def frame_tallies(
    stream: Stream, quantity: str, period: Period
) -> Iterator[tuple[datetime, Tally]]:
    """Tally the period's estimates of record, and its signals. Gives each time and its tally.

    Thinned time gives its stored minutes instead, or raises `TimeIsThinned`.
    """
    start, end = period
    from_frames = list(_tallies_from_frames(stream, quantity, period))
    # Asked afterwards, since frames are deleted only once their time counts as thinned.
    until = thinned_beyond(stream.pk, start)
    if until is None:
        yield from from_frames
        return
    yield from thinned_tallies(stream, quantity, (start, min(end, until)))
    if until < end:
        yield from frame_tallies(stream, quantity, (until, end))


def _tallies_from_frames(
    stream: Stream, quantity: str, period: Period
) -> Iterator[tuple[datetime, Tally]]:
    start, end = period
    inside = of_record(stream, quantity).filter(captured_at__gte=start, captured_at__lt=end)
    own = list(inside.select_related("frame").order_by("captured_at", "frame"))
    signals = signals_of(stream, (start - SIGNALS_WITHIN, end + SIGNALS_WITHIN), start)
    if not own and not signals:
        return
    before, after = neighbours_of(stream, quantity, period)
    estimates = [*before, *own, *after]
    for estimate in estimates:
        estimate.frame.stream = stream
    rows = _feature_rows(stream, quantity, estimates)
    frames = [_belt_frame(each, row, start) for each, row in zip(estimates, rows, strict=True)]
    travels = [NO_TRAVEL] * len(frames)
    if stream.is_belt and frames:
        travels = travel_of(frames, signals=signals)
    surfaces = cache(lambda number: _surfaces_of(estimates[number], rows[number]))

    is_curve = QUANTITIES[quantity].is_curve
    for number, estimate in enumerate(own, len(before)):
        tally = _tally_of_frame(estimate, surfaces(number), frames[number], travels[number])
        # A stone counts as seen even if the calibration refused its frame, or the belt stood.
        largest_mm = largest_in(rows[number]) if is_curve else None
        if largest_mm:
            largest = LargestStone(size_mm=largest_mm, frame_id=estimate.frame_id)
            tally = replace(tally, largest=largest)
        yield estimate.captured_at, tally

    if signals:
        standing_in = [
            StandingIn(frame.time_s, travel, not estimate.refused, surfaces(number), frame.sha256)
            for number, (estimate, frame, travel) in enumerate(
                zip(estimates, frames, travels, strict=True)
            )
        ]
        yield from signal_tallies(stream, period, signals, standing_in, sizes=is_curve)


def neighbours_of(stream: Stream, quantity: str, period: Period) -> Neighbours:
    """Fetch the estimates on which the period's frames depend. Only a belt's have any."""
    if not stream.is_belt:
        return Neighbours([], [])
    start, end = period
    estimates = of_record(stream, quantity).select_related("frame")
    before = estimates.filter(captured_at__lt=start, captured_at__gte=start - NEIGHBOURS_WITHIN)
    after = estimates.filter(captured_at__gte=end, captured_at__lte=end + NEIGHBOURS_WITHIN)
    return Neighbours(
        before=list(before.order_by("-captured_at", "-frame")[:NEIGHBOURS])[::-1],
        after=list(after.order_by("captured_at", "frame")[:NEIGHBOURS]),
    )


def _feature_rows(
    stream: Stream, quantity: str, estimates: Sequence[Estimate]
) -> list[FrameFeatures | None]:
    """Look up the features behind each estimate, where stones or the belt's motion need them."""
    if not stream.is_belt and not QUANTITIES[quantity].is_curve:
        return [None] * len(estimates)
    stored = StoredFeatures(estimate.frame for estimate in estimates)
    return [stored.behind(estimate) for estimate in estimates]


def _belt_frame(estimate: Estimate, row: FrameFeatures | None, start: datetime) -> BeltFrame:
    thumbnail = None
    if row and not row.refusal:
        thumbnail = row.load().thumbnail
    height_mm = None
    if isinstance(estimate.answer, AmountAnswer):
        height_mm = estimate.answer.length_mm
    return belt_frame(estimate.frame, start, thumbnail, height_mm)


def _tally_of_frame(
    estimate: Estimate, surfaces: tuple[SurfaceSums, ...], frame: BeltFrame, travel: FrameTravel
) -> Tally:
    answer = estimate.answer
    tally = Tally(
        frames=1,
        covered_s=travel.running_s + travel.stopped_s,
        stopped_s=travel.stopped_s,
        motion=_motion_sums(frame, travel),
    )
    if isinstance(answer, Refused):
        # While the belt stands, nothing is missed.
        return replace(tally, refused=1, covered_s=travel.stopped_s, unmeasured_s=travel.running_s)
    if not answer.value:
        tally = replace(tally, empty_s=travel.running_s)
    else:
        # Only a load can be seen to move or to stand.
        tally = replace(tally, disputed_s=travel.disputed_s)

    is_repeat = travel.new_share == 0
    if isinstance(answer, AmountAnswer):
        amount = None if is_repeat else _amount_sums(answer)
        return replace(tally, amount=amount, flow=_flow_sums(answer, frame, travel))
    return tally if is_repeat else replace(tally, surfaces=surfaces)


def _motion_sums(frame: BeltFrame, travel: FrameTravel) -> MotionSums | None:
    if travel.shift is None or frame.region_m is None:
        return None
    width_m, height_m = frame.region_m
    return MotionSums(travel.shift_s, travel.shift.right * width_m, travel.shift.down * height_m)


def _amount_sums(answer: AmountAnswer) -> AmountSums:
    low, high = answer.interval or (0.0, 0.0)
    return AmountSums(
        frames=1,
        with_interval=1 if answer.interval else 0,
        value=answer.value,
        squares=answer.value**2,
        low=low,
        high=high,
    )


def _flow_sums(answer: AmountAnswer, frame: BeltFrame, travel: FrameTravel) -> FlowSums | None:
    """Count the frame's mass once for each view that the belt travelled in its time."""
    views = travel.views
    if views is None or not answer.length_mm:
        return None
    length_m = length_in_view_m(frame, travel.shift)
    low, high = answer.interval or (0.0, 0.0)
    return FlowSums(
        seconds=travel.running_s + travel.stopped_s,
        travelled_m=views * length_m,
        in_view_m=min(views, 1) * length_m,
        # A frame that counts w times has the variance w^2, where w separate frames would have w.
        unseen=max(views**2 - views, 0),
        mass_g=views * answer.value,
        low_g=views * low,
        high_g=views * high,
    )


def _surfaces_of(estimate: Estimate, row: FrameFeatures | None) -> tuple[SurfaceSums, ...]:
    """Tally one frame's curve, if it has one, with the features from which that was read."""
    answer = estimate.answer
    if not isinstance(answer, CurveAnswer) or answer.value is None:
        return ()
    if row is None or row.refusal or estimate.version_id is None:
        return ()
    features = row.load_as(SurfaceFeatures)
    passing = np.array(answer.value)
    volume_mm3 = features.total_volume_mm3
    surface = SurfaceSums(
        version_id=estimate.version_id,
        sieves_mm=tuple(answer.sieves_mm),
        features=replace(features, thumbnail=None),
        passing=volume_mm3 * passing,
        squares=volume_mm3 * passing**2,
    )
    return (surface,)
