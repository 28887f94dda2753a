"""What the frames that overlap say about the waits around them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estimators.belt.shifts import Shift
from estimators.belt.waits import nearby
from estimators.values.arrays import Floats

LEAST_MATCHED_SHARE = 0.3
"""Of the nearby waits in which the belt ran. Fewer may have matched by chance."""
MOSTLY = 0.7
SHORTEST_TIMED_WAIT_S = 0.0001
"""A shorter wait is no camera's: its frames were stamped to the second, and give no speed."""
MOST_SIDEWAYS_VIEWS = 0.05


class LikelyShift(NamedTuple):
    direction: Shift | None = None
    """The median shift nearby. None if too few frames overlap."""
    shift: Shift | None = None
    """In this wait, if the speed is known too."""

    def allows(self, seen: Shift, may_have_stopped: bool) -> bool:
        """Tell whether a shift that was seen runs the same way, and can have been seen."""
        if self.direction is None or not self.direction.views:
            return False
        length = math.hypot(*self.direction)
        along = (seen.right * self.direction.right + seen.down * self.direction.down) / length
        across = (seen.right * self.direction.down - seen.down * self.direction.right) / length
        if along < -MOST_SIDEWAYS_VIEWS or abs(across) > MOST_SIDEWAYS_VIEWS + 0.2 * along:
            return False
        cannot_overlap = self.shift is not None and self.shift.views > 1
        return may_have_stopped or not cannot_overlap


def likely_shifts(
    shifts: Sequence[Shift | None], waits_s: Sequence[float], running: Sequence[bool]
) -> list[LikelyShift]:
    """Judge each wait by those nearby. `running` says in which the belt was seen not to stand."""
    right, down = np.array([shift or (np.nan, np.nan) for shift in shifts]).T
    seconds = np.array(waits_s)
    is_running = np.array(running)
    is_matched = ~np.isnan(right)
    is_timed = seconds >= SHORTEST_TIMED_WAIT_S

    has_enough = _counts(is_matched) >= np.maximum(LEAST_MATCHED_SHARE * _counts(is_running), 1)
    has_speed = _counts(is_running & ~is_timed) == 0
    # Frames of one second that overlap the next second's too come steadily, not in bursts.
    comes_steadily = _counts(is_matched & is_timed) > MOSTLY * _counts(is_running & is_timed)
    timed_s = np.maximum(seconds, SHORTEST_TIMED_WAIT_S)
    usual = np.column_stack([_medians(right), _medians(down)])
    at_usual_speed = np.column_stack([_medians(right / timed_s), _medians(down / timed_s)])
    at_usual_speed *= seconds[:, None]

    likely = []
    for number in range(len(shifts)):
        direction = Shift(*usual[number].tolist())
        if not has_enough[number]:
            likely.append(LikelyShift())
        elif has_speed[number]:
            likely.append(LikelyShift(direction, Shift(*at_usual_speed[number].tolist())))
        elif comes_steadily[number]:
            likely.append(LikelyShift(direction, direction))
        else:
            likely.append(LikelyShift(direction))
    return likely


def _counts(flags: Floats) -> Floats:
    """Count, for each of (waits,), the nearby ones that are true."""
    return nearby(flags, fill=0).sum(axis=1)


def _medians(values: Floats) -> Floats:
    """Give, for each of (waits,), the median of the nearby values that are not NaN."""
    windows = np.sort(nearby(values, fill=np.nan))
    middle = np.maximum(np.isfinite(windows).sum(axis=1) - 1, 0) // 2
    return windows[np.arange(len(values)), middle]
