"""An image arrives. From the API, the upload pages and archives alike, `receive` does this:

1. It looks whether the frame is a repeat, since senders try again whenever they are in doubt.
2. It checks the corrected time, and tells the sender to wait if the workers are too far behind.
3. It checks the image, and stores it if there is room. A crash after this leaves a spare file.
4. In one transaction, it saves the frame and announces `FramesArrived`.

`receive_many` does the same for an agent's bundle of images, which share that transaction.

Workers do the rest, in the order of `pipeline/frames.py`: they measure the frame and record its
estimate (`estimates/recording.py`), add that to the roll-ups, and compare its sample with the lab.
A frame that an agent has measured in the plant comes in through `estimates/from_agent.py` instead.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from http import HTTPStatus
from typing import NamedTuple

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

Identity = tuple[datetime, str]
"""A frame's stated time and hash, which no other frame of its stream has."""


class NotNow(BadInput):
    """Nothing is wrong with the frame. The sender should keep it, and try again."""

    def __init__(self, message: str, status: HTTPStatus, wait_s: int) -> None:
        super().__init__(message)
        self.status = status.value
        self.wait_s = wait_s


@dataclass(frozen=True, eq=False)
class Arrival:
    """An image as it was sent, with the frame that it becomes unless it is a repeat."""

    frame: Frame
    data: bytes
    has_stated_time: bool


class Received(NamedTuple):
    frame: Frame
    is_new: bool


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
) -> Received:
    """Take an image in. Returns its frame, and whether that is new.

    Once this returns, the frame survives any crash. Raises `NotNow` if the sender should try
    again, and any other `BadInput` if that would not help. `new_frame` explains the times.
    """
    arrival = arrival_of(
        stream,
        upload,
        stated_at,
        sample_code,
        clock_correction_s=clock_correction_s,
        belt_speed_m_s=belt_speed_m_s,
        time_source=time_source,
    )
    arrival.frame.archive = archive
    return receive_one(stream, arrival)


def receive_one(stream: Stream, arrival: Arrival) -> Received:
    (outcome,) = receive_many(stream, [arrival])
    if isinstance(outcome, BadInput):
        raise outcome
    return outcome


def arrival_of(
    stream: Stream,
    upload: File[bytes],
    stated_at: datetime | None,
    sample_code: str,
    *,
    clock_correction_s: float,
    belt_speed_m_s: float | None,
    time_source: str,
) -> Arrival:
    """Read an upload, and describe it as a frame."""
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
    return Arrival(frame, data, has_stated_time=stated_at is not None)


def receive_many(stream: Stream, arrivals: Sequence[Arrival]) -> list[Received | BadInput]:
    """Take images in, with one transaction. Each gets what `receive` would return or raise."""
    outcomes: dict[Arrival, Received | BadInput] = {}
    outcomes |= _check_and_store(stream, arrivals)
    accepted = [arrival for arrival in arrivals if arrival not in outcomes]
    if accepted:
        outcomes |= _save(stream, accepted)
    return [outcomes[arrival] for arrival in arrivals]


def _check_and_store(stream: Stream, arrivals: Sequence[Arrival]) -> dict[Arrival, BadInput]:
    """Store the images that are lacking, and give the reason for each that is turned away."""
    known = _known_frames(stream, arrivals)
    # Each of these asks the database once at most, and not at all for repeats.
    check_not_retired = cache(stream.check_not_retired)
    waiting_before = cache(partial(count_waiting, stream))
    added = 0
    turned_away = {}
    for arrival in arrivals:
        frame = arrival.frame
        try:
            # A repeat keeps the time that it has, whatever its sender's clock has done since.
            if arrival not in known:
                check_not_retired()
                check_capture_time(frame.captured_at, timezone.now())
                check_not_closed(stream, frame.captured_at)
                if frame.archive is None:
                    check_backlog(waiting_before() + added, frame.captured_at)
                frame.image = _store_image(frame, arrival.data)
                added += 1
            elif not known[arrival].image:
                frame.image = _store_image(known[arrival], arrival.data)
        except BadInput as reason:
            turned_away[arrival] = reason
    return turned_away


@transaction.atomic
def _save(stream: Stream, arrivals: Sequence[Arrival]) -> dict[Arrival, Received | BadInput]:
    stream.lock()
    # Look again, now with the lock: the same frame may have come twice at once.
    known = _known_frames(stream, arrivals)
    new: dict[Identity, Frame] = {}
    for arrival in arrivals:
        if arrival not in known:
            new.setdefault(_identity_of(arrival.frame), arrival.frame)
    _add_frames(stream, list(new.values()))

    outcomes: dict[Arrival, Received | BadInput] = {}
    for arrival in arrivals:
        saved = known.get(arrival) or new[_identity_of(arrival.frame)]
        is_new = saved is arrival.frame
        try:
            if not is_new:
                _merge_repeat(saved, arrival.frame)
            outcomes[arrival] = Received(saved, is_new)
        except BadInput as reason:
            outcomes[arrival] = reason
    return outcomes


def _add_frames(stream: Stream, frames: list[Frame]) -> None:
    if not frames:
        return
    # Thinning may have moved on before the lock was taken.
    check_not_closed(stream, min(frame.captured_at for frame in frames))
    Frame.objects.bulk_create(frames)
    stream.count_bytes(sum(frame.size_bytes for frame in frames))
    ids_by_urgency = defaultdict(list)
    for frame in frames:
        urgency = Urgency.ARCHIVE if frame.archive else urgency_of(frame.captured_at)
        ids_by_urgency[urgency].append(frame.pk)
    for urgency, frame_ids in ids_by_urgency.items():
        announce(FramesArrived(stream.pk, frame_ids, urgency, stream.has_outlines))


def _known_frames(stream: Stream, arrivals: Sequence[Arrival]) -> dict[Arrival, Frame]:
    """Find the stream's frames of the same bytes and, where one was stated, of the same time."""
    times = [arrival.frame.stated_at for arrival in arrivals]
    hashes = [arrival.frame.sha256 for arrival in arrivals]
    similar = Frame.including_set_aside.filter(
        stream=stream, stated_at__in=times, sha256__in=hashes
    )
    # Mostly there is none, and a query for ids is built in half the time.
    found = Frame.including_set_aside.in_bulk(list(similar.values_list("pk", flat=True)))
    by_identity = {_identity_of(frame): frame for frame in found.values()}

    known = {}
    for arrival in arrivals:
        if arrival.has_stated_time:
            same = by_identity.get(_identity_of(arrival.frame))
        else:
            # So a photo that was set aside for its time or its code can be dropped in again.
            same = Frame.objects.filter(stream=stream, sha256=arrival.frame.sha256).last()
        if same:
            known[arrival] = same
    return known


def _identity_of(frame: Frame) -> Identity:
    return frame.stated_at, frame.sha256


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
        zone = stated_at.tzinfo or stream.plant.zone
        stated_at = stated_in_utc(stated_at, zone)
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


def count_waiting(stream: Stream) -> int:
    """Count the stream's frames that wait for a worker, but no further than any limit."""
    return waiting_jobs(stream)[: 2 * MOST_WAITING].count()


def check_backlog(waiting: int, captured_at: datetime) -> None:
    """Raise `NotNow` if that many waiting frames are too many to take another of that time."""
    most = MOST_WAITING
    if urgency_of(captured_at) == Urgency.LIVE:
        most = 2 * MOST_WAITING
    if waiting >= most:
        message = f"{most:,} frames of this stream are waiting for a worker already."
        raise NotNow(message, HTTPStatus.TOO_MANY_REQUESTS, wait_s=5)


def waiting_jobs(stream: Stream) -> QuerySet[Job]:
    """Find the job of each new frame that no worker has taken yet."""
    return Job.objects.filter(lane=stream.pk, state=Job.State.QUEUED, kind__in=NEW_FRAME_JOBS)


def is_busy(stream: Stream) -> bool:
    """Tell whether any new frame is waiting, or being estimated."""
    unfinished = Job.objects.filter(lane=stream.pk, state__in=[Job.State.QUEUED, Job.State.RUNNING])
    return unfinished.filter(kind__in=NEW_FRAME_JOBS).exists()
