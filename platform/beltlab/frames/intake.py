"""An image arrives: check it, store it, record it, and ask for its estimates."""

import hashlib
from datetime import datetime

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from beltlab.frames.capture import in_utc
from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.frames.models import Archive, Frame
from beltlab.jobs.kinds import enqueue
from beltlab.streams.models import QuantityName, Stream
from estimators import images
from estimators.errors import BadInput
from estimators.files import check_size


def receive(
    stream: Stream,
    upload: File[bytes],
    captured_at: datetime | None,
    sample_code: str = "",
    belt_speed_m_s: float | None = None,
    time_source: str = Frame.TimeSource.SENDER,
    archive: Archive | None = None,
) -> tuple[Frame, bool]:
    """The frame, and whether it is new. Once this returns, the frame survives any crash.

    The same stream, time and bytes are the same frame. Without a time, the same bytes are.
    """
    check_size(upload.size, images.MAX_BYTES)
    data, sample_code = upload.read(), tidy_code(sample_code)[:CODE_LENGTH]
    sha256 = hashlib.sha256(data).hexdigest()
    same = Frame.objects.filter(stream=stream, sha256=sha256)
    time = in_utc(captured_at, stream.plant.zone) if captured_at else timezone.now()
    if captured_at:
        same = same.filter(captured_at=time)
    if frame := same.last():
        return _repeat(frame, sample_code), False

    folder = f"{stream.organisation_id}/frames/{stream.pk}/{time:%Y/%m/%d/%H}"
    name = f"{folder}/{time:%M%S.%f}-{sha256}{images.verify(data)}"
    default_storage.save(name, ContentFile(data))
    with transaction.atomic():
        stream.lock()
        if frame := same.last():
            return _repeat(frame, sample_code), False
        frame = Frame.objects.create(
            stream=stream,
            captured_at=time,
            time_source=time_source if captured_at else Frame.TimeSource.UPLOAD,
            sha256=sha256,
            name=(upload.name or "")[-255:],
            image=name,
            sample_code=sample_code,
            belt_speed_m_s=belt_speed_m_s,
            belt_running=None if belt_speed_m_s is None else belt_speed_m_s > 0,
            archive=archive,
        )
        live = "outline" if QuantityName.PSD in stream.quantities else "estimate"
        enqueue("estimate again" if archive else live, [frame.pk])
    return frame, True


@transaction.atomic
def _repeat(frame: Frame, sample_code: str) -> Frame:
    """A repeat may bring the code that the frame lacked, but not another one."""
    if sample_code and sample_code != frame.sample_code:
        if not Frame.objects.filter(pk=frame.pk, sample_code="").update(sample_code=sample_code):
            frame.refresh_from_db()
            if sample_code != frame.sample_code:
                raise BadInput(f"This image is already part of the sample '{frame.sample_code}'.")
        frame.sample_code = sample_code
    # Links a new code, and gives a frame that failed another chance. Nothing is measured twice.
    enqueue("estimate", [frame.pk])
    return frame
