"""How many times each frame of a sample counts towards its mass."""

from collections.abc import Sequence

import numpy as np

from beltlab.estimates.models import FrameFeatures
from beltlab.frames.models import Frame
from beltlab.lab.pairs import Pair
from estimators.errors import Refusal
from estimators.learning.models import Weights
from estimators.mass.features import MassFeatures
from estimators.mass.flow import passage
from estimators.quantities import QUANTITIES

LEAST_COVERED = 0.95


def weights_of(pair: Pair, rows: Sequence[FrameFeatures]) -> Weights:
    """Raises `Refusal` where the frames cannot stand for what the scale weighed."""
    if not QUANTITIES[pair.quantity].is_mass or not pair.stream.adds_up:
        return None
    lengths_m = [row.load_as(MassFeatures).length_mm / 1000 for row in rows if not row.refusal]
    length_m = float(np.median(lengths_m)) if lengths_m else 0
    speeds = np.array([frame.known_speed_m_s for frame in pair.frames], float)
    known = length_m > 0 and not np.isnan(speeds).any()
    start, end = pair.sample.starts_at, pair.sample.ends_at
    assert start
    times_s = np.array([(frame.captured_at - start).total_seconds() for frame in pair.frames])
    if end is None:
        # The frames that name a code show all of the sample, and may show some of it twice.
        timed = all(frame.time_source not in Frame.UNTIMED for frame in pair.frames)
        if not (known and timed and np.diff(times_s).all()):
            return [1.0] * len(rows)
        return [1.0, *np.minimum(np.diff(times_s) * speeds[1:] / length_m, 1).tolist()]
    if not known:
        raise Refusal("a scale total needs the scale and the belt's speed in the stream's set-up")
    period_s = (end - start).total_seconds()
    passed = passage(times_s, speeds, np.full(len(rows), length_m), period_s)
    covered = passed.running_s / period_s if len(rows) > 1 else 0
    if covered < LEAST_COVERED or not passed.weights.any():
        raise Refusal(f"frames of a moving belt cover only {covered:.0%} of the weighing")
    return (passed.weights / covered).tolist()
