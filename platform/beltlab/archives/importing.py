"""Bringing an archive in."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile
from django.db import transaction

from beltlab.archives.surveying import OldPhoto
from beltlab.frames.intake import receive
from beltlab.frames.models import Archive
from beltlab.lab.importing import import_file
from beltlab.lab.matching import match_frames_in_steps
from beltlab.lab.uploads import LabUpload
from beltlab.streams.models import Stream
from beltlab.streams.setups import record_past_setup
from beltlab.streams.thinned import check_not_closed
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import naming, read_file

LabFile = tuple[Path, bytes]
"""A lab file's path, and its contents."""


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
        archive = open_archive(stream, str(folder.resolve()), photos, setup)
    stream = Stream.objects.get(pk=stream.pk)  # The given one remembers its set-ups of before.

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
    for path, data in labs:
        with naming(path):
            import_file(stream.plant, ContentFile(data, path.name), upload, archive)
    return archive


def open_archive(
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
