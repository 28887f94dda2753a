"""An image arrives. The API, the upload pages and archives all call `receive`, which does this:

1. It looks whether the frame is a repeat, since senders try again whenever they are in doubt.
2. It checks the corrected time, and tells the sender to wait if the workers are too far behind.
3. It checks the image, and stores it if there is room. A crash after this leaves a spare file.
4. In one transaction, it saves the frame and announces `FramesArrived`.

Workers do the rest, in the order of `pipeline.py`: they measure the frame and record its estimate
(`estimates/recording.py`), add that to the roll-ups, and compare its sample with the lab. A frame
that an agent has measured in the plant comes in through `estimates/from_agent.py` instead.
"""

import hashlib
from datetime import datetime, timedelta
from http import HTTPStatus

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from beltlab.events import FramesArrived, Urgency, announce
from beltlab.frames.capture import check_capture_time, not_after_now, stated_in_utc
from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.frames.models import FILE_NAME_LENGTH, Archive, Frame
from beltlab.frames.storage import free_disk_bytes
from beltlab.jobs.models import Job
from beltlab.jobs.names import JobName
from beltlab.jobs.outages import is_full_disk
from beltlab.streams.models import Stream
from beltlab.streams.thinned import check_not_closed
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import check_size

LIVE_WITHIN = timedelta(seconds=30)
"""A frame that is younger than this when it arrives goes before all others."""
MOST_WAITING = 5000
"""Frames of one stream. Live ones are taken until there are twice as many."""
SPARE_BYTES = 200 * 2**20
"""Left free, so that the database can still record, and retention can still run."""
NEW_FRAME_JOBS = (JobName.ESTIMATE, JobName.OUTLINE, JobName.ESTIMATE_LATE, JobName.OUTLINE_LATE)
"""These make up a stream's backlog. Archives and second estimates do not."""


class NotNow(BadInput):
    """Nothing is wrong with the frame. The sender should keep it, and try again."""

    def __init__(self, message: str, status: HTTPStatus, wait_s: int) -> None:
        super().__init__(message)
        self.status = status.value
        self.wait_s = wait_s


def receive(
    stream: Stream,
    upload: File[bytes],
    stated_at: datetime | None,
    sample_code: str = "",
    *,
    clock_correction_s: float = 0,
    belt_speed_m_s: float | None = None,
    time_source: str = Frame.TimeSource.SENDER,
    archive: Archive | None = None,
) -> tuple[Frame, bool]:
    """Take an image in. Returns its frame, and whether that is new.

    Once this returns, the frame survives any crash. Raises `NotNow` if the sender should try
    again, and any other `BadInput` if that would not help. `new_frame` explains the times.
    """
    check_size(upload.size, images.MAX_BYTES)
    data = upload.read()
    frame = new_frame(
        stream,
        stated_at,
        sha256=hashlib.sha256(data).hexdigest(),
        size_bytes=len(data),
        name=upload.name or "",
        sample_code=sample_code,
        clock_correction_s=clock_correction_s,
        belt_speed_m_s=belt_speed_m_s,
        time_source=time_source,
    )
    frame.archive = archive

    same_frames = _same_frames(frame, has_stated_time=stated_at is not None)
    known = same_frames.last()

    # A repeat keeps the time that it has, whatever its sender's clock has done since.
    if known is None:
        stream.check_not_retired()
        check_capture_time(frame.captured_at, timezone.now())
        check_not_closed(stream, frame.captured_at)
    if known is None and archive is None:
        check_backlog(stream, frame.captured_at)
    if known is None:
        frame.image = _store_image(frame, data)
    elif not known.image:
        frame.image = _store_image(known, data)

    with transaction.atomic():
        stream.lock()
        # Look again, now with the lock: the same frame may have come twice at once.
        known = same_frames.last()
        if known:
            _merge_repeat(known, frame)
            return known, False
        check_not_closed(stream, frame.captured_at)
        frame.save()
        stream.count_bytes(frame.size_bytes)
        urgency = Urgency.ARCHIVE if archive else urgency_of(frame.captured_at)
        announce(FramesArrived(stream.pk, [frame.pk], urgency, stream.has_outlines))
    return frame, True


def _same_frames(frame: Frame, has_stated_time: bool) -> QuerySet[Frame]:
    """Find the stream's frames of the same bytes and, if one was stated, of the same time."""
    if has_stated_time:
        candidates = Frame.including_set_aside.filter(stated_at=frame.stated_at)
    else:
        # So a photo that was set aside for its time or its code can be dropped in again.
        candidates = Frame.objects.all()
    return candidates.filter(stream=frame.stream, sha256=frame.sha256)


def new_frame(
    stream: Stream,
    stated_at: datetime | None,
    sha256: str,
    size_bytes: int,
    name: str,
    sample_code: str = "",
    clock_correction_s: float = 0,
    belt_speed_m_s: float | None = None,
    time_source: str = Frame.TimeSource.SENDER,
) -> Frame:
    """Make an unsaved frame, without its image, from what the sender says.

    `stated_at` is by the sender's clock, to which `clock_correction_s` is added. Without an offset
    it is the plant's local time. Without any time, the frame gets that of now. Whoever saves
    the frame calls `check_capture_time` first.
    """
    if stated_at:
        stated_at = stated_in_utc(stated_at, stream.plant.zone)
    else:
        stated_at = timezone.now()
        time_source = Frame.TimeSource.UPLOAD
    captured_at = stated_at + timedelta(seconds=clock_correction_s)
    if time_source == Frame.TimeSource.DAY:
        captured_at = not_after_now(captured_at, timezone.now())
    return Frame(
        stream=stream,
        stated_at=stated_at,
        captured_at=captured_at,
        time_source=time_source,
        sha256=sha256,
        size_bytes=size_bytes,
        name=name[-FILE_NAME_LENGTH:],
        sample_code=tidy_code(sample_code)[:CODE_LENGTH],
        belt_speed_m_s=belt_speed_m_s,
        belt_running=None if belt_speed_m_s is None else belt_speed_m_s > 0,
    )


def _store_image(frame: Frame, data: bytes) -> str:
    """Check that the image is whole, note its size, and store it. Returns its name there."""
    suffix = images.verify(data)
    frame.width_px, frame.height_px = images.size_of(data, frame.setup.decoding)
    time = frame.stated_at
    folder = f"{frame.stream.organisation_id}/frames/{frame.stream_id}/{time:%Y/%m/%d/%H}"
    name = f"{folder}/{time:%M%S.%f}-{frame.sha256}{suffix}"

    free_bytes = free_disk_bytes()
    if free_bytes is not None and free_bytes < SPARE_BYTES + len(data):
        raise _disk_is_full()
    try:
        return default_storage.save(name, ContentFile(data))
    except OSError as error:
        if is_full_disk(error):
            raise _disk_is_full() from None
        raise


def _disk_is_full() -> NotNow:
    message = "The server's disk is full. Free some space, or set a rule for keeping images."
    return NotNow(message, HTTPStatus.INSUFFICIENT_STORAGE, wait_s=30)


def _merge_repeat(known: Frame, repeat: Frame) -> None:
    """Give the known frame the image or the code that it lacked. Another code is refused."""
    if repeat.sample_code:
        if known.sample_code and known.sample_code != repeat.sample_code:
            raise BadInput(f"This image is already part of the sample '{known.sample_code}'.")
        known.sample_code = repeat.sample_code
    if repeat.image and not known.image:
        known.image = repeat.image
        known.image_gone = False
        known.stream.count_bytes(known.size_bytes)
    known.save(update_fields=["sample_code", "image", "image_gone"])
    # Links a new code, and gives a frame without an answer another chance.
    announce(FramesArrived(known.stream_id, [known.pk], Urgency.LATE, needs_outlining=False))


# The backlog


def urgency_of(captured_at: datetime) -> Urgency:
    if timezone.now() - captured_at < LIVE_WITHIN:
        return Urgency.LIVE
    return Urgency.LATE


def check_backlog(stream: Stream, captured_at: datetime) -> None:
    """Raise `NotNow` if too many frames are waiting to take another of that time."""
    most = MOST_WAITING
    if urgency_of(captured_at) == Urgency.LIVE:
        most = 2 * MOST_WAITING
    # Asking for that one row, unlike counting, stops at the limit.
    if waiting_jobs(stream)[most - 1 : most].exists():
        message = f"{most:,} frames of this stream are waiting for a worker already."
        raise NotNow(message, HTTPStatus.TOO_MANY_REQUESTS, wait_s=5)


def waiting_jobs(stream: Stream) -> QuerySet[Job]:
    """Find the job of each new frame that no worker has taken yet."""
    return Job.objects.filter(lane=stream.pk, state=Job.State.QUEUED, kind__in=NEW_FRAME_JOBS)


def is_busy(stream: Stream) -> bool:
    """Tell whether any new frame is waiting, or being estimated."""
    unfinished = Job.objects.filter(lane=stream.pk, state__in=[Job.State.QUEUED, Job.State.RUNNING])
    return unfinished.filter(kind__in=NEW_FRAME_JOBS).exists()
