"""How much room a stream's images will take, and when the disk will be full."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from beltlab.frames.models import Frame
from beltlab.frames.storage import free_disk_bytes
from beltlab.streams.models import Stream, Thinning

GB = 10**9
SECONDS_A_DAY = 86400
LATEST_FRAMES = 1000
"""The camera's rate is taken from this many."""
LEAST_FRAMES = 100
"""Fewer in quick succession are a handful of photos, and no rate that will go on all day."""
GONE_AFTER = timedelta(days=7)
"""A stream that has sent nothing for this long is not expected to fill the disk."""


@dataclass(frozen=True)
class Projection:
    gb_a_day: float
    stored_gb: float
    free_gb: float | None
    """None for a storage without a disk."""
    needed_gb: float | None
    """The most that the stream's rules will keep; None without any."""

    @property
    def days_until_full(self) -> float | None:
        """The days that are left; None if the disk will not fill."""
        if self.free_gb is None or not self.gb_a_day:
            return None
        if self.needed_gb is not None and self.needed_gb - self.stored_gb < self.free_gb:
            return None
        return self.free_gb / self.gb_a_day


def projection(stream: Stream) -> Projection:
    """Project the stream's storage, if its camera goes on as in its latest frames."""
    gb_a_day = _gb_a_day(stream)
    free_bytes = free_disk_bytes()
    return Projection(
        gb_a_day=gb_a_day,
        stored_gb=stream.stored_bytes / GB,
        free_gb=None if free_bytes is None else free_bytes / GB,
        needed_gb=_needed_gb(stream, gb_a_day),
    )


def _gb_a_day(stream: Stream) -> float:
    if stream.retired_at:
        return 0
    rows = stream.frames.order_by("-captured_at").values_list(
        "captured_at", "received_at", "time_source", "archive", "size_bytes", "image", named=True
    )
    frames = [frame for frame in rows[:LATEST_FRAMES] if frame.archive is None]
    if not frames or timezone.now() - frames[0].received_at > GONE_AFTER:
        return 0
    by_camera = [frame for frame in frames if frame.time_source not in Frame.NOT_BY_CAMERA]
    least_seconds = SECONDS_A_DAY
    if len(by_camera) >= LEAST_FRAMES and by_camera[0].captured_at > by_camera[-1].captured_at:
        frames = by_camera
        least_seconds = 0
    seconds = max((frames[0].captured_at - frames[-1].captured_at).total_seconds(), least_seconds)
    # That time holds one wait fewer than there are frames, so one frame is left out.
    stored_bytes = sum(frame.size_bytes for frame in frames[1:] if frame.image)
    return stored_bytes / GB * SECONDS_A_DAY / seconds


def _needed_gb(stream: Stream, gb_a_day: float) -> float | None:
    limits_gb = []
    if stream.keep_days is not None:
        limits_gb.append(stream.keep_days * gb_a_day)
    if stream.keep_gb is not None:
        limits_gb.append(stream.keep_gb)
    thinning = Thinning.objects.filter(stream=stream).first()
    if thinning and thinning.after_days:
        limits_gb.append((thinning.after_days + 1) * gb_a_day)  # It thins whole days.
    if not limits_gb:
        return None
    # No rule removes what the lab may yet claim.
    return max(min(limits_gb), stream.turnaround_days * gb_a_day)
