"""Choosing the spool's next frames, so that one which always fails never holds up the others."""

import time

from beltlab.agent.spool import Spool
from beltlab.agent.spool_rows import SpooledFrame, SpoolState

POSTPONE_S = 600
"""For this long, other frames go before one that has failed."""


class MeasuringFailed(Exception):
    """The frame is postponed. The words name it."""


class FrameQueue:
    """It serves one thread."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._failed_at: dict[int, float] = {}
        """By a frame's `time_us`, and by the monotonic clock. The latest failure is last."""

    def postpone(self, frame: SpooledFrame) -> None:
        self._failed_at.pop(frame.time_us, None)
        self._failed_at[frame.time_us] = time.monotonic()

    def next_frame(self, *states: SpoolState) -> SpooledFrame | None:
        frames = self.next_frames(1, *states)
        return frames[0] if frames else None

    def next_frames(self, count: int, *states: SpoolState) -> list[SpooledFrame]:
        """Give the newest. If only postponed ones are left, give those that have waited longest."""
        since = time.monotonic() - POSTPONE_S
        self._failed_at = {time_us: at for time_us, at in self._failed_at.items() if at > since}
        postponed: dict[int, SpooledFrame] = {}
        for state in states:
            frames = self._spool.newest_frames(state, len(self._failed_at) + count)
            untried = [frame for frame in frames if frame.time_us not in self._failed_at]
            if untried:
                return untried[:count]
            postponed |= {frame.time_us: frame for frame in frames}
        in_turn = [postponed[time_us] for time_us in self._failed_at if time_us in postponed]
        return in_turn[:count]
