"""Taking an archive out again."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from beltlab.databases.steps import short_step
from beltlab.estimates.models import Correction, Estimate, FrameFeatures
from beltlab.estimates.rollups import mark_stale
from beltlab.events import EstimatesOutdated, MatchingChanged, announce
from beltlab.frames.models import Archive, Frame
from beltlab.lab.losing_frames import take_from_samples
from beltlab.lab.revising import undo_import
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.thinned import check_not_closed

FRAMES_AT_A_TIME = 30
"""Few enough that live frames never wait long for the locks."""


def undo_archive(archive: Archive, by: str) -> int:
    """Delete its photos and their estimates. Its lab results are retracted, and stay on record.

    Returns how many frames were deleted.
    """
    stream = archive.stream
    first = archive.frames.order_by("captured_at").first()
    if first:
        check_not_closed(stream, first.captured_at)
    reason = f"Archive {archive.pk} was undone."
    for source in archive.lab_imports.all():
        undo_import(source, by, reason)

    deleted = 0
    remaining = Frame.including_set_aside.filter(archive=archive).order_by("captured_at")
    while frames := list(remaining[:FRAMES_AT_A_TIME]):
        # The rows first: a crash then only leaves a spare file, which the audit finds.
        _delete_rows(stream, frames, by, reason)
        for frame in frames:
            if frame.image:
                default_storage.delete(frame.image.name)
        deleted += len(frames)

    with transaction.atomic():
        if archive.setup:
            _delete_setup(stream, archive.setup)
        Archive.objects.filter(pk=archive.pk).update(undone_at=timezone.now())
    return deleted


@short_step()
def _delete_rows(stream: Stream, frames: list[Frame], by: str, reason: str) -> None:
    """Delete the frames from their stream and their samples."""
    stream.plant.lock()
    stream.lock()
    check_not_closed(stream, frames[0].captured_at)
    take_from_samples(stream, frames, by, reason)
    Frame.including_set_aside.filter(pk__in=[frame.pk for frame in frames]).delete()
    stream.count_bytes(-sum(frame.size_bytes for frame in frames if frame.image))
    mark_stale(stream, [frame.captured_at for frame in frames])


def _delete_setup(stream: Stream, setup: SetupVersion) -> None:
    """Delete the archive's set-up. Other frames that came to use it are estimated again."""
    estimates = Estimate.objects.filter(setup=setup)
    other_frame_ids = list(estimates.values_list("frame", flat=True))
    estimates.delete()
    FrameFeatures.objects.filter(setup=setup).delete()
    Correction.objects.filter(setup=setup).delete()
    setup.delete()
    announce(EstimatesOutdated(stream.pk, other_frame_ids, stream.has_outlines))
    announce(MatchingChanged(stream.pk))
