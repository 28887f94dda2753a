"""Which of a sample's frames count, and how many times each counts towards its mass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beltlab.estimates.belt_frames import belt_frame
from beltlab.estimates.belt_readings import signals_of
from beltlab.estimates.models import FrameFeatures
from beltlab.frames.models import Frame
from beltlab.lab.pairs import Pair
from estimators.belt.signals import NO_SIGNALS, BeltSignals
from estimators.belt.travel import BeltFrame, FrameTravel, length_in_view_m, travel_of
from estimators.errors import Refusal
from estimators.learning.models import Weights
from estimators.mass.features import QuickFeatures
from estimators.quantities import QUANTITIES

LEAST_COVERED = 0.95
"""The share of a weighing's time for which its frames must stand."""


class CountedFrames(NamedTuple):
    rows: Sequence[FrameFeatures]
    weights: Weights
    """None where frames are averaged."""


def counted_frames(pair: Pair, rows: Sequence[FrameFeatures]) -> CountedFrames:
    """Choose among the features of the pair's frames: a belt that stands adds nothing.

    Raises `Refusal` where the frames cannot stand for what the scale weighed.
    """
    quantity = QUANTITIES[pair.quantity]
    if quantity.is_content or not pair.stream.is_belt:
        return CountedFrames(rows, None)
    frames = _belt_frames(pair, rows)
    sample = pair.sample
    # Frames that only a code ties to their sample may have been taken on a belt moved by hand.
    signals = NO_SIGNALS
    if sample.starts_at and sample.ends_at:
        signals = signals_of(pair.stream, (sample.starts_at, sample.ends_at), sample.starts_at)
    if not quantity.is_mass:
        shares = _new_shares(travel_of(frames, signals=signals))
        return CountedFrames(_without_zeros(rows, shares).rows, None)
    if sample.starts_at and sample.ends_at:
        period_s = (sample.ends_at - sample.starts_at).total_seconds()
        return _without_zeros(rows, _weights_in_weighing(frames, period_s, signals))
    return _without_zeros(rows, _weights_without_overlap(pair.frames, frames))


def _belt_frames(pair: Pair, rows: Sequence[FrameFeatures]) -> list[BeltFrame]:
    loaded = [None if row.refusal else row.load() for row in rows]
    heights_mm = [each.length_mm for each in loaded if isinstance(each, QuickFeatures)]
    height_mm = float(np.median(heights_mm)) if heights_mm else None
    start = pair.sample.starts_at
    assert start
    return [
        belt_frame(frame, start, features.thumbnail if features else None, height_mm)
        for frame, features in zip(pair.frames, loaded, strict=True)
    ]


def _new_shares(travels: Sequence[FrameTravel]) -> list[float]:
    """Give the share of each frame that no earlier one showed. The first is all new."""
    return [1.0, *(travel.new_share for travel in travels[1:])]


def _weights_without_overlap(stored: Sequence[Frame], frames: Sequence[BeltFrame]) -> list[float]:
    """Weigh frames that name a code. They show all of the sample, but maybe some of it twice."""
    weights = _new_shares(travel_of(frames))
    waits_s = np.diff([frame.time_s for frame in frames]).tolist()
    if not all(waits_s) or any(frame.time_source in Frame.UNTIMED for frame in stored):
        return weights
    # Where the frames show no overlap, the belt's speed may still say that there is one.
    for number, wait_s in enumerate(waits_s, 1):
        frame = frames[number]
        speed_m_s = stored[number].known_speed_m_s
        if weights[number] == 1 and speed_m_s is not None and frame.region_m:
            weights[number] = min(wait_s * speed_m_s / length_in_view_m(frame, None), 1)
    return weights


def _weights_in_weighing(
    frames: Sequence[BeltFrame], period_s: float, signals: BeltSignals
) -> list[float]:
    """Weigh the frames of a window, so that they stand for all the belt that passed in it."""
    travels = travel_of(frames, period_s, signals)
    weights = []
    for travel in travels:
        if travel.views is None:
            raise Refusal(
                "a scale total needs the scale and the belt's speed in the stream's set-up"
            )
        weights.append(travel.views)
    covered = sum(travel.running_s + travel.stopped_s for travel in travels) / period_s
    if covered < LEAST_COVERED:
        raise Refusal(f"frames of a moving belt cover only {covered:.0%} of the weighing")
    if not any(weights):
        raise Refusal("the belt stood for all of the weighing")
    return [weight / covered for weight in weights]


def _without_zeros(rows: Sequence[FrameFeatures], weights: Sequence[float]) -> CountedFrames:
    kept_rows = [row for row, weight in zip(rows, weights, strict=True) if weight]
    return CountedFrames(kept_rows, [weight for weight in weights if weight])
