"""Taking an archive out again."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from beltlab.estimates.models import Estimate, FrameFeatures
from beltlab.estimates.rollups import mark_stale
from beltlab.events import EstimatesOutdated, MatchingChanged, SamplesChanged, announce
from beltlab.frames.models import Archive, Frame
from beltlab.lab.models import Sample, SampleFrame
from beltlab.lab.revising import undo_import
from beltlab.streams.models import SetupVersion, Stream

FRAMES_AT_A_TIME = 500
"""Few enough that live frames never wait long for the locks."""


def undo_archive(archive: Archive, by: str) -> int:
    """Delete its photos and their estimates. Its lab results are retracted, and stay on record.

    Returns how many frames were deleted.
    """
    stream = archive.stream
    reason = f"Archive {archive.pk} was undone."
    for source in archive.lab_imports.all():
        undo_import(source, by, reason)

    deleted = 0
    while frames := list(archive.frames.order_by("captured_at")[:FRAMES_AT_A_TIME]):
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


@transaction.atomic
def _delete_rows(stream: Stream, frames: list[Frame], by: str, reason: str) -> None:
    """Delete the frames, which are in order of capture, from their stream and their samples."""
    stream.plant.lock()
    stream.lock()
    times = [frame.captured_at for frame in frames]
    by_window = Q(stream=stream, starts_at__lte=times[-1], ends_at__gt=times[0])
    by_code = Q(links__frame__in=frames)
    samples = list(Sample.objects.filter(by_window | by_code).distinct())

    SampleFrame.objects.filter(frame__in=frames).delete()
    Frame.objects.filter(pk__in=[frame.pk for frame in frames]).delete()
    stream.count_bytes(-sum(frame.size_bytes for frame in frames if frame.image))
    mark_stale(stream, times)
    for sample in samples:
        _update_after_losing_frames(sample, by, reason)


def _update_after_losing_frames(sample: Sample, by: str, reason: str) -> None:
    first_linked_at = sample.first_linked_at()
    has_window = sample.ends_at is not None
    if not first_linked_at and not has_window and not sample.results.exists():
        sample.delete()
        return
    if not has_window:
        sample.starts_at = first_linked_at
        if not first_linked_at and not sample.sampled_at:
            sample.sampled_on = None  # So that the next frame with its code can claim it.
        sample.save()
    sample.changes.create(what="It lost frames.", changed_by=by, reason=reason)
    announce(SamplesChanged([sample.pk]))


def _delete_setup(stream: Stream, setup: SetupVersion) -> None:
    """Delete the archive's set-up. Other frames that came to use it are estimated again."""
    estimates = Estimate.objects.filter(setup=setup)
    other_frame_ids = list(estimates.values_list("frame", flat=True))
    estimates.delete()
    FrameFeatures.objects.filter(setup=setup).delete()
    setup.delete()
    announce(EstimatesOutdated(stream.pk, other_frame_ids, stream.has_outlines))
    announce(MatchingChanged(stream.pk))
