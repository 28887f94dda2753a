"""A stream's latest estimated frames, with what was wrong with each."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models.fields.json import KT

from beltlab.estimates.models import of_record
from beltlab.estimates.recording import NO_MODEL
from beltlab.estimates.stored_features import FOR_WANT_OF_IMAGE
from beltlab.frames.models import Frame
from beltlab.registry.versions import DAMAGED
from beltlab.streams.models import Stream

RECENT_FRAMES = 12
NO_FAULT_OF_THE_FRAME = (NO_MODEL, DAMAGED, *FOR_WANT_OF_IMAGE)


@dataclass
class RecentFrame:
    captured_at: datetime
    sha256: str
    trouble: str
    is_from_camera: bool
    """False for an archive's, and for a photo that someone dropped in without a time."""
    refusal: str = ""
    """The reason, if any quantity was refused for what the frame shows."""


def recent_frames(stream: Stream) -> list[RecentFrame]:
    """List them, the newest first. Those that wait for a worker say nothing of the picture yet."""
    by_id: dict[int, RecentFrame] = {}
    for quantity in stream.quantities:
        estimates = of_record(stream, quantity).annotate(reason=KT("answer__reason"))
        rows = estimates.order_by("-captured_at").values_list(
            "frame",
            "captured_at",
            "reason",
            "frame__sha256",
            "frame__trouble",
            "frame__archive",
            "frame__time_source",
        )
        for frame_id, time, reason, sha256, trouble, archive_id, source in rows[:RECENT_FRAMES]:
            is_from_camera = archive_id is None and source not in Frame.NOT_BY_CAMERA
            frame = by_id.setdefault(frame_id, RecentFrame(time, sha256, trouble, is_from_camera))
            if reason and reason not in NO_FAULT_OF_THE_FRAME:
                frame.refusal = reason
    newest_first = sorted(by_id.values(), key=lambda frame: frame.captured_at, reverse=True)
    return newest_first[:RECENT_FRAMES]
