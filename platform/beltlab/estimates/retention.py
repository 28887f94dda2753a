"""Removing old images, by a rule that someone has set. Features and estimates always stay."""

from datetime import timedelta
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from beltlab.estimates.models import Estimate
from beltlab.estimates.storage_projection import GB
from beltlab.events import RetentionDue, announce
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.lab.models import Sample
from beltlab.streams.models import Stream

IMAGES_AT_A_TIME = 1000


@transaction.atomic
def set_rule(
    stream: Stream, keep_days: int | None, keep_gb: float | None, turnaround_days: int
) -> None:
    Stream.objects.filter(pk=stream.pk).update(
        keep_days=keep_days, keep_gb=keep_gb, turnaround_days=turnaround_days
    )
    announce(RetentionDue(stream.pk))


def streams_with_rule() -> QuerySet[Stream]:
    """Find them in all tenants."""
    return Stream.across_tenants.exclude(keep_days=None, keep_gb=None)


def _removable(stream: Stream) -> QuerySet[Frame]:
    """Find the frames whose images nothing needs any more, the oldest first."""
    frames = stream.frames.filter(~Q(image=""))
    # A sample that is still at the lab may turn out to have a younger one.
    claimable_since = timezone.now() - timedelta(days=stream.turnaround_days)
    frames = frames.filter(captured_at__lt=claimable_since, received_at__lt=claimable_since)
    # Without an estimate, it has yet to be measured.
    frames = frames.filter(Exists(Estimate.objects.filter(frame=OuterRef("pk"))))
    # A sample's or an alert's stays for good.
    windows = Sample.objects.filter(
        stream=stream, starts_at__lte=OuterRef("captured_at"), ends_at__gte=OuterRef("captured_at")
    )
    frames = frames.filter(~Exists(windows), pinned=False, sample_code="")
    return frames.order_by("captured_at")


def remove_old_images(stream_ids: list[int]) -> Commit:
    """Remove some of the images that the stream's rule no longer keeps, the oldest first."""
    (stream_id,) = stream_ids
    stream = Stream.objects.get(pk=stream_id)
    candidate_ids = [frame.pk for frame in _beyond_the_rule(stream, _removable(stream))]

    def commit() -> None:
        stream.plant.lock()  # Nothing is pinned meanwhile.
        stream.lock()
        stream.refresh_from_db()
        # The rule, or what a frame is needed for, may have changed since.
        gone = _beyond_the_rule(stream, _removable(stream).filter(pk__in=candidate_ids))
        Frame.objects.filter(pk__in=[frame.pk for frame in gone]).update(image="", image_gone=True)
        stream.count_bytes(-sum(frame.size_bytes for frame in gone))
        # The rows first: a crash then only leaves a spare file, which the audit finds.
        for frame in gone:
            transaction.on_commit(partial(default_storage.delete, frame.image.name))
        if len(candidate_ids) == IMAGES_AT_A_TIME:
            announce(RetentionDue(stream.pk))

    return commit


def _beyond_the_rule(stream: Stream, oldest_first: QuerySet[Frame]) -> list[Frame]:
    """Take frames from the start for as long as they are too old, or there are too many bytes."""
    excess_bytes = 0.0
    if stream.keep_gb is not None:
        excess_bytes = stream.stored_bytes - stream.keep_gb * GB
    now = timezone.now()
    taken = []
    for frame in oldest_first[:IMAGES_AT_A_TIME]:
        is_too_old = stream.keep_days and now - frame.captured_at > timedelta(stream.keep_days)
        if not is_too_old and excess_bytes <= 0:
            break
        taken.append(frame)
        excess_bytes -= frame.size_bytes
    return taken
