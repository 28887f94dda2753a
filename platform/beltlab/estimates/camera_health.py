"""How a stream's camera is doing, judged by its latest frames."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from statistics import median_low

from django.utils import timezone

from beltlab.badges import Badge
from beltlab.estimates.camera_states import CameraState, camera_in_words
from beltlab.estimates.recent_frames import RECENT_FRAMES, RecentFrame, recent_frames
from beltlab.frames.models import Frame
from beltlab.streams.models import Stream

FROZEN_AFTER = 3
"""Identical images in a row. A sensor's noise alone makes any two real ones differ."""
TROUBLE_WITHIN = 4
"""A trouble counts if at least half of this many latest frames have it."""
LEAST_REFUSED = 4
"""Fewer refusals say nothing of the camera, even if they are most of its frames."""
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
    recent: list[RecentFrame] = field(default_factory=list)
    """Its latest estimated frames, the newest first."""

    @property
    def badge(self) -> Badge:
        return camera_in_words(self.state)

    @property
    def bad_frames(self) -> list[RecentFrame]:
        """Those of the recent frames that have a trouble, are refused, or repeat a neighbour."""
        flagged = zip(self.recent, _are_bad(self.recent), strict=True)
        return [frame for frame, is_bad in flagged if is_bad]

    @property
    def usual_refusal(self) -> str:
        """The commonest reason among the recent frames, or none."""
        reasons = Counter(frame.refusal for frame in self.recent if frame.refusal)
        return max(reasons, key=lambda reason: reasons[reason], default="")

    @property
    def has_recovered(self) -> bool:
        """Whether its latest frames are all good. A fault that comes and goes takes longer."""
        are_bad = _are_bad(self.recent)
        bad_spells = sum(is_bad for is_bad, _frames in groupby(are_bad))
        return not any(are_bad[:TROUBLE_WITHIN]) and bad_spells <= 1


def camera_health(stream: Stream) -> CameraHealth:
    newest_first = stream.frames.order_by("-captured_at")
    latest = list(newest_first.values_list("captured_at", "time_source")[:RECENT_FRAMES])
    if not latest:
        return CameraHealth(CameraState.NONE)
    last_at, _source = latest[0]
    by_camera = [time for time, source in latest if source not in Frame.NOT_BY_CAMERA]
    usual_wait = _usual_wait(by_camera) if stream.is_belt else None
    recent = recent_frames(stream)
    trouble = _lasting_trouble(recent)
    if is_silent(last_at, usual_wait):
        state = CameraState.SILENT
    elif trouble:
        state = CameraState.of_trouble(trouble)
    elif _is_frozen(recent):
        state = CameraState.FROZEN
    elif _is_mostly_refused(recent):
        state = CameraState.REFUSED
    elif usual_wait:
        state = CameraState.FINE
    else:
        state = CameraState.IDLE
    return CameraHealth(state, last_at, usual_wait, recent)


def is_silent(last_at: datetime, usual_wait: timedelta | None) -> bool:
    if not usual_wait:
        return False
    return timezone.now() - last_at > max(SILENT_AFTER, SILENT_AFTER_USUAL_WAITS * usual_wait)


def _usual_wait(newest_first: list[datetime]) -> timedelta | None:
    waits = [later - earlier for later, earlier in pairwise(newest_first) if later > earlier]
    if len(waits) < STREAMING_LEAST_WAITS:
        return None
    usual_wait = median_low(waits)
    return usual_wait if usual_wait < STREAMING_WAIT_BELOW else None


def _lasting_trouble(newest_first: list[RecentFrame]) -> str:
    troubles = [frame.trouble for frame in newest_first[:TROUBLE_WITHIN]]
    for trouble in troubles:
        if trouble and 2 * troubles.count(trouble) >= len(troubles):
            return trouble
    return ""


def _is_frozen(newest_first: list[RecentFrame]) -> bool:
    hashes = [frame.sha256 for frame in newest_first[:FROZEN_AFTER]]
    return len(hashes) == FROZEN_AFTER and len(set(hashes)) == 1


def _is_mostly_refused(newest_first: list[RecentFrame]) -> bool:
    refused = [frame for frame in newest_first if frame.refusal]
    goes_on = any(frame.refusal for frame in newest_first[:TROUBLE_WITHIN])
    return goes_on and len(refused) >= LEAST_REFUSED and 2 * len(refused) > len(newest_first)


def _are_bad(frames: list[RecentFrame]) -> list[bool]:
    """Say of each frame whether it has a trouble, is refused, or is one of a frozen run."""
    are_bad = []
    for _sha256, identical in groupby(frames, key=lambda frame: frame.sha256):
        run = list(identical)
        is_frozen = len(run) >= FROZEN_AFTER
        are_bad += [is_frozen or bool(frame.trouble or frame.refusal) for frame in run]
    return are_bad
