"""An archive's preview and its import."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile
from django.db import transaction

from beltlab.archives.surveying import OldPhoto
from beltlab.frames.intake import receive
from beltlab.frames.models import Archive, Frame
from beltlab.lab.chunks import turn_at
from beltlab.lab.importing import import_file
from beltlab.lab.matching import link_frames, match_frames_in_steps
from beltlab.lab.models import LabImport, Sample, valid_results
from beltlab.lab.stored_files import delete_unused_file
from beltlab.lab.uploads import LabUpload
from beltlab.streams.models import Stream
from beltlab.streams.setups import record_past_setup
from beltlab.streams.thinned import check_not_closed
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import naming, read_file

LabFile = tuple[Path, bytes]
"""A lab file's path, and its contents."""


@dataclass(frozen=True)
class ArchiveMatch:
    """A sample, with the number of the archive's photos and of the valid results it would have."""

    sample: Sample
    photos: int
    results: int


def import_archive(
    stream: Stream,
    folder: Path,
    photos: Sequence[OldPhoto],
    labs: Sequence[LabFile],
    setup: dict[str, Any],
    upload: LabUpload,
    advance: Callable[[], None],
) -> Archive:
    """Import the photos, which are in order of capture, and then the lab files.

    `setup` is how the camera stood then, as changes to the stream's set-up. `advance` is called
    after each photo. Run again after a break, it goes on where it was.
    """
    with transaction.atomic():
        archive = _open_archive(stream, str(folder.resolve()), photos, setup)
    for photo in photos:
        with naming(photo.path):
            file = ContentFile(read_file(photo.path, images.MAX_BYTES), photo.path.name)
            receive(
                stream,
                file,
                photo.captured_at,
                photo.sample,
                time_source=photo.time_source,
                archive=archive,
            )
        advance()
    match_frames_in_steps(stream.plant)
    _import_lab_files(archive, labs, upload)
    return archive


def preview_matches(
    stream: Stream,
    photos: Sequence[OldPhoto],
    labs: Sequence[LabFile],
    setup: dict[str, Any],
    upload: LabUpload,
) -> list[ArchiveMatch]:
    """Tell what the import would do to the samples, by doing it without images and rolling back."""
    with transaction.atomic():
        archive = _open_archive(stream, "a preview", photos, setup)
        coded_frames = [
            Frame(sample_code=photo.sample, captured_at=photo.captured_at)
            for photo in photos
            if photo.sample
        ]
        links = link_frames(stream.plant, coded_frames)
        coded_photos = Counter(link.sample.pk for link in links)
        sources = _import_lab_files(archive, labs, upload)
        matches = _matches(stream, photos, coded_photos, sources)
        transaction.set_rollback(True)
    with turn_at(stream.plant):
        for source in sources:
            delete_unused_file(stream.plant, source.sha256)  # The rollback has left it.
    return matches


def _matches(
    stream: Stream,
    photos: Sequence[OldPhoto],
    coded_photos: Counter[int],
    sources: list[LabImport],
) -> list[ArchiveMatch]:
    """List the samples that gain a photo or a result. `coded_photos` counts by sample id."""
    touched_ids = set(coded_photos)
    for source in sources:
        touched_ids.update(source.results.values_list("sample", flat=True))
    results = valid_results().filter(sample__plant=stream.plant)
    result_counts = Counter(results.values_list("sample", flat=True))
    times = [photo.captured_at for photo in photos if photo.time_source not in Frame.UNTIMED]

    matches = []
    for sample in stream.plant.samples.order_by("sampled_on", "code"):
        if sample.stream_id == stream.pk and sample.starts_at and sample.ends_at:
            photo_count = bisect_left(times, sample.ends_at) - bisect_left(times, sample.starts_at)
        else:
            photo_count = coded_photos[sample.pk]
        if photo_count or sample.pk in touched_ids:
            matches.append(ArchiveMatch(sample, photo_count, result_counts[sample.pk]))
    return matches


def _open_archive(
    stream: Stream, folder: str, photos: Sequence[OldPhoto], setup: dict[str, Any]
) -> Archive:
    """Find or create the folder's archive, with a set-up for the time of its photos."""
    stream.plant.lock()
    if photos:
        check_not_closed(stream, photos[0].captured_at)
    archive, _is_new = stream.archives.get_or_create(folder=folder, undone_at=None)
    if setup and not archive.setup:
        starts_at = photos[0].captured_at
        ends_at = photos[-1].captured_at + timedelta(seconds=1)  # The end is not included.
        others = stream.frames.filter(captured_at__range=(starts_at, ends_at), archive=None)
        if others.exists():
            raise BadInput("The stream has frames from that time already, with their own set-up.")
        archive.setup = record_past_setup(stream, setup, starts_at, ends_at)
        archive.save()
    return archive


def _import_lab_files(
    archive: Archive, labs: Sequence[LabFile], upload: LabUpload
) -> list[LabImport]:
    sources = []
    for path, data in labs:
        with naming(path):
            file = ContentFile(data, path.name)
            source, _is_new = import_file(archive.stream.plant, file, upload, archive)
        sources.append(source)
    return sources
