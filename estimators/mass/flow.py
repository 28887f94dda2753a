"""How the masses of single frames add up to the mass that a belt carried, as in a shift.

A frame shows a mass on a length of belt. It stands for the time that is nearer to it than to any
other frame, and in that time the belt moves on by some length. So:

    mass carried = sum over the frames of  frame's mass * speed * time stood for / length shown

Take frames that show 1 m of a belt that runs at 2 m/s. At a frame a second, each counts twice,
since half the belt is never photographed. At four a second each counts a half, since they overlap.
A stopped belt adds nothing.

An outage adds nothing either. The frames on both sides of it stand for their usual time and no
more, so what passed unseen is left out rather than guessed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from estimators.values.arrays import Floats

OUTAGE_FACTOR = 3.0
"""A wait between frames of more than this many times the usual one is an outage."""
LONGEST_USUAL_WAIT_S = 120.0
"""However rarely frames come, no longer wait counts as usual."""
LONGEST_WAIT_S = OUTAGE_FACTOR * LONGEST_USUAL_WAIT_S
"""A longer wait is always an outage, and the frames on its two sides do not affect each other."""
NEIGHBOURS = 3
"""What a frame stands for depends on this many frames to each side, and on no others."""


@dataclass(frozen=True)
class Passage:
    """The belt that passed a camera during a weighing."""

    weights: Floats
    """(frames,): how many times each frame's mass counts. That is under 1 where frames overlap,
    and over 1 where not all the belt is photographed."""
    running_s: float
    """How much of the period the frames stand for. The rest is outage."""


class TimeAroundFrames(NamedTuple):
    """The seconds that each frame stands for on its two sides, as arrays of (frames,)."""

    before_s: Floats
    after_s: Floats


def passage(times_s: Floats, speeds_m_s: Floats, lengths_m: Floats, period_s: float) -> Passage:
    """Work out how many times each frame's mass counts in a period. All arrays are (frames,).

    `times_s` rise from 0 to `period_s`, and `lengths_m` is how much belt each frame shows.
    """
    durations_s = seconds_stood_for(times_s, period_s)
    travelled_m = speeds_m_s * durations_s
    return Passage(weights=travelled_m / lengths_m, running_s=float(durations_s.sum()))


def seconds_stood_for(times_s: Floats, period_s: float | None = None) -> Floats:
    """Give the seconds that are nearer to each frame than to any other, without outages.

    `times_s` is (frames,) and rises, and the result has its shape. Given a period that starts at 0,
    the first and the last frame stand for all the time up to its edges, unless that is an outage.
    """
    instants_s, instant_of_frame, frames_per_instant = np.unique(
        times_s, return_inverse=True, return_counts=True
    )
    runs = [_time_around_frames(run) for run in _split_at_long_waits(instants_s)]
    before_s = np.concatenate([run.before_s for run in runs])
    after_s = np.concatenate([run.after_s for run in runs])
    if period_s:
        before_s[0] = _time_towards_edge(before_s[0], to_edge_s=times_s[0])
        after_s[-1] = _time_towards_edge(after_s[-1], to_edge_s=period_s - times_s[-1])

    # Frames of one instant share its time.
    each_s = (before_s + after_s) / frames_per_instant
    return each_s[instant_of_frame]


def _split_at_long_waits(times_s: Floats) -> list[Floats]:
    """Split rising times into runs, at each wait of more than `LONGEST_WAIT_S`."""
    is_long = np.diff(times_s) > LONGEST_WAIT_S
    return np.split(times_s, np.flatnonzero(is_long) + 1)


def _time_around_frames(times_s: Floats) -> TimeAroundFrames:
    """Give each frame of a run half of the wait before it, and half of the wait after it."""
    waits_s = np.diff(times_s)
    if len(waits_s) == 0:
        # A lone frame shows no rate of frames, so it stands for no time.
        return TimeAroundFrames(np.zeros(len(times_s)), np.zeros(len(times_s)))
    usual_s = _usual_waits(waits_s)
    is_outage = waits_s > OUTAGE_FACTOR * usual_s
    counted_s = np.where(is_outage, usual_s, waits_s)
    # The run's first frame has no wait before it, nor its last one after: they get the usual one.
    return TimeAroundFrames(
        before_s=np.append(usual_s[0], counted_s) / 2,
        after_s=np.append(counted_s, usual_s[-1]) / 2,
    )


def _usual_waits(waits_s: Floats) -> Floats:
    """Give, for each of (waits,), the median of itself and the waits next to it.

    Near the run's ends there are fewer of those. Of an even number, the lower middle one counts.
    """
    each_side = NEIGHBOURS - 1
    # Infinity fills the windows at the ends, and sorts behind the real waits.
    padded_s = np.pad(waits_s, each_side, constant_values=np.inf)
    windows_s = np.sort(sliding_window_view(padded_s, 2 * each_side + 1))
    real_waits = np.isfinite(windows_s).sum(axis=1)
    medians_s = windows_s[np.arange(len(waits_s)), (real_waits - 1) // 2]
    return np.minimum(medians_s, LONGEST_USUAL_WAIT_S)


def _time_towards_edge(half_usual_s: float, to_edge_s: float) -> float:
    """Give an end frame all the time up to the period's edge, unless that is an outage."""
    usual_s = 2 * half_usual_s
    if to_edge_s <= OUTAGE_FACTOR * usual_s:
        return to_edge_s
    return half_usual_s
