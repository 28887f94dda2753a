"""Removing old images, by a rule that someone has set. Features and estimates always stay."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from beltlab.estimates.models import Estimate
from beltlab.events import RetentionDue, announce
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.lab.models import Sample
from beltlab.streams.models import Stream

GB = 10**9
AT_A_TIME = 1000


@dataclass(frozen=True)
class Projection:
    gb_a_day: float
    stored_gb: float
    free_gb: float | None
    needed_gb: float | None
    """At most, under the rule; None without one."""

    @property
    def days_until_full(self) -> float | None:
        fits = self.needed_gb is not None and self.needed_gb - self.stored_gb < (self.free_gb or 0)
        return (
            None
            if fits or not self.gb_a_day or self.free_gb is None
            else self.free_gb / self.gb_a_day
        )


def projection(stream: Stream) -> Projection:
    """If the camera goes on as in its latest frames."""
    latest = list(
        stream.frames.order_by("-captured_at").values_list("captured_at", "size_bytes", "image")[
            :1000
        ]
    )
    seconds = (latest[0][0] - latest[-1][0]).total_seconds() if latest else 0
    gb_a_day = (
        sum(size for _, size, image in latest[1:] if image) / GB * 86400 / seconds if seconds else 0
    )
    limits = [stream.keep_days and stream.keep_days * gb_a_day, stream.keep_gb]
    needed = min((gb for gb in limits if gb is not None), default=None)
    disk = getattr(default_storage, "disk", None)
    return Projection(
        gb_a_day,
        stream.stored_bytes / GB,
        disk()[0] / GB if disk else None,
        None if needed is None else max(needed, stream.turnaround_days * gb_a_day),
    )


@transaction.atomic
def set_rule(
    stream: Stream, keep_days: int | None, keep_gb: float | None, turnaround_days: int
) -> None:
    rule = {"keep_days": keep_days, "keep_gb": keep_gb, "turnaround_days": turnaround_days}
    Stream.objects.filter(pk=stream.pk).update(**rule)
    announce(RetentionDue(stream.pk))


def streams_with_rule() -> QuerySet[Stream]:
    """Find them in all tenants."""
    return Stream.across_tenants.exclude(keep_days=None, keep_gb=None)


def _removable(stream: Stream) -> QuerySet[Frame]:
    """Not a sample's or an alert's, nor one that a sample still at the lab may turn out to have."""
    settled = timezone.now() - timedelta(days=stream.turnaround_days)
    windows = Sample.objects.filter(
        stream=stream, starts_at__lte=OuterRef("captured_at"), ends_at__gte=OuterRef("captured_at")
    )
    frames = stream.frames.filter(~Q(image=""), captured_at__lt=settled, received_at__lt=settled)
    frames = frames.filter(Exists(Estimate.objects.filter(frame=OuterRef("pk"))), ~Exists(windows))
    return frames.filter(pinned=False, sample_code="").order_by("captured_at")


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
        if len(candidate_ids) == AT_A_TIME:
            announce(RetentionDue(stream.pk))

    return commit


def _beyond_the_rule(stream: Stream, oldest_first: QuerySet[Frame]) -> list[Frame]:
    """Take frames from the start for as long as they are too old, or there are too many bytes."""
    excess_bytes = 0.0
    if stream.keep_gb is not None:
        excess_bytes = stream.stored_bytes - stream.keep_gb * GB
    now = timezone.now()
    taken = []
    for frame in oldest_first[:AT_A_TIME]:
        is_too_old = stream.keep_days and now - frame.captured_at > timedelta(stream.keep_days)
        if not is_too_old and excess_bytes <= 0:
            break
        taken.append(frame)
        excess_bytes -= frame.size_bytes
    return taken
