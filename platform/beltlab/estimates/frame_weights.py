"""How many times each frame of a sample counts towards its mass."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from beltlab.estimates.models import FrameFeatures
from beltlab.frames.models import Frame
from beltlab.lab.pairs import Pair
from estimators.errors import Refusal
from estimators.learning.models import Weights
from estimators.mass.features import MassFeatures
from estimators.mass.flow import passage
from estimators.quantities import QUANTITIES
from estimators.values.arrays import Floats

LEAST_COVERED = 0.95
"""The share of a weighing's time for which its frames must stand."""


def weights_of(pair: Pair, rows: Sequence[FrameFeatures]) -> Weights:
    """Give a weight for each of the pair's frames, whose features are the `rows`.

    None where frames are averaged. Raises `Refusal` where they cannot stand for what the scale
    weighed.
    """
    if not QUANTITIES[pair.quantity].is_mass or not pair.stream.is_belt:
        return None
    length_m = _length_in_view_m(rows)
    starts_at = pair.sample.starts_at
    ends_at = pair.sample.ends_at
    assert starts_at
    if ends_at is None:
        return _weights_without_overlap(pair.frames, length_m, starts_at)
    return _weights_in_weighing(pair.frames, length_m, starts_at, ends_at)


def _weights_without_overlap(
    frames: Sequence[Frame], length_m: float, starts_at: datetime
) -> list[float]:
    """Weigh frames that name a code. They show all of the sample, but maybe some of it twice."""
    speeds_m_s = _speeds_m_s(frames)
    waits_s = np.diff(_seconds_since(starts_at, frames))
    are_timed = all(frame.time_source not in Frame.UNTIMED for frame in frames)
    if not _is_belt_known(length_m, speeds_m_s) or not are_timed or not waits_s.all():
        return [1.0] * len(frames)
    new_shares = np.minimum(waits_s * speeds_m_s[1:] / length_m, 1)
    return [1.0, *new_shares.tolist()]


def _weights_in_weighing(
    frames: Sequence[Frame], length_m: float, starts_at: datetime, ends_at: datetime
) -> list[float]:
    """Weigh the frames of a window, so that they stand for all the belt that passed in it."""
    speeds_m_s = _speeds_m_s(frames)
    if not _is_belt_known(length_m, speeds_m_s):
        raise Refusal("a scale total needs the scale and the belt's speed in the stream's set-up")
    period_s = (ends_at - starts_at).total_seconds()
    lengths_m = np.full(len(frames), length_m)
    passed = passage(_seconds_since(starts_at, frames), speeds_m_s, lengths_m, period_s)
    covered = passed.running_s / period_s if len(frames) > 1 else 0
    if covered < LEAST_COVERED or not passed.weights.any():
        raise Refusal(f"frames of a moving belt cover only {covered:.0%} of the weighing")
    return (passed.weights / covered).tolist()


def _length_in_view_m(rows: Sequence[FrameFeatures]) -> float:
    """Give the length of belt that a frame shows, or 0 if that is not known."""
    lengths_m = [row.load_as(MassFeatures).length_mm / 1000 for row in rows if not row.refusal]
    return float(np.median(lengths_m)) if lengths_m else 0


def _speeds_m_s(frames: Sequence[Frame]) -> Floats:
    """Give the belt's speed at each frame, shape (frames,), with NaN where it is not known."""
    return np.array([frame.known_speed_m_s for frame in frames], float)


def _seconds_since(start: datetime, frames: Sequence[Frame]) -> Floats:
    return np.array([(frame.captured_at - start).total_seconds() for frame in frames])


def _is_belt_known(length_m: float, speeds_m_s: Floats) -> bool:
    return length_m > 0 and not np.isnan(speeds_m_s).any()
