"""From frames to the belt that they stand for: overlaps count once, and outages not at all."""

from dataclasses import dataclass

import numpy as np

from estimators.arrays import Floats

OUTAGE_INTERVALS = 3.0
"""A wait this many times the usual one between frames is an outage."""
LONGEST_USUAL_S = 120.0
"""No frame stands for more than this, however rarely frames come."""


@dataclass(frozen=True)
class Passage:
    """The belt that passed a camera during a period."""

    weights: Floats
    """How many times each frame's mass counts: under 1 where frames overlap, over 1 where not
    all the belt is photographed."""
    seen: float
    """The share of the belt that is in at least one frame."""
    running_s: float
    """How much of the period the frames stand for. The rest is outage."""

    def sampling_error(self, masses: Floats) -> float:
        """Half the 90 % interval of a total that takes the unseen belt to be like the seen."""
        unseen = np.maximum(self.weights**2 - self.weights, 0).sum()
        return float(1.645 * masses.std(ddof=1) * np.sqrt(unseen))


def passage(times_s: Floats, speeds_m_s: Floats, lengths_m: Floats, period_s: float) -> Passage:
    """`times_s` rise from 0 to `period_s`; `lengths_m` is how much belt each frame shows.

    Each frame stands for the time that is nearer to it than to any other frame, and so for the
    belt that passes in that time.
    """
    waits = np.diff(times_s)
    usual = float(np.median(waits[waits > 0])) if (waits > 0).any() else period_s
    usual = min(usual, LONGEST_USUAL_S)
    longest = OUTAGE_INTERVALS * usual
    halves = np.where(waits > longest, usual, waits) / 2
    first, last = (
        gap if gap <= longest else usual / 2 for gap in (times_s[0], period_s - times_s[-1])
    )
    durations = np.append(first, halves) + np.append(halves, last)
    travelled = speeds_m_s * durations
    running_s, total = float(durations.sum()), travelled.sum()
    in_view = np.minimum(travelled, lengths_m).sum() / total if total else 1.0
    return Passage(travelled / lengths_m, float(in_view * running_s / period_s), running_s)
