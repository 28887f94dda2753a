"""How much of the waits between frames the frames stand for, whatever their timing.

A frame stands for half of the wait before it, and half of the wait after it. An outage counts
only as one ordinary wait, so what passed unseen is left out rather than guessed.

Frames may come steadily, in bursts, at random, or stamped to the whole second. So a wait is an
outage only if it is far longer than the long ones around it.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from estimators.values.arrays import Floats

OUTAGE_FACTOR = 3.0
SHORTEST_OUTAGE_S = 10.0
LONGEST_USUAL_WAIT_S = 120.0
"""However rarely frames come, no longer wait counts as usual."""
LONGEST_WAIT_S = OUTAGE_FACTOR * LONGEST_USUAL_WAIT_S
"""A longer wait is always an outage, and the frames on its two sides do not affect each other."""
NEARBY_WAITS = 24
"""A wait is judged by this many on each side. That is enough for bursts of a dozen frames."""
NEIGHBOURS = NEARBY_WAITS + 1
"""What a frame stands for depends on this many frames to each side, and on no others."""


class CountedWaits(NamedTuple):
    """Of one run of frames. The arrays have an entry for each wait, and one beyond each end."""

    seconds: Floats
    """How much of the wait counts. Half of it is the earlier frame's, and half the later one's."""
    is_unbroken: Floats
    """Booleans: whether it lies between two frames, and is no outage."""


def runs_of(times_s: Floats) -> list[slice]:
    """Split rising times at each wait of more than `LONGEST_WAIT_S`."""
    starts = [0, *(np.flatnonzero(np.diff(times_s) > LONGEST_WAIT_S) + 1).tolist()]
    ends = [*starts[1:], len(times_s)]
    return [slice(start, end) for start, end in zip(starts, ends, strict=True)]


def count_waits(
    times_s: Floats, start_s: float | None = None, end_s: float | None = None
) -> CountedWaits:
    """Count the waits of one run, whose `times_s` are (frames,).

    Given the start or the end of a period, the outermost frame stands for all the time up to it,
    unless that is an outage.
    """
    waits_s = np.diff(times_s)
    if len(waits_s) == 0:
        # A lone frame shows no rate of frames, so it stands for no time.
        return CountedWaits(np.zeros(2), np.zeros(2, bool))
    windows_s = nearby(waits_s, fill=np.nan)
    longest_s = OUTAGE_FACTOR * _long_waits(windows_s)
    is_outage = waits_s > np.maximum(longest_s, SHORTEST_OUTAGE_S)
    ordinary_s = _mean_waits(windows_s, np.maximum(longest_s, SHORTEST_OUTAGE_S))

    before_s = ordinary_s[0]
    if start_s is not None and times_s[0] - start_s <= longest_s[0]:
        before_s = 2 * (times_s[0] - start_s)
    after_s = ordinary_s[-1]
    if end_s is not None and end_s - times_s[-1] <= longest_s[-1]:
        after_s = 2 * (end_s - times_s[-1])
    # Half an ordinary wait must not reach past the period either.
    if start_s is not None:
        before_s = min(before_s, 2 * (times_s[0] - start_s))
    if end_s is not None:
        after_s = min(after_s, 2 * (end_s - times_s[-1]))
    return CountedWaits(
        seconds=np.concatenate([[before_s], np.where(is_outage, ordinary_s, waits_s), [after_s]]),
        is_unbroken=np.concatenate([[False], ~is_outage, [False]]),
    )


def nearby(values: Floats, fill: float) -> Floats:
    """Give a row for each of (waits,): its value in the middle, and the nearby ones beside it."""
    padded = np.pad(values.astype(float), NEARBY_WAITS, constant_values=fill)
    return sliding_window_view(padded, 2 * NEARBY_WAITS + 1)


def _long_waits(windows_s: Floats) -> Floats:
    """Give the second longest of the other waits in each window: the longest may be an outage."""
    others_s = np.delete(windows_s, NEARBY_WAITS, axis=1)
    # Sorted from the longest, with what lies beyond the run's ends last.
    others_s = -np.sort(-others_s, axis=1)
    long_s = others_s[:, 1]
    # With only two or three frames, there is no second longest.
    for fallback_s in (others_s[:, 0], windows_s[:, NEARBY_WAITS]):
        long_s = np.where(np.isnan(long_s), fallback_s, long_s)
    return np.minimum(long_s, LONGEST_USUAL_WAIT_S)


def _mean_waits(windows_s: Floats, longest_s: Floats) -> Floats:
    """Average each window's waits, without the outages."""
    is_ordinary = windows_s <= longest_s[:, None]
    means_s = np.where(is_ordinary, windows_s, 0).sum(axis=1) / is_ordinary.sum(axis=1)
    return np.minimum(means_s, LONGEST_USUAL_WAIT_S)
