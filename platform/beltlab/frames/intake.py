"""An image arrives: check it, store it, record it, and ask for its estimates."""

import errno
import hashlib
from datetime import datetime, timedelta
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from beltlab.events import FramesArrived, Urgency, announce
from beltlab.frames.capture import in_utc
from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.frames.models import Frame
from beltlab.jobs.models import Job
from beltlab.jobs.names import JobName
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import check_size

LIVE_WITHIN = timedelta(seconds=30)
MOST_WAITING = 5000
"""Frames of one stream. Live ones are taken until there are twice as many."""
SPARE_BYTES = 200 * 2**20
"""Left free, so that the database can still record, and retention can still run."""
WAITING_KINDS = (JobName.ESTIMATE, JobName.OUTLINE, JobName.ESTIMATE_LATE, JobName.OUTLINE_LATE)


class NotNow(BadInput):
    """Nothing is wrong with the frame. The sender should keep it, and try again."""

    def __init__(self, message: str, status: int, wait_s: int) -> None:
        super().__init__(message)
        self.status, self.wait_s = status, wait_s


def receive(
    stream: Stream,
    upload: File[bytes],
    stated_at: datetime | None,
    sample_code: str = "",
    **details: Any,
) -> tuple[Frame, bool]:
    """The frame, and whether it is new. Once this returns, the frame survives any crash.

    The same stream, time and bytes are the same frame. Without a time, the same bytes are.
    """
    check_size(upload.size, images.MAX_BYTES)
    data = upload.read()
    sha256, name = hashlib.sha256(data).hexdigest(), upload.name or ""
    new = described(stream, stated_at, sha256, len(data), name, sample_code, **details)
    same = Frame.objects.filter(stream=stream, sha256=sha256)
    same = same.filter(stated_at=new.stated_at) if stated_at else same
    known = same.last()
    if not known and not new.archive:
        check_backlog(stream, new.captured_at)
    if known is None or not known.image:
        new.image = _store(known or new, data)
    with transaction.atomic():
        stream.lock()
        if known := same.last():
            return _repeat(known, new), False
        new.save()
        stream.count_bytes(new.size_bytes)
        urgency = Urgency.ARCHIVE if new.archive else urgency_of(new.captured_at)
        announce(FramesArrived(stream.pk, [new.pk], urgency, stream.has_outlines))
    return new, True


def described(
    stream: Stream,
    stated_at: datetime | None,
    sha256: str,
    size_bytes: int,
    name: str,
    sample_code: str = "",
    clock_correction_s: float = 0,
    belt_speed_m_s: float | None = None,
    time_source: str = Frame.TimeSource.SENDER,
    **others: Any,
) -> Frame:
    """Not yet saved."""
    zone = stream.plant.zone
    time = in_utc(stated_at, zone) if stated_at else timezone.now()
    return Frame(
        stream=stream,
        stated_at=time,
        captured_at=time + timedelta(seconds=clock_correction_s),
        time_source=time_source if stated_at else Frame.TimeSource.UPLOAD,
        sha256=sha256,
        size_bytes=size_bytes,
        name=name[-255:],
        sample_code=tidy_code(sample_code)[:CODE_LENGTH],
        belt_speed_m_s=belt_speed_m_s,
        belt_running=None if belt_speed_m_s is None else belt_speed_m_s > 0,
        **others,
    )


def urgency_of(captured_at: datetime) -> Urgency:
    if timezone.now() - captured_at < LIVE_WITHIN:
        return Urgency.LIVE
    return Urgency.LATE


def waiting(stream: Stream) -> QuerySet[Job]:
    return Job.objects.filter(lane=stream.pk, state=Job.State.QUEUED, kind__in=WAITING_KINDS)


def is_busy(stream: Stream) -> bool:
    unfinished = Job.objects.filter(lane=stream.pk, state__in=[Job.State.QUEUED, Job.State.RUNNING])
    return unfinished.filter(kind__in=WAITING_KINDS).exists()


def check_backlog(stream: Stream, captured_at: datetime) -> None:
    most = MOST_WAITING
    if urgency_of(captured_at) == Urgency.LIVE:
        most = 2 * MOST_WAITING
    if waiting(stream)[most - 1 : most].exists():
        raise NotNow(f"{most:,} frames of this stream are waiting for a worker already.", 429, 5)


def _store(frame: Frame, data: bytes) -> str:
    time = frame.stated_at
    folder = f"{frame.stream.organisation_id}/frames/{frame.stream_id}/{time:%Y/%m/%d/%H}"
    name = f"{folder}/{time:%M%S.%f}-{frame.sha256}{images.verify(data)}"
    full = NotNow(
        "The server's disk is full. Free some space, or set a rule for keeping images.", 507, 30
    )
    if (disk := getattr(default_storage, "disk", None)) and disk()[0] < SPARE_BYTES + len(data):
        raise full
    try:
        return default_storage.save(name, ContentFile(data))
    except OSError as error:
        raise full if error.errno in (errno.ENOSPC, errno.EDQUOT) else error from None


def _repeat(frame: Frame, sent: Frame) -> Frame:
    """A repeat may bring the image or the code that the frame lacked, but not another code."""
    if sent.sample_code and frame.sample_code not in ("", sent.sample_code):
        raise BadInput(f"This image is already part of the sample '{frame.sample_code}'.")
    frame.sample_code = sent.sample_code or frame.sample_code
    if sent.image and not frame.image:
        frame.image, frame.image_gone = sent.image, False
        frame.stream.count_bytes(frame.size_bytes)
    frame.save(update_fields=["sample_code", "image", "image_gone"])
    # Links a new code, and gives a frame that failed another chance. Nothing is measured twice.
    announce(FramesArrived(frame.stream_id, [frame.pk], Urgency.LATE, needs_outlining=False))
    return frame
