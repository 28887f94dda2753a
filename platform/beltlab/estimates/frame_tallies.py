"""What each single frame adds to its period. This is where grams a frame become a flow."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from beltlab.estimates.lumps import largest_in
from beltlab.estimates.models import Estimate, FrameFeatures, of_record
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.estimates.summaries import LargestStone
from beltlab.estimates.tallies import AmountSums, FlowSums, SurfaceSums, Tally
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from estimators.mass.flow import LONGEST_WAIT_S, NEIGHBOURS, seconds_stood_for
from estimators.psd.features import SurfaceFeatures
from estimators.quantities import QUANTITIES
from estimators.values.answers import AmountAnswer, CurveAnswer

NEIGHBOURS_WITHIN = timedelta(seconds=NEIGHBOURS * LONGEST_WAIT_S)
REFUSED_FRAME = Tally(frames=1, refused=1)


class Neighbours(NamedTuple):
    """The nearest instants outside a period that have a value, each list in rising order."""

    before: list[datetime]
    after: list[datetime]


def frame_tallies(
    stream: Stream, quantity: str, period: Period
) -> Iterator[tuple[datetime, Tally]]:
    """Tally each of the period's estimates of record. Gives its time, and its tally."""
    start, end = period
    inside = of_record(stream, quantity).filter(captured_at__gte=start, captured_at__lt=end)
    estimates = list(inside.select_related("frame").order_by("captured_at"))
    if not estimates:
        return
    for estimate in estimates:
        estimate.frame.stream = stream  # One object, so that its set-ups are read once.
    seconds = _seconds_of_each(estimates, neighbours_of(stream, quantity, period), start)

    stored = None
    if QUANTITIES[quantity].is_curve:
        stored = StoredFeatures(estimate.frame for estimate in estimates)
    for estimate in estimates:
        features = stored.behind(estimate) if stored else None
        if estimate.refused:
            tally = REFUSED_FRAME
        else:
            tally = _tally_of_estimate(estimate, seconds[estimate.pk], features)
        # A stone counts as seen even if the calibration refused its frame, or the belt stood.
        largest_mm = largest_in(features)
        if largest_mm:
            largest = LargestStone(size_mm=largest_mm, frame_id=estimate.frame_id)
            tally = replace(tally, largest=largest)
        yield estimate.captured_at, tally


def neighbours_of(stream: Stream, quantity: str, period: Period) -> Neighbours:
    """Find the frames around a period on which the time that its own stand for depends."""
    start, end = period
    times = of_record(stream, quantity).filter(refused=False).values_list("captured_at", flat=True)
    before = times.filter(captured_at__lt=start, captured_at__gte=start - NEIGHBOURS_WITHIN)
    after = times.filter(captured_at__gte=end, captured_at__lte=end + NEIGHBOURS_WITHIN)
    return Neighbours(
        before=sorted(before.order_by("-captured_at").distinct()[:NEIGHBOURS]),
        after=list(after.order_by("captured_at").distinct()[:NEIGHBOURS]),
    )


def _seconds_of_each(
    estimates: Sequence[Estimate], neighbours: Neighbours, start: datetime
) -> dict[int, float]:
    """Give the time that each estimate with a value stands for, by its id.

    That is half the wait since the one before, and half the wait for the next. A wait that is
    much longer than those around it is an outage, and counts only as a usual one.
    """
    answered = [estimate for estimate in estimates if not estimate.refused]
    if not answered:
        return {}
    own_times = [estimate.captured_at for estimate in answered]
    times = neighbours.before + own_times + neighbours.after
    seconds = seconds_stood_for(np.array([(time - start).total_seconds() for time in times]))
    first = len(neighbours.before)
    own_seconds = seconds[first : first + len(answered)].tolist()
    estimate_ids = [estimate.pk for estimate in answered]
    return dict(zip(estimate_ids, own_seconds, strict=True))


def _tally_of_estimate(estimate: Estimate, seconds: float, features: FrameFeatures | None) -> Tally:
    answer = estimate.answer
    speed_m_s = None
    if estimate.frame.stream.is_belt:
        speed_m_s = estimate.frame.known_speed_m_s
    if isinstance(answer, AmountAnswer):
        return tally_of_amount(answer, seconds, speed_m_s)

    assert isinstance(answer, CurveAnswer)
    # A belt that stands shows the same stones again and again.
    if speed_m_s == 0 or features is None or features.refusal or estimate.version_id is None:
        return Tally(frames=1, covered_s=seconds)
    return tally_of_stones(answer, seconds, estimate.version_id, features.load_as(SurfaceFeatures))


def tally_of_amount(answer: AmountAnswer, seconds: float, speed_m_s: float | None) -> Tally:
    """Tally one frame's mass or content. `seconds` is the time that the frame stands for."""
    low, high = answer.interval or (0.0, 0.0)
    amount = AmountSums(
        frames=1,
        with_interval=1 if answer.interval else 0,
        value=answer.value,
        squares=answer.value**2,
        low=low,
        high=high,
    )
    if speed_m_s is None or not answer.length_mm:
        return Tally(frames=1, covered_s=seconds, amount=amount)

    # The frame's mass counts as many times as its length of belt fits into the belt that passed.
    length_m = answer.length_mm / 1000
    travelled_m = speed_m_s * seconds
    weight = travelled_m / length_m
    flow = FlowSums(
        seconds=seconds,
        travelled_m=travelled_m,
        in_view_m=min(travelled_m, length_m),
        # A frame that counts w times has the variance w^2, where w separate frames would have w.
        unseen=max(weight**2 - weight, 0),
        mass_g=weight * answer.value,
        low_g=weight * low,
        high_g=weight * high,
    )
    return Tally(frames=1, covered_s=seconds, amount=amount, flow=flow)


def tally_of_stones(
    answer: CurveAnswer, seconds: float, version_id: int, features: SurfaceFeatures
) -> Tally:
    """Tally one frame's curve, with the features from which that model version read it."""
    if answer.value is None:
        return Tally(frames=1, covered_s=seconds)
    passing = np.array(answer.value)
    volume_mm3 = features.total_volume_mm3
    surface = SurfaceSums(
        version_id=version_id,
        sieves_mm=tuple(answer.sieves_mm),
        features=features,
        passing=volume_mm3 * passing,
        squares=volume_mm3 * passing**2,
    )
    return Tally(frames=1, covered_s=seconds, surfaces=(surface,))
