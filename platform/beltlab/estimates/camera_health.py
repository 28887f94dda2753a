"""How a stream's camera is doing, judged by its latest frames."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from django.utils import timezone

from beltlab.badges import Badge
from beltlab.estimates.camera_states import CameraState, camera_in_words
from beltlab.streams.models import Stream

RECENT_FRAMES = 12
FROZEN_AFTER = 3
"""Identical images in a row. A sensor's noise alone makes any two real ones differ."""
TROUBLE_WITHIN = 4
"""A trouble counts if at least half of this many latest frames have it."""
SILENT_AFTER = timedelta(minutes=2)
SILENT_AFTER_USUAL_WAITS = 5
"""A camera is silent only when both have passed."""
STREAMING_LEAST_WAITS = 5
STREAMING_WAIT_BELOW = timedelta(minutes=10)
"""With fewer frames or longer waits, photos come now and then, and a pause means nothing."""


@dataclass(frozen=True)
class CameraHealth:
    state: CameraState
    last_at: datetime | None = None
    usual_wait: timedelta | None = None
    """Between frames. None unless the camera is a belt's, and sends steadily."""

    @property
    def badge(self) -> Badge:
        return camera_in_words(self.state)


class _RecentFrame(NamedTuple):
    captured_at: datetime
    sha256: str
    trouble: str


def camera_health(stream: Stream) -> CameraHealth:
    rows = stream.frames.order_by("-captured_at").values_list("captured_at", "sha256", "trouble")
    newest_first = [_RecentFrame(*row) for row in rows[:RECENT_FRAMES]]
    if not newest_first:
        return CameraHealth(CameraState.NONE)
    last_at = newest_first[0].captured_at
    usual_wait = _usual_wait(newest_first) if stream.is_belt else None
    trouble = _lasting_trouble(newest_first)
    if is_silent(last_at, usual_wait):
        state = CameraState.SILENT
    elif trouble:
        state = CameraState(trouble)
    elif _is_frozen(newest_first):
        state = CameraState.FROZEN
    elif usual_wait:
        state = CameraState.FINE
    else:
        state = CameraState.IDLE
    return CameraHealth(state, last_at, usual_wait)


def is_silent(last_at: datetime, usual_wait: timedelta | None) -> bool:
    if not usual_wait:
        return False
    return timezone.now() - last_at > max(SILENT_AFTER, SILENT_AFTER_USUAL_WAITS * usual_wait)


def _usual_wait(newest_first: list[_RecentFrame]) -> timedelta | None:
    times = [frame.captured_at for frame in newest_first]
    waits = [later - earlier for later, earlier in pairwise(times) if later > earlier]
    if len(waits) < STREAMING_LEAST_WAITS:
        return None
    usual_wait = median_low(waits)
    return usual_wait if usual_wait < STREAMING_WAIT_BELOW else None


def _lasting_trouble(newest_first: list[_RecentFrame]) -> str:
    troubles = [frame.trouble for frame in newest_first[:TROUBLE_WITHIN]]
    for trouble in troubles:
        if trouble and 2 * troubles.count(trouble) >= len(troubles):
            return trouble
    return ""


def _is_frozen(newest_first: list[_RecentFrame]) -> bool:
    hashes = [frame.sha256 for frame in newest_first[:FROZEN_AFTER]]
    return len(hashes) == FROZEN_AFTER and len(set(hashes)) == 1
