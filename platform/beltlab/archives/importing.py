"""An archive's preview, its import and its undoing."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Min, Q
from django.utils import timezone

from beltlab.archives.surveying import OldPhoto
from beltlab.estimates.models import Estimate, FrameFeatures
from beltlab.estimates.rollups import mark_stale
from beltlab.events import EstimatesOutdated, MatchingChanged, SamplesChanged, announce
from beltlab.frames.intake import receive
from beltlab.frames.models import Archive, Frame
from beltlab.lab.importing import LabUpload, import_file
from beltlab.lab.matching import link_frames
from beltlab.lab.models import LabImport, LabResult, Sample, SampleFrame
from beltlab.lab.revising import undo_import
from beltlab.streams.models import Stream
from beltlab.streams.setups import record_past_setup
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import naming, read_file

LabFile = tuple[Path, bytes]


@dataclass(frozen=True)
class ArchiveMatch:
    sample: Sample
    photos: int
    results: int


def preview_matches(
    stream: Stream,
    photos: Sequence[OldPhoto],
    labs: Sequence[LabFile],
    setup: dict[str, Any],
    delivery: LabUpload,
) -> list[ArchiveMatch]:
    """What the import would do to the samples: it is done, without the images, and rolled back."""
    with transaction.atomic():
        archive = _open(stream, "a preview", photos, setup)
        named = [Frame(sample_code=p.sample, captured_at=p.captured_at) for p in photos if p.sample]
        counts = Counter(link.sample.pk for link in link_frames(stream.plant, named))
        touched = set(counts)
        for source in (sources := _import_labs(archive, labs, delivery)):
            touched.update(source.results.values_list("sample", flat=True))
        times = [photo.captured_at for photo in photos if photo.time_source != Frame.TimeSource.DAY]
        tested = LabResult.objects.filter(
            sample__plant=stream.plant, replaced_by=None, status="valid"
        )
        results = Counter(tested.values_list("sample", flat=True))
        matches = []
        for sample in stream.plant.samples.order_by("sampled_on", "code"):
            count = counts[sample.pk]
            if sample.stream_id == stream.pk and sample.starts_at and sample.ends_at:
                count = bisect_left(times, sample.ends_at) - bisect_left(times, sample.starts_at)
            if count or sample.pk in touched:
                matches.append(ArchiveMatch(sample, count, results[sample.pk]))
        transaction.set_rollback(True)
    for name in {source.file.name for source in sources}:
        if name and not LabImport.objects.filter(file=name).exists():
            default_storage.delete(name)
    return matches


def import_archive(
    stream: Stream,
    folder: Path,
    photos: Sequence[OldPhoto],
    labs: Sequence[LabFile],
    setup: dict[str, Any],
    delivery: LabUpload,
    advance: Callable[[], None],
) -> Archive:
    """Run again after a break, it goes on where it was."""
    with transaction.atomic():
        archive = _open(stream, str(folder.resolve()), photos, setup)
    for photo in photos:
        with naming(photo.path):
            upload = ContentFile(read_file(photo.path, images.MAX_BYTES), photo.path.name)
            receive(
                stream,
                upload,
                photo.captured_at,
                photo.sample,
                time_source=photo.time_source,
                archive=archive,
            )
        advance()
    with transaction.atomic():
        _import_labs(archive, labs, delivery)
    return archive


def _open(
    stream: Stream, folder: str, photos: Sequence[OldPhoto], setup: dict[str, Any]
) -> Archive:
    stream.plant.lock()
    archive, _ = stream.archives.get_or_create(folder=folder, undone_at=None)
    if setup and not archive.setup:
        span = photos[0].captured_at, photos[-1].captured_at + timedelta(seconds=1)
        others = stream.frames.filter(captured_at__range=span, archive=None)
        if others.exists():
            raise BadInput("The stream has frames from that time already, with their own set-up.")
        archive.setup = record_past_setup(stream, setup, *span)
        archive.save()
    return archive


def _import_labs(archive: Archive, labs: Sequence[LabFile], delivery: LabUpload) -> list[LabImport]:
    sources = []
    for path, data in labs:
        with naming(path):
            upload = ContentFile(data, path.name)
            sources.append(import_file(archive.stream.plant, upload, delivery, archive)[0])
    return sources


def undo_archive(archive: Archive, by: str) -> int:
    """Its photos and their estimates go. Its lab results are retracted, and stay on record."""
    stream, reason, removed = archive.stream, f"Archive {archive.pk} was undone.", 0
    for source in archive.lab_imports.all():
        undo_import(source, by, reason)
    while frames := list(archive.frames.order_by("captured_at")[:500]):
        with transaction.atomic():
            stream.plant.lock()
            stream.lock()
            span = frames[0].captured_at, frames[-1].captured_at
            inside = Q(stream=stream, starts_at__lte=span[1], ends_at__gt=span[0])
            samples = list(Sample.objects.filter(inside | Q(links__frame__in=frames)).distinct())
            SampleFrame.objects.filter(frame__in=frames).delete()
            Frame.objects.filter(pk__in=[frame.pk for frame in frames]).delete()
            stream.count_bytes(-sum(frame.size_bytes for frame in frames if frame.image))
            mark_stale(stream, [frame.captured_at for frame in frames])
            for sample in samples:
                _after_losing_frames(sample, by, reason)
        for frame in frames:
            if frame.image:
                default_storage.delete(frame.image.name)
        removed += len(frames)
    with transaction.atomic():
        if setup := archive.setup:
            later = list(Estimate.objects.filter(setup=setup).values_list("frame", flat=True))
            Estimate.objects.filter(setup=setup).delete()
            FrameFeatures.objects.filter(setup=setup).delete()
            setup.delete()
            announce(EstimatesOutdated(stream.pk, later, stream.has_outlines))
            announce(MatchingChanged(stream.pk))
        Archive.objects.filter(pk=archive.pk).update(undone_at=timezone.now())
    return removed


def _after_losing_frames(sample: Sample, by: str, reason: str) -> None:
    first = sample.links.aggregate(first=Min("frame__captured_at"))["first"]
    if not (first or sample.ends_at or sample.results.exists()):
        sample.delete()
        return
    if not sample.ends_at:
        sample.starts_at = first
        sample.sampled_on = sample.sampled_on if first or sample.sampled_at else None
        sample.save()
    sample.changes.create(what="It lost frames.", changed_by=by, reason=reason)
    announce(SamplesChanged([sample.pk]))
