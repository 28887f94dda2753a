"""What an archive's import would do to the samples, worked out in memory."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db import transaction

from beltlab.archives.importing import LabFile, open_archive
from beltlab.archives.surveying import OldPhoto
from beltlab.frames.models import Frame
from beltlab.lab.importing import rehearse_import
from beltlab.lab.matching import unlinked_frames
from beltlab.lab.models import Sample
from beltlab.lab.rehearsal import Rehearsal
from beltlab.lab.uploads import LabUpload
from beltlab.streams.models import Stream
from estimators.files.disk import naming


@dataclass(frozen=True)
class ArchiveMatch:
    """A sample, with the number of the archive's photos and of the valid results it would have."""

    sample: Sample
    photos: int
    results: int


def preview_matches(
    stream: Stream,
    photos: Sequence[OldPhoto],
    labs: Sequence[LabFile],
    setup: dict[str, Any],
    upload: LabUpload,
) -> list[ArchiveMatch]:
    """List the samples that would gain a photo or a result. Raises as the import would."""
    rehearsal = Rehearsal(stream.plant, _streams_with_setup(stream, photos, setup))
    coded_photos = _take_photos(rehearsal, photos)
    tested_ids: set[int] = set()
    taken = set()
    for path, data in labs:
        if data not in taken:  # A copy of a file is not imported again.
            with naming(path):
                tested_ids.update(rehearse_import(rehearsal, data, upload))
        taken.add(data)

    times = [photo.captured_at for photo in photos if photo.time_source not in Frame.UNTIMED]
    photo_counts = {}
    for sample in sorted(rehearsal.all_samples(), key=_day_and_code):
        if sample.stream_id == stream.pk and sample.starts_at and sample.ends_at:
            photo_count = bisect_left(times, sample.ends_at) - bisect_left(times, sample.starts_at)
        else:
            photo_count = coded_photos[sample.pk]
        if photo_count or sample.pk in coded_photos or sample.pk in tested_ids:
            photo_counts[sample] = photo_count

    results = rehearsal.results_of([sample.pk for sample in photo_counts])
    return [
        ArchiveMatch(sample, photo_count, results.count_valid(sample))
        for sample, photo_count in photo_counts.items()
    ]


def _streams_with_setup(
    stream: Stream, photos: Sequence[OldPhoto], setup: dict[str, Any]
) -> dict[int, Stream]:
    """Read the plant's streams as they would be with the archive's set-up, which places windows.

    The archive and its set-up are saved for a moment and taken back, so that they are checked.
    """
    with transaction.atomic():
        streams = stream.plant.streams.in_bulk()
        open_archive(Stream.objects.get(pk=stream.pk), "a preview", photos, setup)
        if setup:
            streams[stream.pk].setup_at(photos[0].captured_at)  # It remembers all its set-ups.
        transaction.set_rollback(True)
    return streams


def _take_photos(rehearsal: Rehearsal, photos: Sequence[OldPhoto]) -> Counter[int]:
    """Give the photos that name a code to their samples, and count them by the sample's id."""
    coded = [
        Frame(sample_code=photo.sample, captured_at=photo.captured_at)
        for photo in photos
        if photo.sample
    ]
    # The import links the frames that are still queued, too.
    queued = unlinked_frames(rehearsal.plant).only("sample_code", "captured_at")
    frames = sorted([*queued, *coded], key=lambda frame: frame.captured_at)
    placed = zip(frames, rehearsal.take_frames(frames), strict=True)
    return Counter(sample.pk for frame, sample in placed if frame.pk is None)


def _day_and_code(sample: Sample) -> tuple[date, str]:
    return sample.sampled_on or date.min, sample.code
