"""From frames to the belt that they stand for: overlaps count once, and outages not at all."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from estimators.values.arrays import Floats

OUTAGE_INTERVALS = 3.0
"""A wait this many times the usual one between frames is an outage."""
LONGEST_USUAL_S = 120.0
"""No frame stands for more than this, however rarely frames come."""
NEIGHBOURS = 3
"""What a frame stands for depends on this many frames to each side, and on no others."""
LONGEST_WAIT_S = OUTAGE_INTERVALS * LONGEST_USUAL_S


def stands_for(times_s: Floats, period_s: float | None = None) -> Floats:
    """The seconds that are nearer to each frame than to any other, without outages.

    The times rise. Frames of one instant share their time. In a period from 0, the end frames
    stand for all up to its edges, unless that is an outage too.
    """
    instants, which, counts = np.unique(times_s, return_inverse=True, return_counts=True)
    runs = np.split(instants, np.flatnonzero(np.diff(instants) > LONGEST_WAIT_S) + 1)
    before, after = np.hstack([_halves(run) for run in runs])
    for half, end, gap_s in (
        ((before, 0, times_s[0]), (after, -1, period_s - times_s[-1])) if period_s else ()
    ):
        if gap_s <= 2 * OUTAGE_INTERVALS * half[end]:
            half[end] = gap_s
    return ((before + after) / counts)[which]


def _halves(times_s: Floats) -> Floats:
    """Of the waits before each frame, and after it."""
    if len(waits := np.diff(times_s)) == 0:
        return np.zeros((2, len(times_s)))
    reach = NEIGHBOURS - 1
    padded = np.pad(waits, reach, constant_values=np.inf)
    around = np.sort(sliding_window_view(padded, 2 * reach + 1))
    middle = (np.isfinite(around).sum(axis=1) - 1) // 2
    usual = np.minimum(around[np.arange(len(waits)), middle], LONGEST_USUAL_S)
    counted = np.where(waits > OUTAGE_INTERVALS * usual, usual, waits)
    return np.array([np.append(usual[0], counted), np.append(counted, usual[-1])]) / 2


@dataclass(frozen=True)
class Passage:
    """The belt that passed a camera during a weighing."""

    weights: Floats
    """How many times each frame's mass counts: under 1 where frames overlap, over 1 where not
    all the belt is photographed."""
    running_s: float
    """How much of the period the frames stand for. The rest is outage."""


def passage(times_s: Floats, speeds_m_s: Floats, lengths_m: Floats, period_s: float) -> Passage:
    """`times_s` rise from 0 to `period_s`; `lengths_m` is how much belt each frame shows."""
    durations = stands_for(times_s, period_s)
    return Passage(speeds_m_s * durations / lengths_m, float(durations.sum()))
