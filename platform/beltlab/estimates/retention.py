"""Removing old images, by a rule that someone has set. It leaves features and estimates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from beltlab.estimates.measuring import lacking_detail, measure_detail
from beltlab.estimates.models import Estimate
from beltlab.estimates.storage_projection import GB
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.events import OldImagesUnmeasured, RetentionDue, announce
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.lab.models import BY_SCALE, Sample
from beltlab.lab.windows import windows_around
from beltlab.streams.models import Stream
from estimators.mass.quantity import MASS

IMAGES_AT_A_TIME = 400


@dataclass(frozen=True)
class Rule:
    keep_days: int | None
    keep_gb: float | None
    turnaround_days: int

    @classmethod
    def of(cls, stream: Stream) -> "Rule":
        return cls(stream.keep_days, stream.keep_gb, stream.turnaround_days)

    @property
    def keeps_all(self) -> bool:
        return self.keep_days is None and self.keep_gb is None


@dataclass
class Deletion:
    """The images that a rule would remove now."""

    images: int = 0
    gb: float = 0.0
    first_at: datetime | None = None
    last_at: datetime | None = None


class _StoredImage(NamedTuple):
    frame_id: int
    captured_at: datetime
    size_bytes: int
    name: str


def preview_rule(stream: Stream, rule: Rule) -> Deletion:
    """Work out what the rule would remove at once, and change nothing."""
    deletion = Deletion()
    for image in _beyond_the_rule(stream, rule, _removable(stream, rule)):
        deletion.images += 1
        deletion.gb += image.size_bytes / GB
        deletion.first_at = deletion.first_at or image.captured_at
        deletion.last_at = image.captured_at
    return deletion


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


def _removable(
    stream: Stream, rule: Rule, among: Sequence[_StoredImage] | None = None
) -> QuerySet[Frame]:
    """Find the frames whose images nothing needs any more, the oldest first."""
    samples = Sample.objects.filter(stream=stream)
    frames = Frame.including_set_aside.filter(~Q(image=""), stream=stream)
    if among is not None:
        # Narrowed by time as well, or each frame would be held against years of samples.
        times = [image.captured_at for image in among]
        frame_ids = [image.frame_id for image in among]
        frames = frames.filter(pk__in=frame_ids, captured_at__range=(min(times), max(times)))
        sample_ids = windows_around(stream, times).values_list("pk", flat=True)
        samples = Sample.objects.filter(pk__in=list(sample_ids))
    # A sample that is still at the lab may turn out to have a younger one.
    claimable_since = timezone.now() - timedelta(days=rule.turnaround_days)
    frames = frames.filter(captured_at__lt=claimable_since, received_at__lt=claimable_since)
    # Without an estimate, it has yet to be measured.
    frames = frames.filter(Exists(Estimate.objects.filter(frame=OuterRef("pk"))))
    # A sample's or an alert's stays for good. The belt scale's samples live on in their features.
    windows = samples.filter(
        starts_at__lte=OuterRef("captured_at"), ends_at__gte=OuterRef("captured_at")
    ).exclude(BY_SCALE)
    frames = frames.filter(~Exists(windows), pinned=False, sample_code="")
    return frames.order_by("captured_at")


def remove_old_images(stream_ids: list[int], may_measure: bool = False) -> Commit:
    """Remove some of the images that the stream's rule no longer keeps, the oldest first.

    Frames from before the rule may have only a sketch. They are first measured in detail, so that
    any model can read them. That is left to another job, which is this one with `may_measure`.
    """
    (stream_id,) = stream_ids
    stream = Stream.objects.get(pk=stream_id)
    rule = Rule.of(stream)
    candidates = list(_beyond_the_rule(stream, rule, _removable(stream, rule)[:IMAGES_AT_A_TIME]))
    if not candidates:
        return nothing_to_commit
    if MASS.name in stream.quantities:
        old_frames = _frames_of(stream, candidates)
        stored = StoredFeatures(old_frames)
        if may_measure:
            measure_detail(old_frames, stored)
        if lacking_detail(old_frames, stored):
            return partial(announce, OldImagesUnmeasured(stream.pk))

    def commit() -> None:
        stream.plant.lock()  # Nothing is pinned meanwhile.
        stream.lock()
        stream.refresh_from_db()
        # The rule, or what a frame is needed for, may have changed since.
        rule = Rule.of(stream)
        still_removable = _removable(stream, rule, among=candidates)
        gone = list(_beyond_the_rule(stream, rule, still_removable))
        frames = Frame.including_set_aside.filter(pk__in=[image.frame_id for image in gone])
        frames.update(image="", image_gone=True)
        stream.count_bytes(-sum(image.size_bytes for image in gone))
        # The rows first: a crash then only leaves a spare file, which the audit finds.
        for image in gone:
            transaction.on_commit(partial(default_storage.delete, image.name))
        if len(candidates) == IMAGES_AT_A_TIME:
            announce(RetentionDue(stream.pk))

    return commit


def _frames_of(stream: Stream, images: Sequence[_StoredImage]) -> list[Frame]:
    frames = list(Frame.including_set_aside.filter(pk__in=[image.frame_id for image in images]))
    for frame in frames:
        frame.stream = stream  # One object, so that its set-ups are read once.
    return frames


def _beyond_the_rule(
    stream: Stream, rule: Rule, oldest_first: QuerySet[Frame]
) -> Iterator[_StoredImage]:
    """Take images from the start for as long as they are too old, or there are too many bytes."""
    excess_bytes = 0.0
    if rule.keep_gb is not None:
        excess_bytes = stream.stored_bytes - rule.keep_gb * GB
    now = timezone.now()
    for row in oldest_first.values_list("pk", "captured_at", "size_bytes", "image").iterator():
        image = _StoredImage(*row)
        is_too_old = rule.keep_days and now - image.captured_at > timedelta(rule.keep_days)
        if not is_too_old and excess_bytes <= 0:
            return
        yield image
        excess_bytes -= image.size_bytes
